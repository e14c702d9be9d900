"""Worker processes that die, fail, or lose their parent."""

import os
import signal
import subprocess
import sys
from unittest.mock import patch

import pytest
from servers import faulty_proxy, wait_until
from support import (
    GLASS_FEVER,
    SAMPLE,
    load,
    opened,
    running,
    sample_rows,
    vocabulary,
    whole_release,
    workers,
)

from linker.errors import StoreError
from loader.building.indexing.writing import StepRunner
from loader.releases.records import live_manifest, unpublished

ROWS = sample_rows()


def test_a_killed_worker_is_reported_and_the_rerun_finishes(location, tmp_path, enlarge):
    def then_kill(*arguments):
        yield from run(*arguments)
        for worker in workers():
            worker.kill()

    run = StepRunner.map
    load(location, SAMPLE, release="old")
    enlarge()
    update = vocabulary(tmp_path / "update.tsv", [*ROWS, GLASS_FEVER])
    with (
        patch.object(StepRunner, "map", then_kill),
        pytest.raises(StoreError, match=r"died .* again to resume"),
    ):
        load(location, update)
    assert whole_release(location) == "old"
    load(location, update, release="new")
    assert whole_release(location) == "new"
    with opened(location) as store:
        assert unpublished(store) == []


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
        assert live_manifest(store) is None


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker finishes its call first")
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_worker_ends_with_its_parent(ending):
    script = """if True:
        import contextlib, signal
        # A suite that was started in the background passes on its deafness to Ctrl-C.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        from linker.system.workers import Workers
        with contextlib.suppress(KeyboardInterrupt), contextlib.closing(Workers(1)) as pool:
            # The sum holds the GIL for hours, as the engine may.
            pool.call(exec, "print(flush=True); sum(range(10**13))", {})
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
