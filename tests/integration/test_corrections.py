"""Reviewing doubtful terms, and corrections that stick."""

import gc
import json
import shutil
import subprocess

import openpyxl
import pytest
from invented import FEVERS, coded_release, saved
from reuse import copy_index
from servers import wait_until
from support import (
    ROOT,
    SAMPLE,
    edit,
    invoke,
    invoke_json,
    load,
    opened,
    sample_rows,
    sheet_rows,
    top,
    vocabulary,
    write_table,
)

from linker import Linker, LinkerError
from linker.corrections.matching import Corrections

NAUSEA, COUGH = "C0027497", "C0010200"


def correct(index, *arguments, status=0):
    return invoke("loader", "correct", *arguments, "--index", index, status=status)


def listed(index, *arguments):
    return json.loads(
        invoke("loader", "corrections", *arguments, "--index", index, "--json").stdout
    )


def test_a_correction_wins_in_any_spelling_while_a_loader_works(location):
    load(location, SAMPLE, release="first")
    with Linker.open(location) as linker, opened(location) as store, store.lock():
        assert linker.link("головные боли").candidates[0].match == "exact"
        correct(location, "головная боль", NAUSEA, "--note", "why")
        wait_until(lambda: linker.link("головные боли").corrected, seconds=10)
        result = linker.link("Боли, головные", "DISO", min_confidence=1, max_entropy=0)
        assert (result.candidates[0].cui, result.candidates[0].match) == (NAUSEA, "correction")
        assert (result.abstained, len({c.cui for c in result.candidates})) == (False, 5)
        assert linker.link("головные боли", release="first").corrected
        assert not linker.link("головные боли", corrections=False).corrected
        correct(location, "головной боли", "--none", "--who", "reviewer", "--overrule")
        wait_until(lambda: linker.link("головные боли").candidates == (), seconds=10)
        [entry] = listed(location)
        assert (entry["who"], entry["replaced"], entry["when"][:2]) == ("reviewer", NAUSEA, "20")
        correct(location, "головную боль", "--undo", "--who", "reviewer")
        wait_until(lambda: linker.link("головные боли").candidates, seconds=10)
        assert linker.link("головные боли").candidates[0].match == "exact"
    assert [row["note"] for row in listed(location, "--history")] == ["why", "", ""]
    assert "no such correction" in correct(location, "cough", "--undo", status=2).stderr


def test_types_modes_and_evaluation(sample_index, tmp_path):
    index = copy_index(sample_index, tmp_path / "index")
    correct(index, "iron", COUGH, "--type", "CHEM")
    assert [top(index, "iron", t).cui == COUGH for t in ("CHEM", None, "DISO")] == [
        True,
        True,
        False,
    ]
    with Linker.open(index, mode="paper") as linker:
        assert not linker.link("iron").corrected
    gold = write_table(tmp_path / "gold.tsv", ("text", "CUI"), [("iron", COUGH)])
    evaluate = "linker", "evaluate", gold, "--index", index, "--json"
    options = (), ("--corrections",), ("--corrections", "--mode=paper")
    scores = [json.loads(invoke(*evaluate, *more).stdout) for more in options]
    assert [score["acc@1"] for score in scores] == [0, 1, 0]


def test_corrections_outlive_releases_and_follow_merges(location, tmp_path):
    load(location, saved(tmp_path / "A", coded_release()), release="a")
    for text, concept in (
        ("hot head", FEVERS[1]),
        ("cold feet", FEVERS[2]),
        ("ague", "MDR:19000001"),
    ):
        correct(location, text, concept)
    source = write_table(tmp_path / "in.tsv", ["text"], [[f"fever of kind {n}"] for n in range(5)])
    invoke("linker", "link", source, "-o", tmp_path / "coded.xlsx", "--index", location)
    report = load(location, saved(tmp_path / "B", coded_release(later=True)), preprocess="lower")
    assert report.unapplied_corrections == ["cold feet"]
    assert [row["state"] for row in listed(location)] == ["merged", "gone", "current"]
    assert (top(location, "hot heads").cui, top(location, "cold feet").match) == (
        FEVERS[0],
        "search",
    )
    invoke(
        "linker", "recheck", tmp_path / "coded.xlsx", "-o", tmp_path / "c.csv", "--index", location
    )
    assert [(row[0], row[2], row[4]) for row in sheet_rows(tmp_path / "c.csv")[1:]] == [
        ("3", "merged", FEVERS[0]), ("4", "removed", ""), ("5", "other answer", "")
    ]  # fmt: skip
    edit(location, "rollback", "a")
    edit(location, "prune", 0, False)
    assert [top(location, text).cui for text in ("cold feet", "ague")] == [FEVERS[2], "C9000001"]


def test_one_wrong_row_stops_them_all(tmp_path):
    load(index := tmp_path / "index", saved(tmp_path / "A", coded_release()))
    wrong = [
        ("b", "2"),
        ("c", "C0000001"),
        ("d", "MDR:1"),
        ("e", "maybe"),
        ("", "none"),
        ("f", "0"),
    ]
    rows = [(text, decision, "C9000002 | Glass cough") for text, decision in [("a", "1"), *wrong]]
    review = write_table(tmp_path / "queue.tsv", ("text", "decision", "candidate_1"), rows)
    said = correct(index, "--from", review, status=2).stderr
    assert [f"queue.tsv, row {n}:" in said for n in range(2, 9)] == [False] + [True] * 6
    assert listed(index) == []


