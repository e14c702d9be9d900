"""Copying releases between stores, staging them, checking them, and declaring an ingest."""

import hashlib
import json
import random
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from released.replay import live_contents, restore_index
from support import (
    GLASS_FEVER,
    SAMPLE,
    annotations,
    coded_rows,
    edit,
    invoke,
    invoke_json,
    load,
    mini,
    opened,
    sample_rows,
    top,
    vocabulary,
    whole_release,
)

from linker import Linker
from linker.encoder.lazy import LazyEncoder
from linker.errors import InputError
from linker.index.manifest import Manifest
from linker.store.embedded.writer import EmbeddedWriter
from loader.building.staging.forms import FORMS, WORD_FORMS

ROWS = sample_rows()
COUGH, NAUSEA, INFARCTION = "C0010200", "C0027497", "C0027051"
MOVED = [("C9999999", *row[1:]) if row[0] == INFARCTION else row for row in ROWS]
TERMS = ["migraine", "головная боль", "Глазекс Дуо", "hot heads", "lost her glasses", "glass fevr"]


def loader(*arguments, index, status=0):
    return invoke("loader", *arguments, "--index", index, status=status)


def releases(index):
    rows = invoke_json("loader", "releases", "--index", index)
    return {r["release"]: "live" if r["live"] else "staged" if r["staged"] else "old" for r in rows}


def everything(index):
    with Linker.open(index) as linker:
        results = [*linker.link_many(TERMS), *linker.annotate("Her notes mention wobblitis today.")]
        firsts = [
            (r.candidates[:1] and r.candidates[0].cui, round(r.confidence, 2)) for r in results
        ]
        concepts = [linker.concept(cui) for cui, _ in firsts if cui]
    coded, _ = coded_rows(index, Path(), TERMS[:3], "--levels", "MDR")
    return firsts, concepts, coded, invoke_json("loader", "corrections", "--index", index)


