"""Several reviewers, decisions for one case, and the dictionary that they search."""

import subprocess

import pytest
from support import (
    ROOT,
    command,
    invoke,
    invoke_json,
    load,
    open_index,
    sheet_rows,
    with_headers,
    write_table,
)

from linker import Linker
from linker.terminology.tree import branch

MEDDRA = ROOT / "examples/meddra"
HEADER = ("text", "decision", "case")


@pytest.fixture
def index(location):
    load(location, MEDDRA / "1.0")
    return location


@pytest.fixture
def correct(index, tmp_path):
    def run(who, rows, *options, status=0):
        file = write_table(tmp_path / f"{who}.tsv", HEADER, rows)
        asked = "correct", "--from", file, "--who", who, "--index", index, *options
        return invoke("loader", *asked, status=status).stderr

    return run


def in_force(index):
    rows = invoke_json("loader", "corrections", "--index", index)
    return {row["text"]: (row["decision"], row["who"]) for row in rows}


def coded(index, folder, rows, *options):
    sheet, output = write_table(folder / "a.tsv", ["Case", "Term"], rows), folder / "coded.csv"
    invoke("linker", "link", sheet, "-o", output, "--index", index, *options)
    header, *rows = sheet_rows(output, "\t")
    return [(row[header.index("name")], row[header.index("status")]) for row in rows]


def test_nobody_is_overruled_unawares(index, correct):
    correct("first", [("odd turn", "Syncope", "")])
    rows = [("felt low", "Fatigue", ""), ("Odd turn", "none", "")]
    said = correct("second", rows, status=2)
    assert "first decided MDR:90000004" in said and "--overrule" in said
    assert in_force(index) == {"odd turn": ("MDR:90000004", "first")}
    correct("second", [("odd turn", "Syncope", "")])
    correct("first", [("odd turn", "Dizziness", "")])
    correct("second", rows, "--overrule")
    assert in_force(index)["Odd turn"] == ("none", "second")


def test_an_overruled_decision_is_not_offered_again(index, correct, tmp_path):
    queue = tmp_path / "queue.csv"
    queue.write_text("text,decision\nodd turn,Syncope\n")
    invoke("loader", "correct", "--from", queue, "--who", "first", "--index", index)
    correct("second", [("odd turn", "none", "")], "--overrule")
    coded(index, tmp_path, [("1", "odd turn")], "--review", queue)
    assert "odd turn" not in queue.read_text("utf-8")
    first = write_table(tmp_path / "first.tsv", HEADER, [("odd turn", "Syncope", "")])
    assert coded(index, tmp_path, [("1", "odd turn")], "--decisions", first) == [("", "none")]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([("мутит", "Nausea", ""), ("Мутит", "Vomiting", "")], "row 2"),
        ([("мутит", "Nausea", ""), ("bad skin", "Skin conditions", "")], "grouping"),
    ],
)
def test_a_file_with_one_bad_decision_applies_nothing(index, correct, rows, said):
    assert said in correct("first", rows, status=2) and in_force(index) == {}


@pytest.mark.slow
def test_of_simultaneous_decisions_one_is_current_and_the_others_are_told(index):
    racing = {
        name: subprocess.Popen(
            [command("loader"), "correct", "odd turn", name, "--who", name, "--index", index]
        )
        for name in ("Syncope", "Dizziness", "Fatigue", "Rash")
    }
    untold = [name for name, process in racing.items() if process.wait() == 0]
    assert untold == [in_force(index)["odd turn"][1]]


def test_a_decision_for_one_case_stays_in_its_file(index, correct, tmp_path):
    decisions = [("see narrative", "Rash", "A-1"), ("felt low", "Fatigue", "")]
    assert "--decisions" in correct("first", decisions)
    assert list(in_force(index)) == ["felt low"]
    rows = [("A-1", "See narrative"), ("A-2", "see narrative"), ("A-2", "felt low")]
    own, other, general = coded(index, tmp_path, rows, "--decisions", tmp_path / "first.tsv")
    assert (own, other[1], general) == (("Rash", "auto"), "review", ("Fatigue", "auto"))


def test_a_decision_without_its_term_is_refused(index, correct, tmp_path):
    assert "row 2" in correct("first", [("", "Rash", "")], status=2)
    sheet = write_table(tmp_path / "a.tsv", ["Term"], [["rash"]])
    asked = "link", sheet, "-o", tmp_path / "b.csv", "--decisions", tmp_path / "first.tsv"
    said = invoke("linker", *asked, "--index", index, status=2).stderr
    assert "first.tsv, row 2: the decision has no term" in said


def test_a_part_is_decided_by_itself_and_a_query_holds_a_term_back(index, tmp_path):
    decisions = [("odd turn", "Syncope", ""), ("Pyrexia", "query", "")]
    options = "--split", "--decisions", write_table(tmp_path / "d.tsv", HEADER, decisions)
    rows = coded(index, tmp_path, [("1", "Vomiting, odd turn"), ("2", "Pyrexia")], *options)
    assert rows == [("Vomiting", "auto"), ("Syncope", "auto"), ("Pyrexia", "review")]


def test_the_dictionary_has_every_name_and_every_path(location):
    columns = {"text": "Reported term", "cui": "LLT code"}
    load(location, MEDDRA / "1.0", MEDDRA / "last_year.csv", selection=with_headers(**columns))
    with Linker.open(location) as linker:
        whole = linker.search("head", by_concept=False, limit=100)
        pages = [
            linker.search("head", by_concept=False, offset=at, limit=2) for at in range(0, 12, 2)
        ]
    assert [match for page in pages for match in page.matches] == whole.matches
    names = {match.name: match for match in whole.matches}
    assert whole.total == len(names) > 2 and names["Headache"].level == "PT"
    assert not names["my head was pounding"].official and names["Headache"].official
    with open_index(location) as opened:
        top, syncope = (
            opened.read(lambda r, id=id: branch(r, id)) for id in (None, "MDR:90000004")
        )
    assert {match.level for match in top.children} == {"SOC"}
    primary, secondary = ([step.name for step in path] for path in syncope.paths)
    assert (primary[0], secondary[0]) == (
        "Heart and vessel conditions",
        "Nerve and brain conditions",
    )
    assert {"Syncope", "Fainting"} <= {term.name for term in syncope.terms}
