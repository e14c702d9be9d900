import json
import shutil
import threading
from pathlib import Path

import pytest
from support import (
    SAMPLE,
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

from linker import Linker, Mention
from linker.errors import InputError, StoreError
from linker.store.protocol import CollectionConfig
from loader.releases import records
from loader.releases.records import live_manifest

ROWS = sample_rows()
MOVED = [("C9999999", *row[1:]) if row[0] == "C0027051" else row for row in ROWS]


def kept(location):
    with opened(location) as store:
        return {manifest.release: manifest for manifest in records.kept(store)}


def answers(location, texts):
    with Linker.open(location) as linker:
        return [
            [(c.cui, c.match, c.preferred) for c in r.candidates] for r in linker.link_many(texts)
        ]


def test_an_update_embeds_only_new_strings_and_answers_like_a_fresh_ingest(location, tmp_path):
    load(location, SAMPLE, release="old")
    added = [("C0010200", "ENG", "DISO", "tussis"), ("C9000001", "ENG", "DISO", "Heart")]
    new = vocabulary(tmp_path / "new.tsv", [*ROWS[4:], *added])
    mini()[1].asked.clear()
    report = load(location, new, release="new")
    assert mini()[1].asked == ["tussis"]
    assert (report.added, report.removed, report.embedded) == (2, 4, 1)
    old, live = kept(location).values()
    assert [g for g in live.groups if live.groups[g] != old.groups[g]] == ["DISO"]

    load(tmp_path / "fresh", new)
    texts = [row[3] for row in [*ROWS[:30], *added]]
    assert answers(location, texts) == answers(tmp_path / "fresh", texts)

    again = load(location, shutil.copy(new, tmp_path / "renamed.tsv"))
    assert (again.published, again.release, again.embedded) == (False, "new", 0)


def test_suspicious_updates_stop_until_forced(tmp_path):
    index, half = tmp_path / "index", vocabulary(tmp_path / "half.tsv", ROWS[:100])
    assert load(index, SAMPLE, dry_run=True).added > 0
    assert not index.exists()
    load(index, SAMPLE, release="old")
    preview = load(index, half, dry_run=True)
    assert preview.groups["CHEM"].removed == kept(index)["old"].groups["CHEM"].points
    dirty = vocabulary(tmp_path / "dirty.tsv", [*MOVED, *[("C1", "ENG", "DISO", "x")] * 4])
    for source, cause in ((half, "would remove"), (dirty, "unreadable")):
        with pytest.raises(InputError, match=f"{cause}.*--force"):
            load(index, source)
    with pytest.raises(InputError, match="named old exists"):
        load(index, half, force=True, release="old")
    assert whole_release(index) == "old"
    assert load(index, half, force=True).published


@pytest.mark.slow
def test_an_update_keeps_the_settings_and_a_new_encoder_rebuilds(tmp_path):
    index = tmp_path / "index"
    first = load(index, SAMPLE, preprocess="paper", release="a")
    moved = vocabulary(tmp_path / "moved.tsv", MOVED)
    assert invoke_json("loader", "ingest", moved, "--index", index)["embedded"] == 0
    options = ("--encoder", "mini", "--pooling", "cls", "--index", index)
    assert invoke_json("loader", "ingest", moved, *options)["embedded"] == first.embedded
    status = invoke_json("loader", "status", "--index", index)
    assert (status["preprocess"], status["encoder"]["pooling"]) == ("paper", "cls")
    assert invoke_json("loader", "rollback", "a", "--index", index)["release"] == "a"
    assert top(index, "heart attack").cui == "C0027051"


def test_a_reader_sees_no_error_and_no_mixture(location, tmp_path):
    def renumbered(digit):
        return vocabulary(
            tmp_path / f"{digit}.tsv", [(f"C{digit}{c[2:]}", *rest) for c, *rest in ROWS]
        )

    load(location, renumbered(1), release="1")
    seen, done, heard = [], threading.Event(), threading.Condition()

    def query():
        with Linker.open(location) as linker:
            while not done.is_set():
                try:
                    results = linker.link_many([Mention("heart"), Mention("aspirin", "CHEM")])
                    answer = {r.release + c.cui[1] for r in results for c in r.candidates}
                except Exception as error:
                    answer = error
                with heard:
                    seen.append(answer)
                    heard.notify()
                done.wait(0.005)

    def reader_reaches(answer):
        with heard:
            assert heard.wait_for(lambda: seen and seen[-1] == answer, 60), seen[-1:]

    reader = threading.Thread(target=query)
    reader.start()
    try:
        reader_reaches({"11"})
        load(location, renumbered(2), release="2", force=True)
        reader_reaches({"22"})
        edit(location, "rollback", None)
        edit(location, "prune", 0, False)
        reader_reaches({"11"})
    finally:
        done.set()
        reader.join()
    assert [answer for answer in seen if answer not in ({"11"}, {"22"})] == []


def test_rollback_skips_an_abandoned_release_and_prune_spares_what_is_not_ours(location, tmp_path):
    for name, rows in (("a", ROWS), ("bad", MOVED)):
        load(location, vocabulary(tmp_path / "v.tsv", rows), release=name)
    edit(location, "rollback", None)
    load(location, vocabulary(tmp_path / "v.tsv", ROWS[1:]), release="c")
    with opened(location) as store:
        foreign = store.collection_name("DISO_0123456789")
        store.create(foreign, CollectionConfig(4, {}))
    assert edit(location, "prune", 1, True)[0] == ["bad"]
    assert list(kept(location)) == ["a", "bad", "c"]
    edit(location, "prune", 1, False)
    assert edit(location, "rollback", None).release == whole_release(location) == "a"
    edit(location, "prune", 0, False)
    with pytest.raises(InputError, match="no earlier release"):
        edit(location, "rollback", None)
    assert whole_release(location) == "a"
    with opened(location) as store:
        live = live_manifest(store)
        assert set(store.records("collection")) == {c.name for c in live.collections}
        assert store.count(foreign) == 0
        assert store.collection_aliases() in (
            None,
            {group: c.name for group, c in live.groups.items()},
        )


def test_verify_finds_damage_and_rebuild_mends_it(location):
    load(location, SAMPLE, release="a")
    assert invoke_json("loader", "verify", "--index", location)["ok"]
    with opened(location) as store:
        name = kept(location)["a"].groups["CHEM"].name
        store.delete(name, [next(store.scan(name, []))[0].id])
    assert "--rebuild" in invoke("loader", "verify", "--index", location, status=1).stderr
    assert load(location, SAMPLE, release="b", rebuild=True).embedded == 1
    assert whole_release(location) == "b"


@pytest.mark.parametrize(
    ("record", "change", "cause"),
    [
        ("live", {"format": 2}, "upgrade the program"),
        ("release/sample", {"storage": 3, "groups": []}, "upgrade the program"),
        ("release/sample", {"preprocess_version": 9}, "damaged"),
        ("release/sample", {"engine": "qdrant-edge-py 0.1"}, "written by"),
        ("release/sample", {"groups": None}, "damaged"),
    ],
)
def test_an_index_that_would_be_misread_is_refused(sample_index, tmp_path, record, change, cause):
    index = shutil.copytree(Path(sample_index) / "records", tmp_path / "records").parent
    path = index / "records" / f"{record}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(StoreError, match=cause):
        Linker.open(index)
    with pytest.raises(StoreError, match=cause):
        load(index, SAMPLE)
