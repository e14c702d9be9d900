"""Whatever interrupts an update, one release stays whole and the rerun finishes."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pytest
from servers import READ_KEY, WRITE_KEY, Qdrant, faulty_proxy, full, small_disk, wait_until
from support import (
    SAMPLE,
    edit,
    load,
    mini,
    opened,
    run,
    sample_rows,
    top,
    vocabulary,
    whole_release,
)

from linker import Linker
from linker.errors import StoreError, UnavailableError
from linker.store import open_writer
from linker.store.server.lease import Lease
from linker.text.stored.normalisers import newest_normaliser
from loader.building.flow import ingest
from loader.building.settings import Options
from loader.releases.publisher import locked
from loader.releases.records import live_manifest, stale_aliases, unpublished

ROWS = [row for row in sample_rows() if row[2] != "ANATOMY"]
rest_only = pytest.mark.parametrize("location", ["rest"], indirect=True)


@pytest.fixture
def update(tmp_path):
    """DISO changes a little and CHEM wholly, so both ways of building a collection are taken."""
    changed = [(*row[:3], f"{row[3]} salt") if row[2] == "CHEM" else row for row in ROWS[3:]]
    rows = [*changed, ("C9000001", "ENG", "DISO", "glass fever")]
    spec, encoder = mini()
    norms = [newest_normaliser().norm(row[3]) for row in rows]
    vectors = dict(zip(norms, encoder.encode(norms).tolist(), strict=True))
    (tmp_path / "recording.json").write_text(json.dumps({"spec": asdict(spec), "vectors": vectors}))
    vocabulary(tmp_path / "old.tsv", ROWS)
    return vocabulary(tmp_path / "new.tsv", rows)


def start(location, update):
    load(location, update.with_name("old.tsv"), release="old")


def finish(location, update):
    report = load(location, update, release="new", force=True)
    assert whole_release(location) == "new"
    assert top(location, "glass fever").cui == "C9000001"
    with opened(location) as store:
        assert unpublished(store) == []
        assert stale_aliases(store, live_manifest(store)) == {}
    return report


@contextmanager
def doomed(location, update):
    """Yields an ingest's steps, each of which begins when the next is asked for. Then SIGKILL."""
    script, recording = (
        Path(__file__).with_name("doomed_ingest.py"),
        update.with_name("recording.json"),
    )
    arguments = [sys.executable, script, location, update, "new", recording]
    environment = os.environ | {"PYTHONPATH": str(script.parent.parent)}
    with subprocess.Popen(
        arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as child:

        def proceed():
            print(file=child.stdin, flush=True)

        def steps():
            for line in child.stdout:
                yield line.strip()
                proceed()

        try:
            yield steps(), proceed
        finally:
            child.kill()


def test_sigkill_at_twenty_seeded_points(location, update, short_lease):
    def reset():
        edit(location, "rollback", "old")
        edit(location, "prune", 0, False)

    start(location, update)
    with doomed(location, update) as (steps, _):
        script = list(steps)
    assert {"write release", "write live", "finish"} <= set(script)
    rng = random.Random(0)
    # Just before every step, then at moments inside steps.
    points = [(step, None) for step in range(len(script))]
    points += [(script.index("write live"), 0.05)]
    points += [(rng.randrange(len(script)), rng.uniform(0, 0.02)) for _ in range(20 - len(points))]
    survivors = Counter()
    for step, delay in points:
        reset()
        with doomed(location, update) as (steps, proceed):
            for _ in range(step + 1):
                next(steps)
            if delay is not None:
                proceed()
                time.sleep(delay)
        survivors[whole_release(location)] += 1
        finish(location, update)
    assert survivors.total() >= 20
    assert "old" in survivors and set(survivors) <= {"old", "new"}


@pytest.mark.parametrize("keeps", ["the file of vectors", "the collections"])
def test_a_rerun_embeds_nothing_again(location, update, short_lease, keeps, temporary):
    start(location, update)
    with doomed(location, update) as (steps, _):
        if keeps == "the collections":
            assert ["finish" in steps for _ in ("DISO", "CHEM")] == [True, True]
        else:
            # Nothing is written meanwhile, so the encoder finishes only if it waits for no writer.
            assert "upsert" in steps
            size = (12 + 2 * mini()[0].dim) * (1 + sum(row[2] == "CHEM" for row in ROWS[3:]))
            wait_until(lambda: sum(f.stat().st_size for f in temporary.glob("*/vectors*")) >= size)
    if keeps == "the collections":
        shutil.rmtree(next(temporary.glob("loader-*")))
    mini()[1].asked.clear()
    finish(location, update)
    assert (mini()[1].asked, list(temporary.glob("loader-*"))) == ([], [])


def test_a_second_loader_is_refused_while_the_first_lives(location, update):
    start(location, update)
    with doomed(location, update) as (steps, _):
        next(steps)
        assert (
            "another loader"
            in run("loader", "ingest", update, "--index", location, status=1).stderr
        )
        assert top(location, "cough").cui == "C0010200"
    finish(location, update)


@rest_only
def test_a_loader_that_lost_its_lease_cannot_publish(location, update, short_lease):
    start(location, update)
    with opened(location) as store, locked(store) as publisher:
        other = Lease(store)
        wait_until(lambda: [other._withdraw(*claim) for claim in other._claims().items()] == [])
        store.write("lease", {"holder": "elsewhere"})
        with pytest.raises(StoreError, match="elsewhere"):
            publisher.go_live(live_manifest(store), ["old"])


@rest_only
@pytest.mark.parametrize("fault", [429, 503, 500, "drop", "drop answer"])
def test_passing_faults_are_ridden_out(location, update, fault):
    start(location, update)
    url, namespace = location.split("#")
    tries = Counter()

    def first_of_each_kind(method, path):
        tries[
            kind := (method, path.split("?")[0].replace("CHEM", "DISO").split("DISO")[-1][11:])
        ] += 1
        return fault if tries[kind] == 1 and method != "GET" else None

    with faulty_proxy(url, first_of_each_kind) as proxy:
        finish(f"{proxy}#{namespace}", update)
    assert len(tries) > 8


@rest_only
@pytest.mark.parametrize(
    ("fault", "attempts"), [(507, 1), (400, 1), (500, 4), (503, None), (429, None), ("drop", None)]
)
def test_a_lasting_fault_stops_the_update_and_harms_nothing(location, update, fault, attempts):
    start(location, update)
    url, namespace = location.split("#")
    refused = []

    def writes_to_diso(method, path):
        if method == "PUT" and "DISO" in path and "/points" in path:
            refused.append(path)
            return fault

    with faulty_proxy(url, writes_to_diso) as proxy, pytest.raises(StoreError) as caught:
        store = open_writer(f"{proxy}#{namespace}", patience=2)
        ingest(store, [update], Options(force=True), mini())
    assert len(refused) == attempts if attempts else isinstance(caught.value, UnavailableError)
    assert whole_release(location) == "old"
    finish(location, update)


@pytest.mark.parametrize(
    ("transport", "step"), [("url", "upsert"), ("grpc_url", "finish"), ("grpc_url", "write live")]
)
def test_an_update_outlives_a_server_restart(own_server, update, transport, step):
    location = getattr(own_server, transport)
    start(location, update)
    with doomed(location, update) as (steps, _):
        assert step in steps
        own_server.kill()
        restart = threading.Timer(1, own_server.start)
        restart.start()
        assert "point_collection_aliases" in list(steps)
        restart.join()
    assert not finish(location, update).published


@pytest.mark.parametrize("free", [0, 8192, (32 << 20) + 300_000])
def test_a_full_disk_under_the_embedded_store(tmp_path, update, free):
    with small_disk(tmp_path / "disk") as disk:
        start(disk / "index", update)
        with Linker.open(disk / "index") as reader:
            reader.link("asthma")
            with full(disk, but=free):
                with pytest.raises(StoreError, match="space"):
                    load(disk / "index", update, force=True)
                assert reader.link("cough").release == "old"
        assert whole_release(disk / "index") == "old"
        finish(disk / "index", update)


@pytest.mark.parametrize("free", [0, 40_000, 150_000, 250_000])
def test_a_full_temporary_folder(tmp_path, update, monkeypatch, free):
    start(tmp_path / "index", update)
    with small_disk(tmp_path / "disk") as disk:
        monkeypatch.setattr(tempfile, "tempdir", str(disk))
        with full(disk, but=free), pytest.raises(StoreError, match="TMPDIR"):
            load(tmp_path / "index", update, force=True)
        assert whole_release(tmp_path / "index") == "old"
        finish(tmp_path / "index", update)


def test_a_full_disk_under_the_server(tmp_path, update, monkeypatch, short_lease):
    monkeypatch.setenv("QDRANT_API_KEY", WRITE_KEY)
    with small_disk(tmp_path / "disk") as disk, Qdrant(disk / "qdrant") as server:
        start(server.url, update)
        with full(disk, but=2 << 20), pytest.raises(StoreError) as refusal:
            ingest(open_writer(server.url, patience=2), [update], Options(force=True), mini())
        # Qdrant itself may crash on a full disk. The release must then be whole after its restart.
        if "cannot reach" in str(refusal.value):
            server.process.wait(timeout=30)
            server.start()
        else:
            assert "space" in str(refusal.value)
        assert whole_release(server.url) == "old"
        finish(server.url, update)


@pytest.mark.parametrize("transport", ["url", "grpc_url"])
def test_keys_are_checked_and_never_shown(own_server, transport):
    location = getattr(own_server, transport)
    load(location, SAMPLE)
    for command, key in (("linker query cough", "wrong-secret"), ("loader prune", READ_KEY)):
        done = run(*command.split(), "--index", location, status=1, QDRANT_API_KEY=key)
        assert "refused the API key" in done.stderr
        assert key not in done.stderr and done.stderr.count("\n") == 1
    with Linker.open(location, api_key=READ_KEY) as linker:
        assert linker.link("cough").candidates[0].cui == "C0010200"
