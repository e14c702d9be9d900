"""No decision is lost: in the review file, in the log of corrections, or on the way between."""

import csv
import json
import shutil

import pytest
from invented import FEVERS, coded_release, saved
from reuse import copy_index
from servers import wait_until
from support import SAMPLE, invoke, load, opened, sheet_rows, top, write_table

from linker import Linker, LinkerError

COUGH, NAUSEA, HEADACHE = "C0010200", "C0027497", "C0018681"


@pytest.fixture
def index(sample_index, tmp_path):
    return copy_index(sample_index, tmp_path / "index")


def loader(index, *arguments, status=0):
    return invoke("loader", *arguments, "--index", index, status=status)


def listed(index, *options):
    return json.loads(loader(index, "corrections", "--json", *options).stdout)


def save(path, rows, delimiter=","):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def test_a_new_queue_keeps_the_work_in_the_old_one(index, tmp_path):
    cases, queue = tmp_path / "cases.csv", tmp_path / "queue.csv"

    def link(*terms, status=0):
        save(cases, [["id", "term"], *enumerate(terms)], ";")
        options = "-o", tmp_path / "coded.csv", "--review", queue, "--index", index
        invoke("linker", "link", cases, *options, status=status)
        return status or {r[0]: r for r in sheet_rows(queue, ";")}

    rows = link("feels queasy", "lost her glasses", "sore noggin")
    chosen = rows["feels queasy"][5].partition(" | ")[0]
    rows["text"].append("second opinion")
    rows["feels queasy"][3], rows["lost her glasses"][3] = "2", "none"
    rows["sore noggin"] += ["ask the site"]
    save(queue, rows.values(), ";")
    rows = link("Feels queasy", "sore noggin", "odd tummy")
    assert {text: (row[3], row[-1]) for text, row in rows.items()} == {
        "text": ("decision", "second opinion"),
        "Feels queasy": (chosen, ""),
        "sore noggin": ("", "ask the site"),
        "odd tummy": ("", ""),
        "lost her glasses": ("none", ""),
    }
    loader(index, "correct", "--from", queue)
    assert set(link("Feels queasy", "sore noggin")) == {"text", "sore noggin"}
    queue.write_text("term;verdict\nqueasy;1\n")
    link("sore noggin", status=2)
    assert "queasy;1" in queue.read_text()


def test_a_changed_digit_is_refused(location):
    load(location, SAMPLE)
    loader(location, "correct", "iron", COUGH)
    with opened(location) as store:
        [(name, record)] = store.records("corrections").items()
        assert (record["version"], record["sequence"]) == (1, 1)
        record["entries"][0]["cui"] = NAUSEA
        store.write(f"corrections/{name}", record)
    with pytest.raises(LinkerError, match=f"{name}.*damaged"):
        top(location, "iron")
    assert name in loader(location, "verify", status=1).stderr


@pytest.mark.parametrize("lost", range(3))
def test_a_missing_record_is_noticed_until_it_is_given_up(index, lost):
    for text in ("iron", "heart", "liver"):
        loader(index, "correct", text, COUGH)
    sorted((index / "records/corrections").iterdir())[lost].unlink()
    assert f"00000000{lost + 1};" in loader(index, "verify", status=1).stderr
    assert "lack records" in loader(index, "correct", "lung", COUGH, status=1).stderr
    query = "query", "iron", "--index", index
    assert "--accept-loss" in invoke("linker", *query, status=1).stderr
    invoke("linker", *query, "--no-corrections")
    loader(index, "corrections", status=3)
    loader(index, "corrections", "--accept-loss")
    loader(index, "verify")
    invoke("linker", *query)
    assert len(listed(index)) == 2


def test_stray_files_are_passed_over_and_earlier_records_are_read(index):
    loader(index, "correct", "iron", COUGH)
    [record] = (index / "records/corrections").iterdir()
    record.write_text(
        json.dumps({"version": 1, "entries": json.loads(record.read_text())["entries"]})
    )
    for ending in (" copy", " (1)", "-Copy"):
        shutil.copy(record, record.with_stem(record.stem + ending))
    for kind in ("corrections", "release", "collection"):
        (index / "records" / kind / f"._{record.name}").write_bytes(b"\0\5\26\7")
    loader(index, "correct", "iron", NAUSEA)
    loader(index, "verify")
    assert [row["cui"] for row in listed(index, "--history")] == [COUGH, NAUSEA]