def test_a_copy_needs_no_model_and_answers_as_its_source(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    restore_index("0.5", original := str(tmp_path / "index"), tmp_path, None)
    stores = [original, f"{location}-first", f"{location}-second", str(tmp_path / "back")]
    with monkeypatch.context() as patch:
        patch.setattr(LazyEncoder, "encode", None)
        reports = [invoke_json("loader", "copy", *pair) for pair in pairwise(stores)]
    assert {(r["release"], r["embedded"], r["corrections_copied"]) for r in reports} == {
        ("second", 0, 2)
    }
    expected = everything(original)
    for store in stores[1:]:
        assert invoke_json("loader", "verify", "--index", store)["ok"]
        assert everything(store) == expected
    again = invoke_json("loader", "copy", original, stores[1])
    assert (again["published"], again["corrections_copied"]) == (False, 0)


def test_a_copy_keeps_the_targets_releases_and_corrections(location, tmp_path):
    load(source := tmp_path / "source", SAMPLE, release="a")
    invoke("loader", "copy", source, location)
    loader("correct", "barking", COUGH, "--who", "Ann", index=location)
    loader("correct", "queasy", NAUSEA, "--who", "Bob", index=source)
    load(source, vocabulary(tmp_path / "v.tsv", [*ROWS, GLASS_FEVER]), release="b")
    invoke("loader", "copy", source, location)
    assert releases(location) == {"a": "old", "b": "live"}
    assert [top(location, t).match for t in ("barking", "queasy")] == ["correction"] * 2

    loader("correct", "Barking", NAUSEA, "--who", "Bob", index=source)
    refusal = invoke("loader", "copy", source, location, "--release", "a", status=2).stderr
    assert all(word in refusal for word in ("barking", "Ann", "Bob"))
    assert (whole_release(location), top(location, "barking").cui) == ("b", COUGH)


def test_a_copy_that_looks_like_an_accident_is_refused(tmp_path):
    load(large := tmp_path / "large", SAMPLE, release="a")
    load(small := tmp_path / "small", vocabulary(tmp_path / "v.tsv", ROWS[:40]), release="a")
    for arguments, remedy in [
        ((large, large), "name another"),
        ((small, large), "--as"),
        ((small, large, "--as", "b"), "--force"),
        ((tmp_path / "absent", large), "loader ingest"),
    ]:
        assert remedy in invoke("loader", "copy", *arguments, status=2).stderr
    assert releases(large) == {"a": "live"}


def test_an_interrupted_copy_goes_on(sample_index, tmp_path, monkeypatch):
    created, create = [], EmbeddedWriter.create

    def counted(store, name, config):
        created.append(name)
        create(store, name, config)

    monkeypatch.setattr(EmbeddedWriter, "create", counted)
    with monkeypatch.context() as patch:
        patch.setattr(Manifest, "write", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        invoke("loader", "copy", sample_index, tmp_path / "copy", status=1)
    invoke("loader", "copy", sample_index, tmp_path / "copy")
    assert (len(created), whole_release(tmp_path / "copy")) == (3, "sample")


def test_a_staged_release_is_read_and_kept_until_it_is_published(location, tmp_path):
    load(location, SAMPLE, release="a")
    moved = vocabulary(tmp_path / "moved.tsv", MOVED)
    for name in ("b", "b"):
        assert load(location, moved, release=name, publish=False).staged
    load(location, vocabulary(tmp_path / "v.tsv", ROWS[1:]), release="c", publish=False)
    edit(location, "prune", 0, False)
    assert releases(location) == {"a": "live", "b": "staged", "c": "staged"}
    assert top(location, "heart attack").cui == INFARCTION
    assert "C9999999" in loader("diff", "a", "b", index=location).stdout
    gold = annotations(tmp_path / "gold.tsv", [("1", "heart attack", "DISO", "C9999999")])
    scored = invoke_json("linker", "evaluate", gold, "--release", "b", "--index", location)
    assert scored["acc@1"] == 1
    assert "loader publish b" in loader("rollback", "b", index=location, status=2).stderr

    loader("publish", "b", index=location)
    assert top(location, "heart attack").cui == "C9999999"
    assert "--force" in loader("publish", "c", index=location, status=2).stderr
    loader("prune", "--drop", "c", index=location)
    assert edit(location, "rollback", None).release == whole_release(location) == "a"
    assert releases(location) == {"a": "live", "b": "old"}


def test_the_first_release_can_be_staged(location):
    load(location, SAMPLE, release="a", publish=False)
    assert "loader publish" in invoke("linker", "query", "x", "--index", location, status=2).stderr
    loader("publish", "a", index=location)
    assert top(location, "cough").cui == COUGH


def test_a_release_that_fails_its_check_is_not_published(tmp_path):
    load(index := tmp_path / "index", SAMPLE, release="a")
    mentions = [("1", "heart attack", "DISO", INFARCTION), ("1", "cough", "DISO", COUGH)]
    check = "--check", annotations(tmp_path / "gold.tsv", mentions)
    moved = vocabulary(tmp_path / "moved.tsv", MOVED)
    refused = loader("ingest", moved, *check, "--release", "b", "--json", index=index, status=2)
    refusal = json.loads(refused.stdout)
    assert "fell from 1.0000 to 0.5000" in refusal["error"]
    assert [(c["text"], c["verdict"]) for c in refusal["check"]["changed"]] == [
        ("heart attack", "broken")
    ]
    assert releases(index) == {"a": "live", "b": "staged"}
    loader("ingest", vocabulary(moved, [*ROWS, GLASS_FEVER]), *check, "--release", "c", index=index)
    assert whole_release(index) == "c"
    with pytest.raises(InputError, match="no row has a concept"):
        load(index, SAMPLE, check=[annotations(moved, [("1", "x", "DISO", "CUILESS")])])


def test_a_config_declares_an_ingest_and_the_manifest_records_it(tmp_path):
    shutil.copy(SAMPLE, tmp_path / "names.tsv")
    (config := tmp_path / "ingest.toml").write_text(
        'sources = ["names.tsv"]\nindex = "index"\nencoder = "mini"\n'
        'group = ["ANATOMY"]\nlang = "ENG"\nrelease = "declared"\n'
    )
    assert invoke_json("loader", "ingest", "--config", config, "--lang", "RUS")["published"]
    status = invoke_json("loader", "status", "--index", tmp_path / "index")
    assert (status["release"], list(status["groups"])) == ("declared", ["ANATOMY"])
    assert status["options"]["languages"] == ["RUS"]
    assert status["sources"][0]["checksum"].endswith(
        hashlib.sha256(SAMPLE.read_bytes()).hexdigest()
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sources = [", "not valid TOML"),
        ("langs = 1", "'langs' is no option"),
        ('force = "yes"', "true or false"),
        ('release = ["a", "b"]', "one value"),
    ],
)
def test_a_wrong_config_is_refused(tmp_path, text, cause):
    (config := tmp_path / "ingest.toml").write_text(text)
    said = invoke("loader", "ingest", "--config", config, status=2).stderr
    assert cause in said and "ingest.toml" in said


def stored(location):
    """The artifacts that readers use, and every point with its vector."""
    with opened(location) as store:
        live = Manifest.live(store)
        ids = {
            c.name: [p.id for page in store.scan(c.name, []) for p in page]
            for c in live.collections
        }
        fields = ["cui", "norm", "name", "lang", "codes", "sources", "preferred"]
        points = {
            point.id: (point.payload, point.vector.round(2).tolist())
            for name in ids
            for point in store.fetch(name, ids[name], fields, vectors=True)
        }
        digests = {p: a.digest for p, a in live.artifacts.items() if p not in (FORMS, WORD_FORMS)}
        return digests, live.filters, points


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_random_updates_give_what_a_fresh_ingest_gives(location, tmp_path, seed):
    rng, rows, aliases = random.Random(seed), ROWS[:150], [("barking", COUGH)]
    sources = tmp_path / "names.tsv", tmp_path / "aliases.tsv"

    def change():
        number, other = rng.randrange(len(rows)), rng.choice(rows)
        cui, lang, group, name = rows[number]
        match rng.choice(["add", "remove", "move", "recase", "regroup", "alias", "unalias"]):
            case "add":
                rows.append(rng.choice(ROWS))
            case "remove":
                del rows[number]
            case "move":
                rows[number] = other[0], lang, other[2], name
            case "recase":
                rows[number] = cui, lang, group, name.upper()
            case "regroup":
                rows[number] = cui, lang, "PROC", name
            case "alias":
                aliases.append((rng.choice(ROWS)[3], cui))
            case _:
                del aliases[1:2]

    for _ in range(5):
        for _ in range(rng.choice([1, 3, 12])):
            change()
        vocabulary(sources[0], rows)
        sources[1].write_text("alias\ttarget\n" + "".join(f"{a}\t{t}\n" for a, t in aliases))
        load(location, *sources, force=True)
    load(fresh := f"{location}-fresh", *sources, force=True)
    assert stored(location) == stored(fresh)
    assert live_contents(location) == live_contents(fresh)


@pytest.mark.parametrize("location", ["rest", "grpc"], indirect=True)
def test_a_small_update_sends_a_server_only_the_changed_points(location, tmp_path, monkeypatch):
    from linker.store.server.writer import ServerWriter

    load(location, SAMPLE)
    sent, upsert = [], ServerWriter.upsert

    def watched(store, collection, points):
        sent.extend(point.payload["norm"] for point in points)
        upsert(store, collection, points)

    monkeypatch.setattr(ServerWriter, "upsert", watched)
    mini()[1].asked.clear()
    load(location, vocabulary(tmp_path / "v.tsv", [*ROWS, GLASS_FEVER]), release="new")
    assert (sent, whole_release(location)) == (["glass fever"], "new")
    with opened(location) as store:
        client = store.connection.client
        assert not any(client.list_snapshots(name) for name in store.records("collection"))
