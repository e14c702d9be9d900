"""A row for each mention, from a table of notes: in one process, in several, and in shards."""

import csv
import errno
import gzip
import os
import pickle
import shutil
from datetime import date, datetime
from itertools import count
from pathlib import Path

import pandas
import pyarrow
import pytest
import sqlalchemy
from invented import athena, saved, tab_separated
from omop_cdm.regular.cdm54 import NoteNlp
from pyarrow import parquet
from support import (
    SAMPLE,
    in_order,
    invoke,
    load,
    notes_table,
    sample_rows,
    sheet_rows,
    vocabulary,
    write_table,
)

from linker import Annotator, InputError, Linker
from linker.batch import runner

KEEP = "--keep=patient", "--keep=day"
COLUMNS = (
    "document_id start end text type cui name confidence abstained negated uncertain hypothetical "
    "historical other_person present section release drug_status dosing cues nested "
    "value_cui patient day"
)


@pytest.fixture
def notes(tmp_path):
    """Trailing spaces make these few notes fill several batches, at little cost."""
    table = notes_table(60)
    texts = [text.ljust(10_000) for text in table["text"].to_pylist()]
    padded = table.drop_columns("text").append_column("text", [texts])
    parquet.write_table(padded, tmp_path / "notes.parquet")
    return tmp_path / "notes.parquet"


def annotated(index, source, *options, status=0):
    output = source.with_name("mentions.parquet")
    done = invoke(
        "linker", "annotate", source, "-o", output, "--index", index, *options, status=status
    )
    return done.stderr if status else parquet.read_table(output)


