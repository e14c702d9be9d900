"""Wherever an upgrade stops, every release stays whole in one format, and a rerun finishes."""

import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from faults.doomed_ingest import STEPS
from released.replay import restore_index, stored_records
from support import edit, invoke_json, opened, top, whole_release

from linker.index.manifest import Manifest
from loader.releases.records import stale_aliases, unpublished
from loader.upgrade.flow import upgrade

RELEASES = ["first", "fitted", "second"]
DOOMED = """
import sys
from faults.doomed_ingest import STEPS, announce
from support import opened
from loader.upgrade.flow import upgrade

with opened(sys.argv[1]) as store:
    for step in STEPS:
        announce(store, step)
    upgrade(store)
"""


class Killed(BaseException):
    pass


def upgrade_until(location, writes):
    """Returns whether it finished. After so many writes, none reaches the store any more."""
    done = count()

    def doomed(step):
        def step_or_die(*arguments):
            if next(done) >= writes:
                raise Killed
            return step(*arguments)

        return step_or_die

    with opened(location) as store:
        for name in STEPS:
            setattr(store, name, doomed(getattr(store, name)))
        try:
            upgrade(store)
        except Killed:
            return False
    return True


def check_stopped(location, before):
    """Nothing old is gone, and the live release is the last to change."""
    now = stored_records(location)
    assert now["live"] == before["live"]
    assert now["collection"].items() >= before["collection"].items()
    changed = [name for name in RELEASES if now["release"][name] != before["release"][name]]
    assert changed == RELEASES[: len(changed)]
    assert changed == RELEASES or now["aliases"] == before["aliases"]


def check_finished(location, before):
    with opened(location) as store:
        first, fitted, live = (Manifest.read(store, name) for name in RELEASES)
        assert (fitted.groups, fitted.artifacts) == (first.groups, first.artifacts)
        assert live.fit == before["release"]["second"]["fit"]
        assert (stale_aliases(store, live), unpublished(store)) == ({}, [])
        assert store.records("collection").keys() >= before["collection"].keys()
    assert whole_release(location) == "second"
    assert edit(location, "rollback", None).release == whole_release(location) == "fitted"


def put_back(location, before):
    """Undo an upgrade, which is quicker than restoring the index. It never changes an old part."""
    with opened(location) as store:
        for kind in ("collection", "artifact", "superseded"):
            for name in store.records(kind).keys() - before[kind].keys():
                if kind != "superseded":
                    store.drop(name)
                store.erase(f"{kind}/{name}")
        for name, manifest in before["release"].items():
            store.write(f"release/{name}", manifest)
        store.write("live", before["live"])
        store.point_collection_aliases(before["aliases"])


def test_a_stop_before_each_write(location, tmp_path, request):
    restore_index("0.1", location, tmp_path, request)
    before = stored_records(location)
    for writes in count():
        if upgrade_until(location, writes):
            break
        check_stopped(location, before)
        with opened(location) as store:
            upgrade(store)
        check_finished(location, before)
        put_back(location, before)
    check_finished(location, before)
    assert writes > 30


@pytest.mark.parametrize(("step", "times"), [("upsert", 2), ("write release", 3)])
def test_sigkill(location, tmp_path, request, short_lease, step, times):
    restore_index("0.2", location, tmp_path, request)
    before = stored_records(location)
    with subprocess.Popen(
        [sys.executable, "-c", DOOMED, location],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, Path(__file__).parents[1:3]))},
    ) as child:
        steps = []
        while steps.count(step) < times:
            if steps:
                print(file=child.stdin, flush=True)
            steps.append(next(child.stdout).strip())
        child.kill()
    check_stopped(location, before)
    assert invoke_json("loader", "upgrade", "--index", location)["embedded"] == 0
    assert top(location, "hot heads").match == "correction"
    check_finished(location, before)
