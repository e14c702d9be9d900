"""Annotating a corpus under kills, on a read-only folder, and on Spark's real executors."""

import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import psutil
import pytest
from pyarrow import parquet
from servers import wait_until
from support import (
    SAMPLE,
    command,
    in_order,
    invoke,
    load,
    notes_table,
    run,
    sample_rows,
    vocabulary,
)

import linker


def test_a_run_killed_ten_times_gives_the_same_rows(sample_index, tmp_path):
    parquet.write_table(notes_table(1500, sentences=40), notes := tmp_path / "notes.parquet")
    arguments = "annotate", notes, "--index", sample_index, "--keep=day", "-o"
    run("linker", *arguments, whole := tmp_path / "whole.parquet", "--workers=1")
    rng, journal = random.Random(0), tmp_path / ".resumed.parquet.resume"
    arguments = *arguments, (resumed := tmp_path / "resumed.parquet"), "--resume"

    def size():
        return journal.stat().st_size if journal.exists() else 0

    for kill in range(10):
        before = size()
        with subprocess.Popen(
            [command("linker"), *arguments, f"--workers={1 + kill % 2}"]
        ) as process:
            # Some kills come at the start, and the others soon after a piece has been kept.
            if kill % 3:
                wait_until(lambda before=before: size() > before + 1000)
            time.sleep(rng.uniform(0, 0.3 if kill % 3 else 3))
            process.kill()
        assert process.returncode < 0 and not resumed.exists()
    assert "going on after" in run("linker", *arguments).stderr
    assert parquet.read_table(resumed) == parquet.read_table(whole)
    assert {path.name for path in tmp_path.iterdir()} == {notes.name, whole.name, resumed.name}


def test_a_read_only_folder_is_refused_with_the_remedy(sample_index, tmp_path):
    (mounted := tmp_path / "mounted").mkdir()
    if subprocess.run(["mount", "--bind", "-o", "ro", sample_index, mounted]).returncode:
        pytest.skip("no right to mount")
    try:
        said = run("linker", "query", "cough", "--index", mounted, status=1).stderr
    finally:
        subprocess.run(["umount", mounted], check=True)
    assert "is read-only" in said and "copy the folder to a local disk" in said


@pytest.fixture
def spark(location, tmp_path, monkeypatch):
    """Two executors, each a process of its own. They take the index's key from the environment."""
    if not shutil.which("java"):
        pytest.skip("no java on PATH")
    import pyspark
    from pyspark.sql import SparkSession

    home = Path(pyspark.__file__).parent
    variables = {
        "SPARK_HOME": home,
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_SCALA_VERSION": "2.13",
    }
    for name, value in (
        variables | dict.fromkeys(("SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME"), "127.0.0.1")
    ).items():
        monkeypatch.setenv(name, str(value))
    settings = {
        **dict.fromkeys(("spark.driver.host", "spark.driver.bindAddress"), "127.0.0.1"),
        "spark.ui.enabled": "false",
        "spark.local.dir": str(tmp_path),
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
    }
    session = (
        SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    )
    yield session
    session.stop()
    # The next session must start in its own test's environment.
    gateway = pyspark.SparkContext._gateway
    gateway.shutdown()
    gateway.proc.stdin.close()
    gateway.proc.wait()
    pyspark.SparkContext._gateway = pyspark.SparkContext._jvm = None


def executors():
    children = psutil.Process().children(recursive=True)
    return [
        c
        for c in children
        if c.status() != psutil.STATUS_ZOMBIE
        and "CoarseGrainedExecutorBackend" in " ".join(c.cmdline())
    ]


def test_spark_gives_the_same_rows_through_an_update_and_a_killed_executor(
    location, spark, tmp_path
):
    load(location, SAMPLE)
    parquet.write_table(notes_table(1200, sentences=20), notes := tmp_path / "notes.parquet")
    keep, whole = ["patient", "day"], tmp_path / "whole.parquet"
    kept = [f"--keep={name}" for name in keep]
    run("linker", "annotate", notes, "-o", whole, "--index", location, *kept)
    wait_until(lambda: len(executors()) == 2)
    frame = spark.read.parquet(str(notes)).repartition(8)
    mentions = linker.spark.annotate(frame, "text", index=location, keep=keep)
    with ThreadPoolExecutor(1) as thread:
        coming, victim = thread.submit(mentions.toArrow), executors()[0]
        # Its Python process has the index open once it has taken this much CPU.
        wait_until(lambda: any(c.cpu_times().user > 4 for c in victim.children(recursive=True)))
        assert not coming.done()
        victim.kill()
        load(location, vocabulary(tmp_path / "v.tsv", sample_rows()[2:]))
        invoke("loader", "correct", "cough", "none", "--index", location)
        assert in_order(coming.result()) == parquet.read_table(whole).to_pylist()
    # Spark itself trips over a dot in a column's name, and Arrow over a time with no zone.
    seen = datetime(2026, 1, 2, 3, 4)
    rows = [(1, "тошнота", seen), (2, None, seen), (3, "no fever", None)]
    terms = spark.createDataFrame(rows, "id long, `a.b` string, seen timestamp")
    coded = sorted(linker.spark.link(terms, "a.b", index=location, min_confidence=0).collect())
    assert [row[:3] for row in coded] == rows
    assert [row.status for row in coded] == ["auto", "none", "review"]
    annotated = linker.spark.annotate(terms, "a.b", index=location, keep=["seen"]).collect()
    said = [(row.text, row.negated, row.seen) for row in sorted(annotated)]
    assert said == [("тошнота", False, seen), ("fever", True, None)]
