import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from servers import free_port
from support import (
    MENTION_HEADER,
    SAMPLE,
    annotations,
    command,
    invoke,
    invoke_json,
    run,
    write_table,
)

RESULT_FIELDS = {
    *("review_reason", "values", "drug_status", "dosing", "cues", "nested"),
    "decided_by",
    "decided_at",
    *("uncertain", "hypothetical", "historical", "other_person", "present", "section", "rewrite"),
    "text",
    "type",
    "lang",
    "norm",
    "release",
    "entropy",
    "confidence",
    "abstained",
    "candidates",
    "gloss",
    "corrected",
    "parts",
    "spans",
    "negated",
}
MENTIONS = [
    ("1_ru", "кашля", "DISO", "C0010200"),
    ("1_ru", "ИМ", "DISO", "C0027051"),
    ("2_en", "heart", "ANATOMY", "C0000001"),
    ("2_en", "heart attack", "DISO", "C0018801"),
    ("=2+2", "iron", "CHEM", "CUILESS"),
]


@pytest.fixture
def mentions(tmp_path):
    (tmp_path / "1_ru.txt").write_bytes("Острый случай: инфаркт миокарда (ИМ).".encode("cp1251"))
    return annotations(tmp_path / "mentions.tsv", MENTIONS)


def test_the_installed_loader_reports_what_it_skipped(tmp_path):
    labels = annotations(tmp_path / "labels.tsv", [*MENTIONS, ("3", "calcium", "CHEM", "Calcium")])
    done = run(
        "loader", "ingest", labels, "--encoder", "mini", "--json", LINKER_INDEX=str(tmp_path / "i")
    )
    report = json.loads(done.stdout)
    counts = [report[key] for key in ("names", "added", "removed", "embedded", "reused", "skipped")]
    assert counts == [4, 4, 0, 4, 0, 2]
    assert re.search("encoding on (cpu|mps|cuda:0) in float", done.stderr)
    assert "labels.tsv, row 7: malformed CUI 'Calcium'" in done.stderr
    for name in ("status", "releases"):
        assert report["release"] in invoke("loader", name, "--index", tmp_path / "i").stdout


def test_the_installed_linker_reads_standard_input(sample_index):
    done = run(
        "linker", "query", "--json", "--top-k", 2, "--index", sample_index, stdin="кашля\r\n\nflu\n"
    )
    first, second = map(json.loads, done.stdout.splitlines())
    assert set(first) == RESULT_FIELDS
    assert set(first["candidates"][1]) >= {"cui", "name", "lang", "type", "score", "match"}
    assert (first["lang"], second["candidates"][0]["cui"]) == ("RUS", "C0021400")
    assert invoke("linker", "query", "--index", sample_index).stdout == ""
    assert "C0010200  exact" in invoke("linker", "query", "кашля", "--index", sample_index).stdout


def test_link_writes_a_submission_or_json_lines(sample_index, mentions, tmp_path):
    for name in ("out.tsv", "out.jsonl"):
        options = ("--texts", tmp_path, "--top-k", 40, "--index", sample_index)
        invoke("linker", "link", mentions, "-o", tmp_path / name, *options)
    header, *rows = [line.split("\t") for line in (tmp_path / "out.tsv").read_text().splitlines()]
    assert header == ["document_id", "spans", "rank", "prediction"]
    assert len(rows) == 200
    assert rows[40] == ["1_ru", "100-102", "1", "C0027051"]
    assert rows[-1][0] == "'=2+2"
    assert rows[-1][3] == rows[-2][3]  # there are under 40 chemicals
    line = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-1])
    assert (set(line) - RESULT_FIELDS, line["document_id"]) == ({"document_id"}, "=2+2")

    empty = write_table(tmp_path / "empty.tsv", MENTION_HEADER, [])
    invoke("linker", "link", empty, "-o", tmp_path / "out.jsonl", "--index", sample_index)
    assert (tmp_path / "out.jsonl").read_text() == ""
    refused = invoke("linker", "evaluate", empty, "--index", sample_index, status=2)
    assert "empty.tsv: no row has a concept" in refused.stderr


