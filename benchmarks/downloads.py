"""MedDRA, SNOMED CT and Athena at their real sizes, made up of real words. Linux only.

python benchmarks/downloads.py DATA WORK [--steps meddra rf2 athena descendants]

The first three are dry runs, which do all but embed and store. `descendants` ingests 100,000
concepts with random vectors in place of the encoder.
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from memory import watching
from synthetic import column

from linker import Linker
from linker.encoder.files import describe
from linker.store import open_writer
from loader.building.flow import ingest
from loader.building.settings import Options

RNG = random.Random(0)
RF2 = "id effectiveTime active moduleId "


def namer(data, russian=False):
    """Each name is a real one with a word of another added."""
    names = column(data / "wide_vocab.tsv.gz", "name")
    pattern = "[А-Яа-яё ,-]{5,60}" if russian else "[A-Za-z0-9 ,-]{5,60}"
    names = [name for name in names if re.fullmatch(pattern, name)]
    words = sorted({word for name in names for word in name.split()})
    return lambda: f"{RNG.choice(names)} {RNG.choice(words)}"


def write(path, header, rows, mark="\t", end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(mark.join(header.split()) + end if header else "")
        file.writelines(mark.join(map(str, row)) + end for row in rows)


def meddra(data, folder, llts=90_000, pts=27_000):
    for language in ("English", "Russian"):
        name = namer(data, language == "Russian")
        named = {code: name() for code in [*range(llts), *range(10**5, 10**5 + 2100)]}
        paths = [
            (pt, 10**5 + (pt + 900 * n) % 1700, n) for pt in range(pts) for n in range(1 + pt % 2)
        ]
        codes = [([p, h, 101_700 + h % 340, 102_040 + h % 340 % 27], n) for p, h, n in paths]
        files = {
            "meddra_release": [["28.1", language]],
            "pt": ([pt, named[pt], "", own[3]] for own, n in codes if not n for pt in own[:1]),
            "llt": ([c, named[c], c % pts, *[""] * 6, "YN"[c > 80_000]] for c in range(llts)),
            "mdhier": ([*own, *map(named.get, own), "", "", "", "YN"[n]] for own, n in codes),
        }
        for file, rows in files.items():
            write(folder / language / f"{file}.asc", "", rows, "$", "$\r\n")


def rf2(data, folder, concepts=400_000, each=4, relations=8):
    name, ids = namer(data), range(10**8, 10**8 + concepts)

    def table(file, header, rows):
        full = ([row[0], 20260101, 1, 900000000000207008, *row[1:]] for row in rows)
        write(folder / f"{file}Snapshot_INT_20260101.txt", RF2 + header, full, end="\r\n")

    table("sct2_Concept_", "definitionStatusId", ([c, 1] for c in ids))
    types = [900000000000003001] + [900000000000013009] * (each - 1)
    table(
        "sct2_Description_",
        "conceptId languageCode typeId term caseSignificanceId",
        (
            [10 * c + n, c, "en", t, name() + " (finding)" * (not n), 1]
            for c in ids
            for n, t in enumerate(types)
        ),
    )
    table(
        "der2_cRefset_Language",
        "refsetId referencedComponentId acceptabilityId",
        (
            [
                uuid.UUID(int=RNG.getrandbits(128)),
                refset,
                10 * c + n,
                900000000000548007 + 997 * (n > 1),
            ]
            for c in ids
            for n in range(each)
            for refset in (900000000000509007, 900000000000508004)
        ),
    )
    table(
        "sct2_Relationship_",
        "sourceId destinationId relationshipGroup typeId characteristicTypeId modifierId",
        (
            [10 * c + n, c, RNG.randrange(ids[0], c), 0, 116680003 if n < 2 else 363698007, 1, 1]
            for c in ids[1:]
            for n in range(relations)
        ),
    )


def athena(data, folder, concepts=6_000_000, relationships=40_000_000):
    """Half of the concepts are standard. Half of the others map to one, and the rest to nothing."""
    name, dates = namer(data), ["19700101", "20991231", ""]
    kinds = [
        ("Drug", "RxNorm Extension"),
        ("Drug", "NDC"),
        ("Condition", "SNOMED"),
        ("Drug", "RxNorm"),
    ]
    write(
        folder / "CONCEPT.csv",
        "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept "
        "concept_code valid_start_date valid_end_date invalid_reason",
        (
            [c, name(), *kinds[c % 4], "Class", "" if c % 2 else "S", f"X{c}", *dates]
            for c in range(4, concepts + 4)
        ),
    )
    write(
        folder / "CONCEPT_SYNONYM.csv",
        "concept_id concept_synonym_name language_concept_id",
        ([c, name(), 4180186] for c in range(4, concepts, 6)),
    )

    def pairs():
        for c in range(8, concepts):
            if c % 4 < 3:
                yield c, c - c % 2, "Maps to", "Mapped from"
            if c % 2 == 0:
                yield c, RNG.randrange(4, c, 2), "Is a", "Subsumes"
        while True:
            yield RNG.randrange(concepts), RNG.randrange(concepts), "Has form", "Form of"

    both_ways = (
        row
        for _, (a, b, there, back) in zip(range(relationships // 2), pairs(), strict=False)
        for row in ([a, b, there, *dates], [b, a, back, *dates])
    )
    header = (
        "concept_id_1 concept_id_2 relationship_id valid_start_date valid_end_date invalid_reason"
    )
    write(folder / "CONCEPT_RELATIONSHIP.csv", header, both_ways)


def dry_run(make, args):
    if not (folder := args.work / f"synthetic-{make.__name__}").exists():
        make(args.data, unfinished := folder.with_suffix(".part"))
        unfinished.rename(folder)
    loader, started = Path(sys.executable).with_name("loader"), time.perf_counter()
    process = subprocess.Popen(
        [loader, "ingest", folder, "--dry-run", "--index", args.work / "none"]
    )
    with watching(process.pid, args.work) as peaks:
        assert process.wait() == 0
    print(f"{make.__name__}: {time.perf_counter() - started:.0f} s, {peaks['memory']:.2f} GB")


class RandomVectors:
    def encode(self, texts):
        vectors = np.random.default_rng(RNG.getrandbits(32)).normal(size=(len(texts), 16))
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def descendants(args):
    folder, index = args.work / "synthetic-branch", args.work / "branch"
    rf2(args.data, folder, concepts=100_000, each=1, relations=2)
    shutil.rmtree(index, ignore_errors=True)
    with closing(open_writer(index)) as store:
        ingest(store, [folder], Options(), (replace(describe("mini"), dim=16), RandomVectors()))
    with Linker.open(index) as linker:
        started = time.perf_counter()
        count = len(linker.descendants(root := f"SCT:{10**8}"))
        print(f"{count} descendants in Python: {time.perf_counter() - started:.2f} s")
    command = [Path(sys.executable).with_name("linker"), "concept", root, "--descendants"]
    for more in ([], ["--json"]):
        started = time.perf_counter()
        subprocess.run([*command, *more, "--index", index], check=True, capture_output=True)
        print(f"the command {more}, start-up included: {time.perf_counter() - started:.2f} s")


def main():
    makers = {make.__name__: make for make in (meddra, rf2, athena)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "--steps", nargs="+", choices=(steps := [*makers, "descendants"]), default=steps
    )
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    for step in args.steps:
        dry_run(makers[step], args) if step in makers else descendants(args)


if __name__ == "__main__":
    main()
