"""Three nodes, of which any one may be down."""

import logging
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import httpx
import pytest
from servers import WRITE_KEY, wait_until
from support import (
    GLASS_FEVER,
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

from linker.errors import StoreError
from loader.building.flow import ingest
from loader.building.settings import Options

ROWS = [row for row in sample_rows() if row[2] == "DISO"]
PHASES = ["create", "write_artifact", "upsert", "finish", "point_collection_aliases"]


@pytest.fixture
def indexes(nodes, tmp_path, monkeypatch):
    """The addresses of one index, through each node."""
    monkeypatch.setenv("QDRANT_API_KEY", WRITE_KEY)
    vocabulary(tmp_path / "new.tsv", [*ROWS, GLASS_FEVER])
    name = f"test{secrets.token_hex(4)}"
    indexes = [f"{node.url if n == 1 else node.grpc_url}#{name}" for n, node in enumerate(nodes)]
    load(indexes[0], vocabulary(tmp_path / "old.tsv", ROWS), release="old")
    yield indexes
    with opened(indexes[0]) as store:
        for collection in store.connection.client.get_collections().collections:
            store.drop(collection.name)


def has_recovered(node):
    with httpx.Client(base_url=node.url, headers={"api-key": WRITE_KEY}) as client:
        for collection in client.get("/collections").json()["result"]["collections"]:
            info = client.get(f"/collections/{collection['name']}/cluster").json().get("result")
            if not info or any(
                s["state"] != "Active" for s in info["local_shards"] + info["remote_shards"]
            ):
                return False
    return True


@contextmanager
def down(node):
    node.kill()
    try:
        yield
    finally:
        node.start()
        wait_until(lambda: has_recovered(node), 300)


def winners_of_races(urls, rounds):
    barrier = threading.Barrier(len(urls))

    def race(url):
        won = []
        with opened(url) as store:
            for _ in range(rounds):
                barrier.wait(120)
                won.append(False)
                with suppress(StoreError), store.lock():
                    won[-1] = True
                    barrier.wait(120)
                if not won[-1]:
                    barrier.wait(120)
        return won

    with ThreadPoolExecutor(len(urls)) as pool:
        return [sum(wins) for wins in zip(*pool.map(race, urls), strict=True)]


def test_of_six_loaders_only_one_gets_the_lease(indexes):
    assert winners_of_races(indexes * 2, 10) == [1] * 10


@pytest.mark.parametrize("stopped", range(3))
def test_every_command_works_with_a_node_down(nodes, indexes, tmp_path, stopped):
    index, other = (indexes[(stopped + step) % 3] for step in (1, 2))
    with down(nodes[stopped]):
        assert invoke_json("loader", "status", "--index", index)["release"] == "old"
        invoke("loader", "correct", "barking", "C0010200", "--index", index)
        load(other, tmp_path / "new.tsv", release="new")
        assert invoke_json("loader", "verify", "--index", index)["ok"]
        assert invoke_json("loader", "rollback", "--index", index)["release"] == "old"
        invoke("loader", "rollback", "new", "--index", other)
        assert winners_of_races([index, other] * 2, 3) == [1] * 3
    assert whole_release(indexes[stopped]) == "new"
    assert top(indexes[stopped], "barking").match == "correction"


def ingest_with(index, source, accidents):
    """`accidents` maps a step of the store to what happens just before its first call."""
    with opened(index) as store:

        def step(name, original, *arguments):
            accidents.pop(name, lambda: None)()
            return original(*arguments)

        for name in accidents:
            setattr(store, name, partial(step, name, getattr(store, name)))
        ingest(store, [source], Options(release="new"), mini())
    assert not accidents


@pytest.mark.parametrize(("stopped", "phase"), [(n % 3, p) for n, p in enumerate(PHASES)])
def test_an_ingest_outlives_a_node_in_each_phase(nodes, indexes, tmp_path, stopped, phase, caplog):
    caplog.set_level(logging.INFO)
    try:
        ingest_with(indexes[stopped - 1], tmp_path / "new.tsv", {phase: nodes[stopped].kill})
        assert whole_release(indexes[stopped - 2]) == "new"
    finally:
        with down(nodes[stopped]):
            assert "building anew" in caplog.text
    assert top(indexes[stopped], "glass fever").cui == "C9000001"


def test_an_ingest_rides_out_a_rolling_restart(nodes, indexes, tmp_path):
    def restart(node):
        with down(node):
            threading.Event().wait(4)

    with ThreadPoolExecutor(1) as operator:
        restarts = []

        def next_restart():
            for earlier in restarts:
                earlier.result()
            node = nodes[len(restarts)]
            restarts.append(operator.submit(restart, node))
            wait_until(lambda: node.process.poll() is not None)

        phases = dict.fromkeys(["create", "upsert", "finish"], next_restart)
        ingest_with(indexes[0], tmp_path / "new.tsv", phases)
    assert [whole_release(index) for index in indexes] == ["new"] * 3
