"""A run that ends badly leaves no patients' text, no half of an output and no traceback."""

import os
import resource
import signal
import subprocess
import threading
import time

import pytest
from reuse import copy_index
from support import (
    GLASS_FEVER,
    command,
    edit,
    invoke,
    load,
    run,
    run_documented,
    sample_rows,
    sheet_rows,
    top,
    vocabulary,
    whole_release,
)

from linker import Linker
from linker.opening.index import OpenIndex
from linker.system import scratch

NOTES = "id,text\n" + "".join(f"{n},Patient {n} has a cough\n" for n in range(30_000))


@pytest.fixture
def place(tmp_path):
    for name in ("out", "tmp"):
        (tmp_path / name).mkdir()
    (tmp_path / "notes.csv").write_text(NOTES)
    (tmp_path / "terms.csv").write_text("id,term\n" + "patient,cough\n" * 60_000)
    return tmp_path


def left(place):
    return [path for name in ("out", "tmp") for path in (place / name).rglob("*") if path.is_file()]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize(
    "arguments",
    [
        "annotate notes.csv -o out/found.jsonl",
        "annotate notes.csv -o out/brat",
        "annotate notes.csv -o out",
        "link terms.csv -o out/coded.xlsx --review out/queue.csv",
    ],
)
def test_a_stopped_run_leaves_nothing(place, sample_index, arguments, ending):
    def start():
        line = command("linker"), *arguments.split(), "--index", sample_index
        return subprocess.Popen(line, cwd=place, env=os.environ | {"TMPDIR": str(place / "tmp")})

    with start() as process:
        while not any(path.stat().st_size for path in left(place)):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(ending)
    assert process.returncode == -ending
    if ending == signal.SIGTERM:
        assert left(place) == []
        return
    drafts = left(place)
    for name in ("notes.csv", "terms.csv"):
        (place / name).write_text("id,text\n1,cough\n")
    assert (start().wait(), [path for path in drafts if path.exists()]) == (0, [])


def test_a_running_command_keeps_its_drafts(tmp_path):
    with scratch.draft(tmp_path, 0o600) as draft:
        draft.write_text("mine")
        scratch.sweep(tmp_path)
        assert draft.read_text() == "mine"
    assert list(tmp_path.iterdir()) == []


def test_brat_is_written_whole_or_not_at_all(place, sample_index):
    annotate = "linker", "annotate", place / "notes.csv", "--index", sample_index, "-o"
    repeated = "id,text\n" + f"{'я' * 300},cough\n" * 300 + "P,cough\np,cough\n"
    (place / "notes.csv").write_text(repeated + f"Q,{'a ' * 60_000}\ncut")
    invoke(*annotate, place / "out/brat", status=2)
    assert list((place / "out").iterdir()) == []
    (place / "notes.csv").write_text(repeated)
    invoke(*annotate, place / "out")
    assert len({path.name.lower() for path in left(place)}) == 2 * 302


@pytest.mark.parametrize("name", ["link", "annotate"])
def test_a_prune_during_a_run_does_not_lose_it(place, sample_index, monkeypatch, name):
    index = copy_index(sample_index, place / "i")
    real, pruned = getattr(OpenIndex, name), []

    def after_a_prune(opened_index, texts, options):
        if texts and not pruned:
            pruned.append(load(index, vocabulary(place / "v.tsv", [*sample_rows(), GLASS_FEVER])))
            edit(index, "prune", 0, False)
        return real(opened_index, texts, options)

    monkeypatch.setattr(OpenIndex, name, after_a_prune)
    (place / "in.csv").write_text("text\nglass fever\n")
    said = invoke(
        "linker", name, place / "in.csv", "-o", place / "o.jsonl", "--index", index
    ).stderr
    assert "was pruned during the run" in said and "C9000001" in (place / "o.jsonl").read_text()


def test_file_names_that_are_not_utf8(place, sample_index):
    odd = os.fsdecode("заметка".encode("cp1251"))
    (place / "out" / f"{odd}.txt").write_text("A cough.")
    for output in ("o.jsonl", "o.html", "o.pubtator", "brat"):
        run("linker", "annotate", place / "out", "-o", place / output, "--index", sample_index)
    assert "\\\\xe7" in (place / "o.jsonl").read_text()
    source = vocabulary(place / f"{odd}.tsv", [GLASS_FEVER])
    run("loader", "ingest", source, "--encoder", "mini", "--index", place / "i")
    link = "linker", "link", source, "--column", "concept_name", "--index", place / "i"
    run(*link, "-o", coded := place / f"{odd}.csv")
    assert sheet_rows(coded, "\t")[1][4] == "C9000001"
    said = run("loader", "correct", odd, "--none", "--index", place / "i", status=2).stderr
    assert "not UTF-8" in said


def test_a_full_temporary_folder_is_named(place, sample_index):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))

    line = command("linker"), "link", "terms.csv", "-o", "out/o.xlsx", "--index", sample_index
    done = subprocess.run(line, cwd=place, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert "TMPDIR" in done.stderr and left(place) == []


def test_the_documented_backup_works_while_readers_start(tmp_path, sample_index):
    index, stop = copy_index(sample_index, tmp_path / "index"), threading.Event()

    def read():
        while not stop.is_set():
            top(index, "cough", quick=True, top_k=1)
            with Linker.open(index) as linker:
                linker.check()

    (reader := threading.Thread(target=read)).start()
    try:
        for _ in range(10):
            run_documented("Backup of a folder", 0, tmp_path, LINKER_INDEX=str(index))
    finally:
        stop.set()
        reader.join()
    run_documented("Backup of a folder", 1, tmp_path, LINKER_INDEX=str(index))
    assert whole_release(index) == whole_release(sample_index)
