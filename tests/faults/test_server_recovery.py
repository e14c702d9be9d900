"""A server that has lost a collection or has no room, and loaders that race for its lease."""

import httpx
import pytest
from servers import WRITE_KEY, Qdrant, full, serving, small_disk
from support import (
    GLASS_FEVER,
    edit,
    invoke,
    load,
    opened,
    sample_rows,
    vocabulary,
    whole_release,
)

from linker.errors import FullError, StoreError
from linker.index.manifest import Manifest

ROWS = [row for row in sample_rows() if row[2] == "DISO"]
QUIET_SECONDS = 7
"""Qdrant flushes, and trims its logs, every five seconds."""


def two_releases(location, folder):
    load(location, vocabulary(folder / "old.tsv", ROWS), release="old")
    load(location, vocabulary(folder / "new.tsv", [*ROWS, GLASS_FEVER]), release="new")


def lose_live_collection(location):
    with opened(location) as store:
        store.drop(Manifest.live(store).groups["DISO"].name)


@pytest.mark.parametrize("location", ["rest", "grpc"], indirect=True)
def test_both_remedies_work_without_the_live_collection(location, tmp_path):
    two_releases(location, tmp_path)
    with serving(location, tmp_path / "log") as url:
        lose_live_collection(location)
        assert httpx.get(f"{url}/readyz").status_code == 503
        for line in ("linker query cough", "loader verify"):
            assert "--rebuild" in invoke(*line.split(), "--index", location, status=1).stderr
        invoke("loader", "rollback", "--index", location)
        assert httpx.get(f"{url}/readyz").json()["release"] == "old"
        lose_live_collection(location)
        load(location, tmp_path / "new.tsv", rebuild=True, release="rebuilt")
        assert httpx.get(f"{url}/readyz").json()["release"] == "rebuilt"
    invoke("loader", "verify", "--index", location)
    assert sum("DISO" in name for name in edit(location, "prune", 0, False)[1]) == 2


@pytest.mark.parametrize("location", ["grpc"], indirect=True)
def test_a_lost_pointer_on_a_server(location, tmp_path):
    two_releases(location, tmp_path)
    with opened(location) as store:
        store.erase("live")
    with pytest.raises(StoreError, match="rollback new"):
        edit(location, "prune", 0, False)
    assert edit(location, "rollback", "new").release == whole_release(location) == "new"


@pytest.mark.parametrize("transport", ["url", "grpc_url"])
def test_rollback_and_prune_on_a_full_server(tmp_path, monkeypatch, transport):
    monkeypatch.setenv("QDRANT_API_KEY", WRITE_KEY)
    with small_disk(tmp_path / "disk") as disk, Qdrant(disk / "qdrant") as server:
        location = getattr(server, transport)
        two_releases(location, tmp_path)
        with full(disk, but=1 << 20, steady_for=QUIET_SECONDS):
            assert edit(location, "rollback", None).release == "old"
        assert not list(disk.glob("qdrant/storage/collections/*reserve"))
        # Now only dropping a release's collection can make room, and these are small.
        with full(disk, but=1850 << 10, steady_for=QUIET_SECONDS):
            with pytest.raises(FullError, match="loader prune"):
                edit(location, "rollback", "new")
            assert edit(location, "prune", 0, False)[0] == ["new"]
        assert whole_release(location) == "old"
