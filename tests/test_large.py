"""What a large ingest does differently, with the thresholds lowered so that the sample is large."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import closing
from copy import copy
from functools import partial
from operator import add, call

import numpy as np
import psutil
import pytest
from servers import faulty_proxy, wait_until
from support import SAMPLE, load, mini, opened, sample_rows, top, vocabulary, whole_release

from linker.errors import InputError, ModelError, StoreError
from linker.store.regions import Regions
from linker.umls import parse_group
from loader import build, embedding, normalising, releases
from loader.ingest import Options, ingest
from loader.workers import Worker, spread

ROWS = sample_rows()
GLASS_FEVER = ("C9000001", "ENG", "DISO", "glass fever")


@pytest.fixture
def enlarge(monkeypatch):
    def lower_thresholds():
        monkeypatch.setattr(build, "WORKER_FROM_POINTS", 0)
        monkeypatch.setattr(embedding, "HEAD_START_AFTER", 0)
        monkeypatch.setattr(normalising, "BATCH", 16)
        monkeypatch.setattr(normalising, "BATCHES_WITHOUT_WORKERS", 1)

    yield lower_thresholds
    assert workers() == []


def workers(parent=None):
    children = psutil.Process(parent).children()
    return [c for c in children if running(c) and "loader.workers" in " ".join(c.cmdline())]


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def contents(location):
    """Every point's payload and vector, by id."""
    with opened(location) as store:
        found = {}
        for collection in releases.live_manifest(store).groups.values():
            ids = [point.id for page in store.scan(collection.name, []) for point in page]
            points = store.fetch(collection.name, ids, ["norm", "keys", "digest"], vectors=True)
            found |= {point.id: point for point in points}
        return found


class Watched:
    """The real encoder, with something done before each call."""

    def __init__(self, before):
        self.before = before

    def encode(self, texts):
        self.before(texts)
        return mini()[1].encode(texts)


def load_watched(location, source, before, **options):
    with opened(location) as store:
        return ingest(store, [source], Options(**options), (mini()[0], Watched(before)))


def test_workers_write_what_one_process_does_and_embed_each_string_once(
    location, tmp_path, enlarge
):
    in_two_groups = [GLASS_FEVER, ("C9000002", "ENG", "CHEM", "glass fever")]
    source = vocabulary(tmp_path / "all.tsv", [*ROWS, *in_two_groups])
    load(tmp_path / "plain", source)
    expected = contents(tmp_path / "plain")
    enlarge()
    asked = []
    report = load_watched(location, source, asked.extend, release="large")
    assert sorted(asked) == sorted({point.payload["norm"] for point in expected.values()})
    assert (report.embedded, report.reused) == (len(asked), 0)
    assert whole_release(location) == "large"
    written = contents(location)
    assert written.keys() == expected.keys()
    for id_, point in written.items():
        assert point.payload == expected[id_].payload
        assert point.vector == pytest.approx(expected[id_].vector, abs=1e-3)

    asked.clear()
    added = [("C9000003", "ENG", group, "paper cough") for group in ("DISO", "ANATOMY")]
    update = vocabulary(tmp_path / "update.tsv", [*ROWS[2:], *in_two_groups, *added])
    load_watched(location, update, asked.extend, release="updated")
    assert asked == ["paper cough"]
    assert whole_release(location) == "updated"
    assert top(location, "paper cough", "ANATOMY").cui == "C9000003"


def test_encoding_begins_before_the_sources_have_been_read(tmp_path, enlarge, monkeypatch):
    enlarge()
    encoding, waits = threading.Event(), []

    def read_slowly(*arguments):
        yield from normalising.normalised(*arguments)
        waits.append(encoding.wait(60))

    monkeypatch.setattr("loader.staging.normalised", read_slowly)
    load_watched(tmp_path / "index", SAMPLE, lambda texts: encoding.set())
    assert waits == [True]


def test_an_encoder_that_fails_during_reading_is_tried_once(tmp_path, enlarge):
    enlarge()
    calls = []

    def fail(texts):
        calls.append(texts)
        raise ModelError("no weights")

    with pytest.raises(ModelError, match="no weights"):
        load_watched(tmp_path / "index", SAMPLE, fail)
    assert len(calls) == 1


def test_a_bad_row_far_into_a_file_stops_the_workers(tmp_path, enlarge):
    enlarge()
    source = vocabulary(tmp_path / "long.tsv", [*ROWS, ("C9000001", "ENG", "DISO", "x" * 200_000)])
    with pytest.raises(InputError, match=r"long\.tsv"):
        load(tmp_path / "index", source)


def test_a_killed_worker_is_reported_and_the_rerun_finishes(location, tmp_path, enlarge):
    load(location, SAMPLE, release="old")
    enlarge()
    update = vocabulary(tmp_path / "update.tsv", [*ROWS, GLASS_FEVER])
    with pytest.raises(StoreError, match=r"died .* again to resume"):
        load_watched(location, update, lambda texts: [worker.kill() for worker in workers()])
    assert whole_release(location) == "old"
    load(location, update, release="new")
    assert whole_release(location) == "new"
    with opened(location) as store:
        assert releases.unpublished(store) == []


@pytest.mark.parametrize("location", ["rest"], indirect=True)
def test_a_refusal_while_indexing_in_the_background_publishes_nothing(location, enlarge):
    enlarge()
    url, namespace = location.split("#")
    with (
        faulty_proxy(url, lambda method, path: 507 if method == "PATCH" else None) as proxy,
        pytest.raises(StoreError, match="507"),
    ):
        load(f"{proxy}#{namespace}", SAMPLE)
    with opened(location) as store:
        assert releases.live_manifest(store) is None


def test_results_keep_their_order_and_errors_their_class():
    assert list(spread(int, add, range(9), most=2)) == list(range(9))
    with closing(Worker(partial(copy, parse_group))) as worker:
        with pytest.raises(InputError, match="DISO"):
            worker.call(call, "no such group")
        assert worker.call(call, "diso") == "DISO"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker finishes its call first")
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_worker_ends_with_its_parent(ending):
    script = """if True:
        import contextlib, functools, time
        from loader.workers import Worker
        with contextlib.suppress(KeyboardInterrupt):
            with contextlib.closing(Worker(functools.partial(int, 1000))) as worker:
                worker.call(str)
                answer = worker.start(time.sleep)
                print(flush=True)
                answer()
    """
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as parent:
        parent.stdout.readline()
        (worker,) = workers(parent.pid)
        (os.killpg if ending == signal.SIGINT else os.kill)(parent.pid, ending)
        wait_until(lambda: not running(worker))
        assert parent.stderr.read() == b""


def test_near_vectors_share_a_region_despite_a_common_direction():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(600, 64)).astype(np.float32) + 5
    regions = Regions(vectors)
    assert len(set(regions.of(vectors))) > 500
    assert regions.of(vectors[:500] + 0.05 * random.normal(size=(500, 64))) == list(range(500))
    assert Regions(np.ones((3, 1), dtype=np.float32)).of(np.ones((2, 1))) == [0, 0]
