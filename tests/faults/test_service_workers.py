"""`linker serve --workers`: one port and one index, and workers that fail."""

import re
import signal
import sys

import httpx
import pytest
from servers import free_port, service, wait_until
from support import GLASS_FEVER, SAMPLE, load, run, running, sample_rows, vocabulary, workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere workers share a socket")


def releases(url, count=30):
    """Each request has a connection of its own, so both workers get some."""
    with httpx.Client(base_url=url, headers={"Connection": "close"}, timeout=60) as client:
        answers = (client.post("/v1/link", json={"text": "cough"}) for _ in range(count))
        return {answer.json()["release"] for answer in answers}


def counted(url):
    line = r'linker_requests_total\{route="/v1/link",status="200",worker="(\d)"\} (\d+)'
    return {worker: int(n) for worker, n in re.findall(line, httpx.get(f"{url}/metrics").text)}


def test_workers_share_the_load_follow_an_update_and_are_replaced(tmp_path):
    load(index := str(tmp_path / "index"), SAMPLE, release="old")
    with service(index, log := tmp_path / "log", "--workers", "2") as (url, process):
        wait_until(lambda: "serving release old" in log.read_text())
        assert releases(url) == {"old"}
        wait_until(lambda: sum(counted(url).values()) == 30)
        assert counted(url).keys() == {"0", "1"}
        second = "serve", "--index", index, "--workers", 2, "--port", url.rpartition(":")[2]
        assert "cannot listen" in run("linker", *second, status=1).stderr

        load(index, vocabulary(tmp_path / "v.tsv", [*sample_rows(), GLASS_FEVER]), release="new")
        workers(process.pid)[0].kill()
        assert releases(url) == {"new"}
        last = workers(process.pid)
        assert len(last) == 2
    assert process.returncode == 0
    assert not any(map(running, last))
    assert re.search(r"starting worker \d again", log.read_text())
    assert not re.search("Traceback|Warning", log.read_text())


def test_ctrl_c_stops_every_worker_quietly(sample_index, tmp_path):
    # A suite that was started in the background would pass on its deafness to Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with service(sample_index, log := tmp_path / "log", "--workers", "2") as (_, process):
        started = workers(process.pid)
        for receiver in (*started, process):
            receiver.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert not any(map(running, started))
    assert not re.search("Traceback|Warning|again", log.read_text())


def test_a_worker_that_cannot_start_gives_one_error(tmp_path):
    options = "--index", tmp_path / "none", "--workers", 2, "--port", free_port()
    done = run("linker", "serve", *options, status=2)
    assert done.stderr.count("\n") == 1
    assert "loader ingest" in done.stderr