def test_evaluate_scores_as_the_task_does(sample_index, mentions, tmp_path):
    arguments = ("evaluate", mentions, "--texts", tmp_path, "--index", sample_index)
    summary = invoke_json("linker", *arguments)
    assert [summary[k] for k in ("mentions", "cuiless", "acc@1", "acc@5", "coverage")] == [
        4,
        1,
        0.5,
        0.75,
        0.75,
    ]
    assert 0.55 <= summary["mrr"] <= 0.625
    assert (summary["by_lang"]["RUS"]["acc@1"], summary["by_type"]["ANATOMY"]["acc@5"]) == (1, 0)
    assert "gold in index" in invoke("linker", *arguments).stdout


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("loader ingest {tmp}/absent.tsv --index {tmp}/new", 2, "absent.tsv: no such file"),
        ("loader ingest {sample} --index {sample}", 2, "is a file"),
        ("loader ingest {sample} --release ../x --index {index}", 2, "cannot name a release"),
        ("loader ingest {sample} --trust other=0 --index {index}", 2, "not an annotation source"),
        ("loader rollback --index {tmp}/new", 2, "no index"),
        ("linker query flu --index {tmp}/new", 2, "no index"),
        ("linker query flu --type DRUG --index {index}", 2, "unknown type"),
        ("linker concept C1234567 --index {index}", 2, "has no concept"),
        (
            "linker link {tmp}/bad.tsv -o {tmp}/kept.tsv --index {index}",
            2,
            "bad.tsv, row 2: unknown",
        ),
        (
            "linker link {tmp}/mentions.tsv -o {tmp}/mentions.tsv --index {index}",
            2,
            "also the input",
        ),
        ("linker link {tmp}/mentions.tsv -o {tmp}/no/out.tsv --index {index}", 2, "cannot write"),
        ("linker evaluate {tmp}/mentions.tsv --report . --index {index}", 2, "Is a directory"),
        (
            "linker evaluate {tmp}/bad.tsv --texts {tmp} --report {tmp}/1_ru.txt --index {index}",
            2,
            "also the input",
        ),
        (
            "linker link {tmp}/mentions.tsv -o {index}/records/x.tsv --index {index}",
            2,
            "inside the index",
        ),
        ("linker query flu --index http://127.0.0.1:{port}", 1, "cannot reach"),
        ("loader status --index grpc://127.0.0.1:{port}", 1, "cannot reach"),
        ("linker query flu --index http://me:secret@127.0.0.1:{port}", 2, "no password"),
    ],
)
def test_bad_input_gets_one_line(sample_index, mentions, tmp_path, line, status, cause):
    annotations(tmp_path / "bad.tsv", [("1", "flu", "DRUG", "")])
    (tmp_path / "kept.tsv").write_text("kept")
    places = {"tmp": tmp_path, "index": sample_index, "sample": SAMPLE, "port": free_port()}
    done = invoke(*(word.format(**places) for word in line.split()), status=status)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert cause in done.stderr and "secret" not in done.stderr
    assert (tmp_path / "kept.tsv").read_text() == "kept"
    assert not (tmp_path / "new").exists()


def test_control_characters_from_files_do_not_reach_the_terminal(sample_index, tmp_path):
    escape = "\x1b]0;title\x07\x9b2J"
    gold = annotations(tmp_path / f"{escape}.tsv", [(escape, "cough", "DISO", "C0010200")])
    runs = [
        invoke("linker", "evaluate", gold, "--texts", tmp_path, "--index", sample_index),
        invoke("linker", "concept", escape, "--index", sample_index, status=2),
        invoke("linker", "link", tmp_path / escape, "-o", tmp_path / "o.tsv", status=2),
        invoke("linker", "query", "cough\x9b", "--json", "--index", sample_index),
        invoke("loader", "ingest", gold, "--dry-run", "--index", tmp_path / "new"),
    ]
    assert "title" in runs[0].stderr and json.loads(runs[3].stdout)["text"] == "cough\x9b"
    assert not any(re.search("[\x07\x1b\x9b]", done.stdout + done.stderr) for done in runs)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")
@pytest.mark.parametrize(
    "arguments",
    [
        "loader --help",
        pytest.param("linker query cough", marks=pytest.mark.slow),
        pytest.param("loader status", marks=pytest.mark.slow),
    ],
)
def test_standard_output_on_a_full_disk(sample_index, arguments):
    name, *rest = arguments.split()
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [command(name), *rest, "--index", sample_index][: 2 if "--help" in rest else None],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": ""},
        )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "standard output: No space left" in done.stderr