def test_every_way_gives_the_same_rows(sample_index, notes):
    one = annotated(sample_index, notes, *KEEP)
    assert (
        one.column_names == COLUMNS.split() and one.to_pylist() == in_order(one) and len(one) > 200
    )
    texts = notes_table(60)["text"].to_pylist()
    for row in one.to_pylist():
        assert row["text"] == texts[number := int(row["document_id"])][row["start"] : row["end"]]
        assert (row["patient"], row["day"]) == (number // 3, date(2026, 1, 1 + number % 28))
    assert annotated(sample_index, notes, *KEEP, "--resume") == one
    assert {path.name for path in notes.parent.iterdir()} == {"notes.parquet", "mentions.parquet"}
    shards = [annotated(sample_index, notes, *KEEP, f"--shard={n}/2") for n in (1, 2)]
    assert min(map(len, shards)) > 80 and in_order(pyarrow.concat_tables(shards)) == one.to_pylist()
    with Linker.open(sample_index) as linker:
        assert linker.annotate_frame(notes_table(60), "text", keep=["patient", "day"]) == one
        frame = linker.annotate_frame(notes_table(60).to_pandas(), "text", keep=["patient", "day"])
        pandas.testing.assert_frame_equal(frame, one.to_pandas())
        assert (
            linker.annotate_frame(notes_table(0).cast(notes_table(1).schema), "text").num_rows == 0
        )
        labelled = pandas.DataFrame({"type": [None, "cough"]}, index=["a", "b"])
        assert linker.annotate_frame(labelled, "type", keep="type")[
            ["document_id", "input_type"]
        ].values.tolist() == [["b", "cough"]]


@pytest.mark.slow
def test_two_workers_give_the_rows_of_one(sample_index, notes):
    one = annotated(sample_index, notes, *KEEP)
    assert annotated(sample_index, notes, *KEEP, "--workers=2", "--resume") == one


def test_an_annotator_keeps_to_its_release_and_corrections(location, tmp_path):
    load(location, SAMPLE, release="first")
    invoke("loader", "correct", "кашель", "C0015967", "--index", location)
    packed = pickle.dumps(Annotator.of("text", index=location))
    assert os.environ.get("QDRANT_API_KEY", "no key").encode() not in packed
    invoke("loader", "correct", "астма", "C0015967", "--index", location)
    load(
        location, vocabulary(tmp_path / "v.tsv", [row for row in sample_rows() if row[3] != "зуд"])
    )
    [mentions] = pickle.loads(packed)(
        [pyarrow.record_batch({"text": [None, "Кашель, астма, зуд."]})]
    )
    rows = mentions.to_pylist()
    assert [(r["document_id"], r["text"], r["cui"], r["release"]) for r in rows] == [
        ("1", "Кашель", "C0015967", "first"), ("1", "зуд", "C0033774", "first")
    ]  # fmt: skip
    with pytest.raises(InputError, match="min_confidence"):
        Annotator.of("text", index=location, min_confidence=3)


def test_an_output_with_no_mention_still_has_its_columns(sample_index, tmp_path):
    (notes := tmp_path / "notes.csv").write_text("id,text\n1,All is well.\n")
    for name in ("m.csv", "m.parquet"):
        invoke(
            "linker", "annotate", notes, "--keep=id", "-o", tmp_path / name, "--index", sample_index
        )
    [header], table = sheet_rows(tmp_path / "m.csv"), parquet.read_table(tmp_path / "m.parquet")
    assert (table.num_rows, table.column_names, header[-1]) == (0, header, "id")


def test_a_folder_of_tables_goes_on_past_what_cannot_be_read(sample_index, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    parquet.write_table(
        pyarrow.table({"id": ["a", "b"], "text": ["cough", None]}), folder / "0.parquet"
    )
    (folder / "1.parquet").write_bytes(b"PAR1 and nothing else")
    blanks = "".join(f"{n},\n" for n in range(30))
    (folder / "2.csv.gz").write_bytes(gzip.compress(f"id,text\n{blanks}=c,fever\n".encode()))
    (folder / "_SUCCESS").touch()
    said = invoke(
        "linker",
        "annotate",
        folder,
        "-o",
        output := tmp_path / "m.csv",
        "--index",
        sample_index,
        status=3,
    ).stderr
    assert [row[:4] for row in sheet_rows(output)[1:]] == [
        ["a", "0", "5", "cough"],
        ["'=c", "0", "5", "fever"],
    ]
    assert (
        "0.parquet, row 2: there is no text" in said and "1.parquet: truncated or damaged" in said
    )
    assert len((tmp_path / "m.csv.skipped.tsv").read_text().splitlines()) == 1 + 32


def test_wrong_options_are_refused(sample_index, notes):
    for option, message in (
        ("--keep=ward", "'ward'"),
        ("--shard=0/2", "from 1"),
        ("--column=note", "'note'"),
    ):
        assert message in annotated(sample_index, notes, option, status=2)
    (folder := notes.with_name("folder")).mkdir()
    for name in "ab":
        shutil.copy(notes, folder / f"{name}.parquet")
    assert "'note'" in annotated(sample_index, folder, "--column=note", status=2)


def test_a_stopped_run_goes_on_unless_something_differs(tmp_path, notes, monkeypatch):
    load(index := tmp_path / "index", SAMPLE, release="first")
    whole, syncs = annotated(index, notes), count(1)

    def full_at_the_fourth_sync(_descriptor):
        if next(syncs) == 4:
            raise OSError(errno.ENOSPC, "No space left")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_at_the_fourth_sync)
        assert "No space left" in annotated(index, notes, "--resume", status=2)
    journal = tmp_path / ".mentions.parquet.resume"
    assert journal.stat().st_mode & 0o077 == 0
    journal.write_bytes(journal.read_bytes()[:-5])
    assert "the options changed" in annotated(index, notes, "--resume", "--longest", status=2)
    assert "the input changed" in annotated(
        index, Path(shutil.copy(notes, tmp_path / "other.parquet")), "--resume", status=2
    )
    invoke("loader", "correct", "cough", "none", "--index", index)
    load(index, vocabulary(tmp_path / "v.tsv", sample_rows()[1:]))
    assert "--release first" in annotated(index, notes, "--resume", status=2)
    output = notes.with_name("mentions.parquet")
    options = "-o", output, "--index", index, "--resume", "--release=first"
    assert "going on after 20 of 60" in invoke("linker", "annotate", notes, *options).stderr
    assert parquet.read_table(output) == whole and not journal.exists()


def test_note_nlp_loads_into_the_table_of_the_cdm(sample_index, tmp_path):
    load(index := tmp_path / "index", saved(tmp_path / "athena", tab_separated(athena())))
    rows = [
        ("7", "History of glass fever. " + "Long " * 99),
        ("8", "No sand cough."),
        ("9", "=glass fever?"),
    ]
    source = write_table(tmp_path / "NOTE.tsv", ("note_id", "note_text"), rows)
    command = (
        "linker",
        "annotate",
        source,
        "-o",
        (output := tmp_path / "nlp.csv"),
        "--format=note-nlp",
        "--index",
    )
    assert "Athena" in invoke(*command, sample_index, status=2).stderr
    invoke(*command, index)
    with output.open(encoding="utf-8", newline="") as file:
        written = list(csv.DictReader(file))
    table = NoteNlp.__table__
    assert list(written[0]) == [column.name for column in table.columns]
    read = {int: int, str: str, date: date.fromisoformat, datetime: datetime.fromisoformat}
    typed = [
        {c.name: read[c.type.python_type](row[c.name]) for c in table.columns} for row in written
    ]
    limits = {c.name: c.type.length for c in table.columns if getattr(c.type, "length", None)}
    assert all(len(row[name]) <= limit for row in written for name, limit in limits.items())
    schemas = {other.schema: None for other in table.metadata.tables.values()}
    with (
        sqlalchemy.create_engine("sqlite://")
        .execution_options(schema_translate_map=schemas)
        .begin() as database
    ):
        table.create(database)
        database.execute(table.insert(), typed)
        loaded = database.execute(sqlalchemy.select(table)).all()
    assert [(r.note_id, r.note_nlp_concept_id, r.term_exists, r.term_temporal) for r in loaded] == [
        (7, 2, "Y", "historical"), (8, 3, "N", ""), (9, 2, "N", "")
    ]  # fmt: skip
    write_table(source, ("id", "NOTE_ID", "note_text"), [("1", "77", "glass fever")])
    invoke(*command, index)
    assert sheet_rows(output)[1][1] == "77"

    write_table(source, ("note_id", "note_text"), [*[("1", "fever")] * 200, ("", "glass fever")])
    assert "whole number" in invoke(*command, index, status=2).stderr


@pytest.mark.slow
def test_workers_that_borrow_the_parents_model_give_the_same_rows(sample_index, notes, monkeypatch):
    """So they work on a GPU, where each cannot have the weights for itself."""
    alone = annotated(sample_index, notes, "--workers", 1).drop_columns("confidence")
    monkeypatch.setattr(runner.Runner, "_weights_are_shared", lambda _: False)
    assert annotated(sample_index, notes, "--workers", 2).drop_columns("confidence") == alone