def test_an_export_keeps_who_decided_and_when(index, tmp_path):
    signed = "anna", "2025-03-04T05:06:07+00:00"
    rows = [
        ("iron", "", COUGH, *signed),
        ("iron", "CHEM", NAUSEA, *signed),
        ("x", "", "none", *signed),
    ]
    header = "text", "type", "decision", "who", "when"
    loader(index, "correct", "--from", write_table(tmp_path / "d.tsv", header, rows))
    before, export = listed(index), tmp_path / "export.csv"
    assert [(row["who"], row["when"]) for row in before] == [signed] * 3
    loader(index, "corrections", "-o", export)
    assert "3 already" in loader(index, "correct", "--from", export, "--who", "boris").stdout
    assert listed(index, "--history") == before
    rows = sheet_rows(export)
    rows[1][2] = HEADACHE
    loader(index, "correct", "--from", save(export, rows), "--who", "boris", "--overrule")
    assert {row["cui"]: row["who"] for row in listed(index)} == {
        HEADACHE: "boris", NAUSEA: "anna", "CUILESS": "anna"
    }  # fmt: skip


def test_an_export_with_merged_and_lost_concepts_changes_nothing(tmp_path):
    load(index := tmp_path / "i", saved(tmp_path / "A", coded_release()))
    rows = [(f"term {n}", cui) for n, cui in enumerate(FEVERS[1:3])]
    loader(index, "correct", "--from", write_table(tmp_path / "d.tsv", ("text", "decision"), rows))
    load(index, saved(tmp_path / "B", coded_release(later=True)))
    assert [row["state"] for row in listed(index)] == ["merged", "gone"]
    loader(index, "corrections", "-o", tmp_path / "export.xlsx")
    assert "2 already" in loader(index, "correct", "--from", tmp_path / "export.xlsx").stdout


def test_rows_that_disagree_apply_nothing(index, tmp_path):
    rows = [("боль в ухе", COUGH), ("iron", COUGH), ("Боли в ухе", NAUSEA)]
    review = write_table(tmp_path / "d.tsv", ("text", "decision"), rows)
    said = loader(index, "correct", "--from", review, status=2).stderr
    assert "d.tsv, row 2 gives" in said and "in row 4" in said
    assert listed(index) == []


def test_damaged_keys_of_corrections_are_made_again(index, tmp_path):
    rows = [(f"кашель номер {n}", NAUSEA) for n in range(60)]
    loader(index, "correct", "--from", write_table(tmp_path / "d.tsv", ("text", "decision"), rows))
    with Linker.open(index) as linker:
        assert linker.link("кашля номер 59").candidates[0].cui == NAUSEA
        loader(index, "correct", "iron", COUGH)
        wait_until(lambda: linker.link("iron").corrected, seconds=10)
    [keys] = (index / "records/correction_keys").iterdir()
    whole = keys.read_text()
    keys.write_text(whole.replace("AAA", "AAB"))
    assert top(index, "кашля номер 7").cui == NAUSEA
    loader(index, "correct", "iron", COUGH)
    assert keys.read_text() == whole


def test_recheck_compares_the_latest_coding_of_the_same_column(index, tmp_path):
    def linker(command, source, column, *more):
        return invoke("linker", command, source, "--column", column, *more, "--index", index)

    source = save(tmp_path / "0.csv", [["drug", "event"], ["aspirin", "cough"], ["iron", "nausea"]])
    for step, column in enumerate(("event", "drug", "event"), 1):
        linker("link", source, column, "-o", source := tmp_path / f"{step}.csv")
        if step == 2:
            loader(index, "correct", "cough", HEADACHE)
    assert [linker("recheck", source, column).stdout for column in ("drug", "event")] == ["", ""]
    [row] = linker("recheck", tmp_path / "2.csv", "event", "--json").stdout.splitlines()
    assert (json.loads(row)["cui"], json.loads(row)["new_cui"]) == (COUGH, HEADACHE)


def test_recheck_reports_a_code_only_if_it_no_longer_holds(tmp_path):
    def release(*codes):
        rows = [("C9000001", "glass fever", "DISO", code) for code in codes]
        load(
            tmp_path / "i", write_table(tmp_path / "own.tsv", ("CUI", "name", "type", "code"), rows)
        )

    options = "--codes", "OWN", "--index", tmp_path / "i"
    release("B2")
    source = save(tmp_path / "in.csv", [["term", "OWN"], ["glass fever", "mine"]])
    invoke("linker", "link", source, "-o", coded := tmp_path / "coded.csv", *options)
    release("A1", "B2")
    assert invoke("linker", "recheck", coded, *options).stdout == ""
    release("A1")
    assert "other code" in invoke("linker", "recheck", coded, *options).stdout
