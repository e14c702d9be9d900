"""The process that `linker serve` starts for large requests, when it or the service is killed."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from servers import service, wait_until
from support import running, workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals")


def ask(url, mentions):
    body = {"mentions": [{"text": "cough"}] * mentions}
    return httpx.post(f"{url}/v1/link/batch", json=body, timeout=120).status_code


def frozen_on_a_request(url, process, pool):
    """The background process, and the status of a large request that it will never answer."""

    def begun():
        return httpx.get(f"{url}/metrics").text.split("linker_batch_mentions_count ")[1].split()[0]

    assert ask(url, 500) == 200
    [background], before = workers(process.pid), begun()
    background.send_signal(signal.SIGSTOP)
    status = pool.submit(ask, url, 500)
    wait_until(lambda: begun() != before)
    return background, status


def test_its_death_fails_one_request_and_a_stop_does_not_wait_for_it(sample_index, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    with (
        service(sample_index, log := tmp_path / "log", TMPDIR=str(temporary)) as (url, process),
        ThreadPoolExecutor() as pool,
    ):
        background, status = frozen_on_a_request(url, process, pool)
        assert [ask(url, 1), ask(url, 20)] == [200, 200]
        background.kill()
        assert status.result() == 503
        background, status = frozen_on_a_request(url, process, pool)
        process.terminate()
        assert status.result() == 503
        process.wait(60)
    assert not running(background)
    assert list(temporary.glob(".*.draft")) == []
    assert "the process for large requests has ended" in log.read_text()
    assert "Traceback" not in log.read_text()


@pytest.mark.parametrize("count", ["1", "2"])
def test_a_killed_service_leaves_no_process(sample_index, tmp_path, count):
    options = "--workers", count
    with service(sample_index, tmp_path / "log", *options, TMPDIR=str(tmp_path)) as (url, process):
        assert ask(url, 500) == 200
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        assert family
        wait_until(lambda: not any(map(running, family)))
