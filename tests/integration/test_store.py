"""The contract that every store keeps."""

from dataclasses import replace

import numpy as np
import pytest
from support import SAMPLE, load, opened, top, whole_release

from linker.errors import StoreError
from linker.index.schema import SERVER_INDEXES
from linker.store.protocol import CollectionConfig, Layout, Point

pytestmark = pytest.mark.parametrize(
    "location", ["embedded", "rest", "grpc", "cluster"], indirect=True
)

DIM = 16
CONFIG = CollectionConfig(DIM, SERVER_INDEXES)
VECTORS = np.random.default_rng(0).normal(size=(2500, DIM)).astype(np.float32)
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)
BASE = 2**62  # ids use all 63 bits


def payload(n):
    return {"cui": f"C{n // 2}", "norm": f'имя "{n}"', "langs": ["ENG" if n % 10 else "RUS"]}


@pytest.fixture
def store(location):
    with opened(location) as store:
        yield store


@pytest.fixture
def filled(store, request):
    name = store.collection_name("DISO_test")
    on_cluster = request.node.callspec.params["location"] == "cluster"
    with store.lock():
        store.create(name, replace(CONFIG, layout=Layout(3, 2)) if on_cluster else CONFIG)
    store.upsert(name, [Point(BASE + n, payload(n), v) for n, v in enumerate(VECTORS)])
    store.finish(name, CONFIG)
    return name


def test_records_are_written_listed_and_erased(store):
    assert store.read("live") is None
    assert store.records("release") == {}
    record = {"z": 1, "a": [0.1, None, "имя"], "nested": {"b": 2.0}}
    with store.lock():
        for key in ("release/a.1", "release/b", "collection/c"):
            store.write(key, {"old": True})
        store.write("release/b", record)
        assert store.records("release") == {"a.1": {"old": True}, "b": record}
        store.erase("release/a.1")
        store.erase("release/a.1")
    assert store.records("release") == {"b": record}


def test_one_writer_at_a_time(store, location):
    with opened(location) as other:
        with store.lock() as still_locked:
            with pytest.raises(StoreError, match="another loader"), other.lock():
                pass
            still_locked()
        with other.lock() as still_locked:
            still_locked()


def test_points_are_counted_scanned_found_and_deleted(store, filled):
    assert store.faults(filled, CONFIG) == []
    scanned = [point for page in store.scan(filled, ["cui"]) for point in page]
    assert [p.id for p in scanned] == [BASE + n for n in range(2500)]
    assert scanned[7].payload == {"cui": "C3"}

    (found,) = store.find(filled, "norm", ['имя "7"', 'ИМЯ "8"'], ["cui"], vectors=True)
    assert found.id == BASE + 7
    assert found.vector == pytest.approx(VECTORS[7], abs=1e-3)
    assert len(store.find(filled, "langs", ["ENG"], [])) == 2250
    assert store.find(filled, "norm", [], []) == []
    assert store.fetch(filled, [BASE + 9, 5], ["norm"]) == [Point(BASE + 9, {"norm": 'имя "9"'})]

    store.upsert(filled, [Point(BASE, payload(77), VECTORS[0])])
    store.delete(filled, [BASE + 1])
    assert store.count(filled) == 2499
    assert store.find(filled, "cui", ["C0"], []) == []


def test_search_agrees_with_numpy_and_filters_before_cutting(store, filled):
    cosines = VECTORS[:140] @ VECTORS.T
    for where, allowed in ((None, np.arange(2500)), ({"langs": ["RUS"]}, np.arange(0, 2500, 10))):
        for row, hits in zip(cosines, store.search(filled, VECTORS[:140], 5, where), strict=True):
            best = np.sort(row[allowed])[::-1][:5]
            assert [score for _, score in hits] == pytest.approx(best, abs=2e-3)
            assert [row[i - BASE] for i, _ in hits] == pytest.approx(best, abs=2e-3)
    assert store.search(filled, VECTORS[:1], 5, {"langs": ["FRE"]}) == [[]]


def test_a_dropped_collection_is_an_error_and_loses_its_alias(store, filled):
    store.point_collection_aliases({"DISO": filled})
    assert store.collection_aliases() in (None, {"DISO": filled})
    store.drop(filled)
    store.drop(filled)
    assert not store.collection_aliases()
    with pytest.raises(StoreError, match="DISO_test"):
        store.count(filled)


def test_a_release_is_ingested_and_linked(location, request):
    on_cluster = request.node.callspec.params["location"] == "cluster"
    load(location, SAMPLE, release="one", **({"shards": 3, "replicas": 2} if on_cluster else {}))
    assert whole_release(location) == "one"
    assert top(location, "инфаркта миокарда", "DISO").cui == "C0027051"
    if on_cluster:
        with opened(location) as store:
            params = store.connection.client.get_collection(
                store.collection_aliases()["DISO"]
            ).config.params
        assert (params.shard_number, params.replication_factor) == (3, 2)
