"""Whatever happens to a file of an index, it gives right answers or a remedy that works."""

import json
import os
import random
import re
import shutil
from collections import Counter

import httpx
import pytest
from click.testing import CliRunner
from servers import serving
from support import (
    GLASS_FEVER,
    edit,
    load,
    mini,
    run,
    run_documented,
    sample_rows,
    top,
    vocabulary,
    whole_release,
)

from linker import Linker, LinkerError, Mention
from linker.errors import StoreError
from linker.store import graph
from linker.store.embedded.files import copy_sparse
from loader.cli import main as loader

ROWS = [row for row in sample_rows() if row[2] == "DISO"]
MENTIONS = [Mention(row[3]) for row in ROWS[::4]] + [Mention("cough", lang="ru")]
HARMS = ["delete", "empty", "halve", "zero", "zero a part"]


def harm(path, kind, rng):
    content = path.read_bytes()
    if kind == "delete":
        path.unlink()
    elif kind == "zero a part":
        used = len(content.rstrip(b"\0"))
        with path.open("r+b") as file:
            start = file.seek(rng.randrange(used // 2, max(used, 1)))
            file.write(bytes(min(512, len(content) - start)))
    else:
        os.truncate(path, len(content) // 2 if kind == "halve" else 0)
        if kind == "zero":
            os.truncate(path, len(content))
    return not path.exists() or path.read_bytes() != content


def answers(index):
    with Linker.open(index) as linker:
        return [[(c.cui, c.match) for c in r.candidates] for r in linker.link_many(MENTIONS)]


def files(index):
    return {path.relative_to(index) for path in index.rglob("*") if path.is_file()}


def verify(index):
    """Its message, if it finds a fault."""
    done = CliRunner().invoke(loader, ["verify", "--index", str(index)], catch_exceptions=False)
    return done.stderr if done.exit_code else None


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """One release, with a segment that has a graph and one that takes updates."""
    folder = tmp_path_factory.mktemp("template")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph, "INDEXING_THRESHOLD_KB", 20)
        load(folder / "index", vocabulary(folder / "v.tsv", ROWS[2:]))
        load(folder / "index", vocabulary(folder / "v.tsv", ROWS), release="only")
    edit(folder / "index", "prune", 0, False)
    assert any(path.name == "graph.bin" for path in files(folder / "index"))
    return folder / "index"


@pytest.mark.parametrize("kind", HARMS)
def test_every_kind_of_file(template, tmp_path, kind):
    rng, index, expected, outcomes = (
        random.Random(kind),
        tmp_path / "index",
        answers(template),
        Counter(),
    )
    paths = sorted(files(template))
    rng.shuffle(paths)
    # The other collections are tried on the kinds of file that only they have.
    paths.sort(key=lambda path: "DISO" in str(path))
    # Each payload index has the same files, so they are one kind except for two of them.
    kinds = {
        re.sub(r"collections/\w+|segments/[^/]+|/\w{24}-(?!norm|langs)\w+", "", str(path)): path
        for path in paths
    }
    for path in kinds.values():
        shutil.rmtree(index, ignore_errors=True)
        shutil.copytree(template, index, copy_function=copy_sparse)
        changed, before = harm(index / path, kind, rng), files(index)
        try:
            refusal, right = None, answers(index) == expected
        except LinkerError as error:
            refusal, right = str(error), False
        assert files(index) >= before, path
        assert refusal or right or kind == "zero a part", path
        fault = verify(index)
        assert fault or (right and (kind == "delete" or not changed)), path
        if advice := refusal or fault:
            if named := re.search(r"restore it with `loader rollback (\S+)`", advice):
                edit(index, "rollback", named[1])
            else:
                assert "--rebuild" in advice, path
                load(index, template.with_name("v.tsv"), rebuild=True)
            assert (answers(index), verify(index)) == (expected, None), path
        outcomes["refused" if refusal else "found by verify" if fault else "harmless"] += 1
    print(kind, dict(outcomes))
    assert outcomes.total() >= 65
    assert {"artifacts", "artifact"} <= {path.parent.name for path in kinds.values()}


def without_inventory(folder):
    load(folder / "index", vocabulary(folder / "v.tsv", ROWS))
    shutil.rmtree(folder / "index/records/inventory")
    return folder / "index"


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [("version.info", "delete"), ("version.info", "zero"), ("*.mappings", "halve")],
)
def test_an_index_without_an_inventory_is_refused_too(tmp_path, pattern, kind):
    index = without_inventory(tmp_path)
    harm(next(index.glob(f"collections/DISO*/segments/*/{pattern}")), kind, None)
    before = files(index)
    with pytest.raises(StoreError, match="--rebuild"):
        top(index, "cough", "DISO")
    assert files(index) >= before


def test_verify_finds_a_zeroed_payload_index_without_an_inventory(tmp_path):
    index = without_inventory(tmp_path)
    harm(next(index.glob("collections/DISO*/segments/*/*/*norm-map/tracker.dat")), "zero", None)
    assert "--rebuild" in verify(index)


def test_an_unchanged_ingest_adds_a_missing_inventory(tmp_path):
    index = without_inventory(tmp_path)
    assert not load(index, tmp_path / "v.tsv").published
    harm(next(index.glob("collections/DISO*/segments/*/*/*norm-map/page_0.dat")), "zero", None)
    with pytest.raises(StoreError, match=r"page_0.dat has changed"):
        top(index, "cough", "DISO")


@pytest.fixture
def two(tmp_path):
    load(tmp_path / "index", vocabulary(tmp_path / "old.tsv", ROWS), release="old")
    load(tmp_path / "index", vocabulary(tmp_path / "new.tsv", [*ROWS, GLASS_FEVER]), release="new")
    return tmp_path / "index"


def live_file(index, pattern):
    manifest = json.loads((index / "records/release/new.json").read_text())
    return next((index / "collections" / manifest["groups"]["DISO"]["name"]).rglob(pattern))


def test_a_lost_pointer_stops_prune_and_ingest_until_rollback_restores_it(two, tmp_path):
    (two / "records/live.json").unlink()
    before = files(two)
    for line in ("loader prune", f"loader ingest {tmp_path}/new.tsv", "linker query cough"):
        assert "rollback new" in run(*line.split(), "--index", two, status=1).stderr
    assert files(two) == before
    run("loader", "rollback", "new", "--index", two)
    assert whole_release(two) == "new"
    assert edit(two, "rollback", None).release == whole_release(two) == "old"


def test_releases_of_one_second_are_recovered_in_their_order(two):
    for path in (two / "records/release").glob("*.json"):
        manifest = json.loads(path.read_text())
        path.write_text(json.dumps(manifest | {"created": "2026-01-02T03:04:05+00:00"}))
    (two / "records/live.json").unlink()
    with pytest.raises(LinkerError, match=r"`loader rollback new`.*\(old, new\)"):
        edit(two, "prune", 0, False)
    edit(two, "rollback", "new")
    assert edit(two, "rollback", None).release == whole_release(two) == "old"


def test_advice_leads_in_no_circle_when_the_pointer_and_a_collection_are_lost(two, tmp_path):
    live_file(two, "version.info").unlink()
    (two / "records/live.json").write_text("")
    assert "--rebuild" in run("loader", "rollback", "new", "--index", two).stderr
    mini()[1].asked.clear()
    load(two, tmp_path / "new.tsv", rebuild=True, release="mended")
    assert (whole_release(two), mini()[1].asked) == ("mended", ["glass fever"])
    with pytest.raises(LinkerError, match=r"new is damaged; name a whole one \(old, mended\)"):
        edit(two, "rollback", None)


def test_a_damaged_live_manifest_stops_prune_but_not_rollback(two):
    (two / "records/release/new.json").write_text("{")
    with pytest.raises(StoreError, match="rollback"):
        edit(two, "prune", 0, False)
    assert edit(two, "rollback", None).release == whole_release(two) == "old"
    assert edit(two, "prune", 1, False)[0] == ["new"]


@pytest.mark.parametrize("added", [[], [("C9000002", "ENG", "DISO", "paper cough")]])
def test_an_update_neither_keeps_nor_copies_damage(two, tmp_path, added):
    harm(live_file(two, "chunk_0.mmap"), "zero a part", random.Random(0))
    load(two, vocabulary(tmp_path / "v.tsv", [*ROWS, GLASS_FEVER, *added]), release="next")
    assert whole_release(two) == "next"


def test_a_running_service_notices_and_recovers(two, tmp_path):
    with serving(str(two), tmp_path / "log") as url, httpx.Client(base_url=url) as client:
        harm(live_file(two, "*.mappings"), "halve", None)
        assert client.get("/readyz").status_code == 503
        assert client.post("/v1/link", json={"text": "cough"}).status_code == 503
        edit(two, "rollback", None)
        assert client.get("/readyz").json()["release"] == "old"
    assert "--rebuild" in (tmp_path / "log").read_text()


def test_the_documented_backup_of_a_folder(two, tmp_path):
    run_documented("Backup of a folder", 0, tmp_path, LINKER_INDEX=str(two))
    live_file(two, "version.info").unlink()
    run_documented("Backup of a folder", 1, tmp_path, LINKER_INDEX=str(two))
    assert (whole_release(two), top(two, "glass fever").cui) == ("new", "C9000001")