def test_a_code_of_two_concepts_is_refused(tmp_path):
    header, rows = ("CUI", "name", "type", "code"), [(c, c, "DISO", "1") for c in FEVERS[:2]]
    load(tmp_path / "i", write_table(tmp_path / "own.tsv", header, rows))
    assert "several concepts" in correct(tmp_path / "i", "x", "OWN:1", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
def test_the_loop_with_a_queue_that_libreoffice_saved(sample_index, tmp_path, suffix):
    if not shutil.which("soffice"):
        pytest.skip("no LibreOffice on PATH")
    index, queue = copy_index(sample_index, tmp_path / "index"), tmp_path / "queue.xlsx"
    link = (
        "linker",
        "link",
        ROOT / "examples/cases.csv",
        "-o",
        tmp_path / "coded.csv",
        "--index",
        index,
    )
    invoke(*link, "--review", queue)
    book = openpyxl.load_workbook(queue)
    header, *rows = book.active.iter_rows()
    assert [cell.value for cell in header[:5]] == [
        "text",
        "type",
        "rows",
        "decision",
        "candidate_1",
    ]
    assert (rows[0][0].value.lower()[:5], rows[0][2].value) == ("мутит", 2)
    by_text = {row[0].value: row for row in rows}
    rows[0][3].value, by_text["lost her glasses"][3].value = NAUSEA, "None"
    by_text["тошнота и рвота"][3].value = 2
    book.save(queue)
    kind = {".xlsx": "xlsx", ".csv": "csv:Text - txt - csv (StarCalc):59,34,76"}[suffix]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = "soffice", profile, "--headless", "--convert-to", kind, "--outdir", tmp_path / "saved"
    subprocess.run([*convert, queue], check=True, capture_output=True)
    assert "applied 3" in correct(index, "--from", tmp_path / f"saved/queue{suffix}").stdout
    assert "3 already" in correct(index, "--from", queue).stdout
    invoke(*link)
    coded = {row[2]: (row[3], row[5], row[7]) for row in sheet_rows(tmp_path / "coded.csv")}
    assert coded["мутит"] == coded["Мутит"] == (NAUSEA, "correction", "auto")
    assert coded["lost her glasses"] == ("", "correction", "none")
    assert by_text["тошнота и рвота"][5].value.startswith(coded["тошнота и рвота"][0])


def test_an_export_is_a_review_file_gold_and_a_source(sample_index, tmp_path):
    first, second = (copy_index(sample_index, tmp_path / name) for name in "ab")
    rows = [(f"{name} lately", cui) for cui, lang, _, name in sample_rows() if lang == "ENG"]
    rows += [("=risk", "none")]
    correct(first, "--from", write_table(tmp_path / "d.tsv", ("text", "decision"), rows))
    correct(first, "Cough lately", NAUSEA)
    invoke("loader", "corrections", "-o", export := tmp_path / "corrections.csv", "--index", first)
    correct(second, "--from", export)
    decided = [{row["text"]: row["cui"] for row in listed(index)} for index in (first, second)]
    assert decided[0] == decided[1] and len(decided[0]) == len(rows)
    assert (decided[0]["=risk"], top(second, "cough lately").cui) == ("CUILESS", NAUSEA)
    assert invoke_json("loader", "fit", export, "--index", first)["mentions"] == len(decided[0])
    assert load(second, SAMPLE, export).sources[1].kind == "annotations"


def test_a_half_written_record_is_ignored_and_a_damaged_one_refused(sample_index, tmp_path):
    index = copy_index(sample_index, tmp_path / "index")
    correct(index, "iron", COUGH)
    [record] = (index / "records/corrections").iterdir()
    record.with_name("000000002-0.draft").write_bytes(record.read_bytes()[:40])
    correct(index, "heart", COUGH)
    assert [top(index, text).cui for text in ("iron", "heart")] == [COUGH] * 2
    for content, remedy in (("{", "restore it"), ('{"version": 2}', "newer program")):
        record.write_text(content)
        with pytest.raises(LinkerError, match=remedy):
            top(index, "iron")
    assert top(index, "iron", corrections=False).match == "exact"
    assert load(index, vocabulary(tmp_path / "v.tsv", sample_rows()[1:])).published


def test_no_earlier_state_of_the_corrections_stays_in_memory(sample_index, tmp_path):
    index = copy_index(sample_index, tmp_path / "index")
    with Linker.open(index) as linker:
        for text in ("мутит", "тошнит", "подташнивает"):
            correct(index, text, NAUSEA)
            wait_until(lambda text=text: linker.link(text).corrected, seconds=10)
        gc.collect()
        first = min((index / "records/corrections").iterdir()).stem
        alive = [o for o in gc.get_objects() if type(o) is Corrections and first in o.records]
    assert list(map(len, alive)) == [3]
