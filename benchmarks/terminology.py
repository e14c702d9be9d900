"""Filtered search and `loader diff`, on a copy of the wide benchmark's index.

python benchmarks/terminology.py DATA INDEX WORK
"""

import argparse
import csv
import json
import random
import shutil
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from scoring import DEV, gold_of, measured

from linker.index.filters import Filter
from linker.index.release import Release
from linker.store import open_reader
from linker.tables.reading.roles import read_table

SHARES = {"NARROW": 0.01, "BROAD": 0.4}
QUERIES = 500


def first_release(data):
    """The wide vocabulary, with invented codes: each source has its share of the concepts."""
    rng, sources, rows = random.Random(0), {}, []
    for _, cells, _ in read_table(data / "wide_vocab.tsv.gz").rows("cui", "type", "lang", "name"):
        if cells["cui"] not in sources:
            weights = [*SHARES.values(), 1 - sum(SHARES.values())]
            sources[cells["cui"]] = rng.choices([*SHARES, "REST"], weights)[0]
        rows.append(cells | {"source": sources[cells["cui"]], "code": cells["cui"][1:]})
    return rows


def changed(rows):
    """One concept in twenty goes, gets a new CUI or code, or loses or gives away a name."""
    rng, cuis = random.Random(1), sorted({row["cui"] for row in rows})
    fate = {cui: at % 5 for at, cui in enumerate(rng.sample(cuis, len(cuis) // 20))}
    for row in rows:
        match fate.get(cui := row["cui"]):
            case None:
                yield row
            case 1:
                yield row | {"cui": f"C9{cuis.index(cui):06}"}
            case 2:
                yield row | {"code": f"N{cui}"}
            case 3:
                del fate[cui]
            case 4:
                del fate[cui]
                yield row | {"cui": cuis[-1]}


def plain_comparison(old, new, norm):
    def sets(rows):
        preferred, codes, concepts = {}, {}, {}
        for row in rows:
            preferred.setdefault(row["cui"], {}).setdefault(row["lang"], row["name"])
            codes.setdefault(row["cui"], set()).add((row["source"], row["code"]))
            concepts.setdefault(norm(row["name"]), set()).add(row["cui"])
        return preferred, codes, concepts

    (was, old_codes, old_names), (now, new_codes, new_names) = sets(old), sets(new)
    both = was.keys() & now.keys()
    return {
        "added": now.keys() - was.keys(),
        "removed": was.keys() - now.keys(),
        "renamed": {c for c in both if any(now[c].get(k, n) != n for k, n in was[c].items())},
        "codes_changed": {c for c in both if old_codes[c] != new_codes[c]},
        "names_moved": {n for n, cuis in old_names.items() if new_names.get(n, cuis) != cuis},
    }


def ingest(rows, work, name):
    with (work / "coded.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return measured(
        "loader", "ingest", work / "coded.csv", "--index", work / "coded", "--release", name
    )[0]


def recall(release, texts, source):
    """Of the five nearest names under the filter, against a scan in NumPy."""
    rows = release.table.rows_of_group("DISO")
    rows = rows[release.table.passing({"sources": [source]})[rows]]
    vectors = release.vectors("DISO", release.table.ids(rows).tolist())
    queries = release.encode([release.normaliser.norm(text) for text in texts])
    cosines = queries @ np.array(list(vectors.values())).T
    fifth, column = np.sort(cosines)[:, -5], {id_: at for at, id_ in enumerate(vectors)}
    started = time.perf_counter()
    found = release.search("DISO", queries, 5, Filter((source,)).where(None))
    rate = len(texts) / (time.perf_counter() - started)
    good = sum(
        cosines[q, column[i]] >= fifth[q] - 1e-4 for q, hits in enumerate(found) for i, _ in hits
    )
    print(
        f"{source}, {len(vectors)} names: recall@5 {good / 5 / len(texts):.3f}, {rate:.0f} a second"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "index", "work"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    shutil.copytree(args.index, index := args.work / "coded")
    ingest(old := first_release(args.data), args.work, "old")
    update = ingest(new := list(changed(old)), args.work, "new")
    seconds, memory = measured(
        "loader", "diff", "old", "new", "--index", index, "-o", args.work / "diff.json"
    )
    print(f"update {update:.0f} s; diff {seconds:.0f} s and {memory} MB")
    found = json.loads((args.work / "diff.json").read_text("utf-8"))
    with closing(open_reader(index)) as store:
        release = Release.live(store, name="old")
        norm = release.normaliser.norm
        for kind, expected in plain_comparison(old, new, norm).items():
            listed = {change.get("cui") or norm(change["name"]) for change in found[kind]}
            print(f"{kind}: {len(expected)} expected, {len(listed ^ expected)} differ")
        gold = gold_of(*(args.data / name for name in DEV))
        texts = sorted({row.mention.text for row in gold if row.mention.type == "DISO"})
        for source in SHARES:
            recall(release, random.Random(0).sample(texts, QUERIES), source)


if __name__ == "__main__":
    main()
