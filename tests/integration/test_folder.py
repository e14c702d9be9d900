"""What a folder does with collections that are large enough for the engine to index."""

import errno
import os
from contextlib import closing

import numpy as np
import pytest

from linker.errors import StoreError
from linker.store import graph, open_writer
from linker.store.embedded import folder
from linker.store.embedded.files import unshared_bytes
from linker.store.protocol import CollectionConfig, Layout, Point

DIM = 128
COUNT = 5200
CONFIG = CollectionConfig(DIM, {"norm": False, "langs": True}, Layout())
RANDOM = np.random.default_rng(0)
VECTORS = (RANDOM.normal(size=(COUNT + 100, 6)) @ RANDOM.normal(size=(6, DIM))).astype("f4")
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)


@pytest.fixture(autouse=True)
def indexed_early(monkeypatch):
    monkeypatch.setattr(graph, "INDEXING_THRESHOLD_KB", 100)


def langs(id_):
    return [["RUS"], ["ENG", "RUS"], *[["ENG"]] * 8][id_ % 10]


def points(ids, norm="old"):
    return [Point(i, {"norm": f"{norm} {i}", "langs": langs(i)}, VECTORS[i]) for i in ids]


def build(store):
    store.create("old", CONFIG)
    for start in range(0, COUNT, 1300):
        store.upsert("old", points(range(start, start + 1300)))
    store.finish("old", CONFIG)
    store.seal("old")


def update(store):
    assert store.clone("old", "new")
    store.delete("new", range(100))
    store.upsert("new", points([*range(100, 200), *range(COUNT, COUNT + 100)], "new"))
    store.finish("new", CONFIG)
    store.seal("new")


def shared_bytes(root):
    files = (path.stat() for path in root.rglob("*") if path.is_file())
    return sum(512 * file.st_blocks for file in files if file.st_nlink > 1)


def test_an_update_shares_most_files_and_changes_none_of_them(tmp_path):
    with closing(open_writer(tmp_path)) as store:
        build(store)
        update(store)
    old = tmp_path / "collections/old"
    assert shared_bytes(old) > 1.5 * unshared_bytes(old)
    # A new writer reads every byte of a collection, and compares it with the inventory.
    with closing(open_writer(tmp_path)) as store:
        store.check("old", COUNT)
        assert len(store.fetch("old", range(200), ["langs"])) == 200
        store.drop("old")
        store.check("new", COUNT)
        assert [p.id for p in store.fetch("new", [0, 100, 200, COUNT], [])] == [100, 200, COUNT]


def refuse(*_):
    raise OSError(errno.EPERM, "Operation not permitted")


def test_an_update_asks_no_room_for_the_files_that_it_shares(tmp_path, monkeypatch):
    with closing(open_writer(tmp_path)) as store:
        build(store)
        room = unshared_bytes(tmp_path) * 9 // 10
        monkeypatch.setattr(folder, "_SPARE_BYTES", 0)
        monkeypatch.setattr(folder.Folder, "free_bytes", lambda _: room)
        update(store)
        store.check("new", COUNT)
        room = 100_000
        monkeypatch.setattr(os, "link", refuse)
        with pytest.raises(StoreError, match="too full"):
            store.clone("old", "copy")


def test_a_file_system_without_hard_links_gets_a_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", refuse)
    with closing(open_writer(tmp_path)) as store:
        build(store)
        update(store)
        assert store.fetch("new", [150], ["norm"])[0].payload == {"norm": "new 150"}
    assert shared_bytes(tmp_path) == 0


def test_the_russian_filter_keeps_the_names_that_are_also_english(tmp_path):
    with closing(open_writer(tmp_path)) as store:
        build(store)
        update(store)
        found = store.search("new", VECTORS[-20:], 10, {"langs": ["RUS"]}, exact=True)
    russian = np.array([i for i in range(100, COUNT + 100) if "RUS" in langs(i)])
    nearest = np.sort(VECTORS[-20:] @ VECTORS[russian].T)[:, :-11:-1]
    assert {id_ % 10 for hits in found for id_, _ in hits} == {0, 1}
    assert np.array([[score for _, score in hits] for hits in found]) == pytest.approx(
        nearest, abs=2e-3
    )
