import operator
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

from linker.errors import InputError
from linker.system.workers import Worker, WorkerDiedError, Workers
from linker.terminology.umls import parse_group


def test_results_keep_their_order_and_errors_their_class():
    with closing(Workers(2)) as pool:
        assert list(pool.map(abs, range(9))) == list(range(9))
        with pytest.raises(InputError, match="DISO"):
            pool.call(parse_group, "no such group")
        assert pool.call(parse_group, "diso") == "DISO"


def test_only_a_few_items_are_read_ahead():
    items = iter(range(100))
    with closing(Workers(2)) as pool:
        assert next(pool.map(abs, items)) == 0
    assert next(items) == 3


def test_a_worker_keeps_its_state_survives_errors_and_reports_its_death():
    with closing(Worker(list, channels=2)) as worker:
        worker.call(list.append, "cough")
        with pytest.raises(IndexError, match=r"(?s)In a worker process.*Traceback"):
            worker.call(operator.getitem, 5)
        assert worker.call(list.copy, channel=1) == ["cough"]
        worker.process.kill()
        with pytest.raises(WorkerDiedError, match="died"):
            worker.call(len)


def test_a_failure_to_start_is_the_error_of_each_call():
    with closing(Worker(partial(parse_group, "no such group"))) as worker:
        for _ in range(2):
            with pytest.raises(InputError, match="DISO"):
                worker.call(str)


def test_a_program_that_leaves_its_worker_open_still_ends():
    script = "from linker.system.workers import Worker; worker = Worker(list); worker.call(len)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
