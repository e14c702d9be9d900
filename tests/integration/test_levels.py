"""A coder's report: levels, split rows and decisions, from MedDRA's files, UMLS or a table."""

import base64
import json
import re
from contextlib import nullcontext

import openpyxl
import pandas
import pyarrow
import pytest
from fastapi.testclient import TestClient
from invented import meddra_in_umls, saved
from openpyxl.worksheet.table import Table
from pyarrow import parquet
from reuse import copy_index
from support import ROOT, coded_rows, invoke, load, open_index, sheet_rows, write_table

from linker import InputError, Linker, Mention
from linker.linking.retrieval import branches
from linker.service.app import create_app
from loader.sources.records import Selection

MEDDRA = ROOT / "examples/meddra"
LEVELS = "--levels", "MDR"


@pytest.fixture(scope="module")
def meddra(tmp_path_factory):
    load(index := tmp_path_factory.mktemp("meddra") / "index", MEDDRA / "1.0", release="1.0")
    return index


@pytest.fixture
def meddra_copy(meddra, tmp_path):
    return copy_index(meddra, tmp_path / "index")


def cells(rows, *titles):
    return [tuple(row[title] for title in titles) for row in rows]


def test_each_term_gets_a_current_llt_and_its_primary_path(meddra, tmp_path):
    terms = "Head pain", "Цефалгия", "Головокружение", "Fainting", "Headaches", "Skin signs"
    rows, _ = coded_rows(meddra, tmp_path, terms, *LEVELS, "--codes=MDR", "--min-confidence=0")
    assert cells(rows, "MDR_LLT_name", "MDR", "MDR_SOC_name", "status") == [
        ("Head pain", "90000001", "Nerve and brain conditions", "auto"),
        ("Headache", "90000001", "Nerve and brain conditions", "auto"),
        ("Dizziness", "90000003", "Nerve and brain conditions", "auto"),
        ("Fainting", "90000004", "Heart and vessel conditions", "auto"),
        ("Headache", "90000001", "Nerve and brain conditions", "auto"),
        ("", "", "Skin conditions", "review"),
    ]
    rows, _ = coded_rows(meddra, tmp_path, terms[:1], *LEVELS, "--levels-lang=ru")
    assert cells(rows, "MDR_LLT_name", "MDR_PT_name") == [("Боль в голове", "Головная боль")]
    assert (
        coded_rows(meddra, tmp_path, terms[-1:], "--min-confidence=0")[0][0]["status"] == "review"
    )


def test_a_decision_keeps_its_llt_and_all_its_concepts(meddra_copy, tmp_path):
    decided = {"woozy": "90000103", "sick": "queasy; MDR:90000107", "rash and fever": "parts"}
    file = write_table(tmp_path / "q.tsv", ("text", "decision"), decided.items())
    invoke("loader", "correct", "--from", file, "--index", meddra_copy)
    rows, _ = coded_rows(meddra_copy, tmp_path, decided, *LEVELS, "--split")
    expected = ["Light-headedness", "Queasy", "Emesis", "Rash", "Fever"]
    assert cells(rows, "MDR_LLT_name", "status") == [(name, "auto") for name in expected]
    rows, _ = coded_rows(meddra_copy, tmp_path, decided)
    assert rows[1]["status"] == "review" and "--split" in rows[1]["review_reason"]
    assert re.findall("MDR:[0-9]+", rows[1]["parts"]) == [
        "MDR:90000007",
        "MDR:90000008",
    ]
    invoke("loader", "corrections", "-o", (export := tmp_path / "e.csv"), "--index", meddra_copy)
    for again in (file, export):
        said = invoke("loader", "correct", "--from", again, "--index", meddra_copy).stdout
        assert said.startswith("applied 0 decisions; 3 already")
    for wrong in ("parts", "Rash; Nonsense", "7"):
        invoke("loader", "correct", "woozy", wrong, "--index", meddra_copy, status=2)


def test_a_queue_accepts_the_parts_that_it_shows(meddra_copy, tmp_path):
    queue, terms = tmp_path / "queue.csv", ["nausea or vomiting"]
    rows, _ = coded_rows(meddra_copy, tmp_path, terms, "--split", "--review", queue)
    assert cells(rows, "name", "status") == [("Nausea", "review"), ("Vomiting", "review")]
    header, row, *_ = sheet_rows(queue)
    row[header.index("decision")] = "parts"
    write_table(
        queue, header, [[cell.replace("g: MDR:90000008", "g: MDR:90000107") for cell in row]]
    )
    invoke("loader", "correct", "--from", queue, "--index", meddra_copy)
    rows, _ = coded_rows(meddra_copy, tmp_path, terms, "--split", *LEVELS, "--review", queue)
    assert cells(rows, "MDR_LLT_name", "status") == [("Nausea", "auto"), ("Emesis", "auto")]
    assert len(sheet_rows(queue)) == 1


def test_split_rows_in_every_kind_of_table(meddra, tmp_path):
    cases = {"case": [1, 2, 3], "term": ["nausea/vomiting", "Rash", "rash, fever, nausea"]}
    expected = [("1", "Nausea"), ("1", "Vomiting"), ("2", "Rash")]
    expected += [("3", "Rash"), ("3", "Pyrexia"), ("3", "Nausea")]

    def link(source):
        output = source.with_stem("out")
        said = invoke("linker", "link", source, "--split", "-o", output, "--index", meddra).stderr
        assert [(row[0], row[3]) for row in sheet_rows(output)[1:7]] == expected
        return output, said

    parquet.write_table(pyarrow.table(cases), tmp_path / "in.parquet")
    link(tmp_path / "in.parquet")
    with Linker.open(meddra) as linker:
        for frame in (pandas.DataFrame(cases), pyarrow.table(cases)):
            coded = linker.link_frame(frame, "term", split=True, levels="MDR")
            assert [
                *zip(map(str, coded["case"]), map(str, coded["MDR_PT_name"]), strict=True)
            ] == expected
    book = openpyxl.Workbook()
    for row in (list(cases), *zip(*cases.values(), strict=True), [], ["Signed"]):
        book.active.append(row)
    book.active.add_table(Table(displayName="Cases", ref="A1:B4"))
    book.active.merge_cells("A6:B6")
    book.create_sheet("Other")
    book.save(tmp_path / "in.xlsx")
    written = openpyxl.load_workbook(link(tmp_path / "in.xlsx")[0])
    assert (written.active.tables["Cases"].ref, written.active["A9"].value) == ("A1:I7", "Signed")
    assert (str(written.active.merged_cells), written.sheetnames) == ("A9:B9", ["Sheet", "Other"])
    book["Other"]["A1"] = "=Sheet!A3"
    book.save(tmp_path / "in.xlsx")
    asked = "link", tmp_path / "in.xlsx", "--split", "-o", tmp_path / "out.xlsx", "--index", meddra
    assert "formulas" in invoke("linker", *asked, status=2).stderr


@pytest.mark.parametrize("most_scanned", [0, 1000])
def test_a_branch_follows_every_path(location, monkeypatch, most_scanned):
    monkeypatch.setattr(branches, "MOST_SCANNED", most_scanned)
    load(location, MEDDRA / "1.0")
    invoke("loader", "correct", "upset stomach", "Nausea", "--index", location)
    below = {f"MDR:{code}" for code in (91000121, 90000003, 90000004, 90000005)}
    listed = invoke("linker", "concept", "91000121", "--descendants", "--json", "--index", location)
    assert {json.loads(line)["cui"] for line in listed.stdout.splitlines()} == below
    with Linker.open(location) as linker:
        assert linker.descendants("MDR:91000121") == below < linker.descendants("MDR:91000001")
        for text in ("Nausea", "upset stomach"):
            assert {c.cui for c in linker.link(text, under="MDR:91000121").candidates} == below
        assert linker.link("Fainting", under=["MDR:91000001"]).candidates[0].match == "exact"
        with pytest.raises(InputError, match="no current concept MDR:1"):
            linker.link("Nausea", under="MDR:1")


def test_the_service_gives_branches_paths_and_decided_parts(meddra):
    with open_index(meddra) as index, TestClient(create_app(index)) as api:
        below = api.get("/v1/concepts/MDR:91000311/descendants").json()["descendants"]
        assert below == ["MDR:90000010", "MDR:90000011", "MDR:91000311"]
        assert api.get("/v1/concepts/MDR:1/descendants").status_code == 404
        linked = api.post("/v1/link", json={"text": "Nausea", "under": "MDR:91000311"}).json()
        assert sorted(c["cui"] for c in linked["candidates"]) == below
        (found,) = api.post("/v1/find", json={"texts": ["90000109", "nothing"]}).json()["found"]
        assert found["above"] == ["Pruritus", "Skin signs", "Skin symptoms", "Skin conditions"]
        body = {
            "content": base64.b64encode(b"term\nnausea/vomiting\nRash\n").decode(),
            "decisions": [
                {"text": "nausea/vomiting", "cui": "parts"},
                {"text": "Rash", "cui": None},
            ],
        }
        answer = api.post("/v1/sheet", json=body | {"split": True, "min_confidence": 0}).json()
        assert answer["counts"] == {"auto": 2, "review": 0, "none": 1}


@pytest.mark.parametrize(
    ("tables", "path", "warning"),
    [
        (["MRREL", "MRSAT"], ("11", "22", "32", "42"), None),
        (["MRREL"], ("11", "", "", ""), "does not tell the whole primary path"),
        ([], ("", "", "", ""), "does not tell the PT"),
    ],
)
def test_umls_gives_levels_as_far_as_its_files_tell(tmp_path, tables, path, warning):
    load(index := tmp_path / "index", saved(tmp_path / "META", meddra_in_umls(*tables)))
    terms = "Window ague", "Furnace disorders", "Sand cough", "Pane sickness"
    rows, said = coded_rows(index, tmp_path, terms, *LEVELS, "--codes=MDR", "--min-confidence=0")
    assert cells(rows, "MDR_PT", "MDR_HLT", "MDR_HLGT", "MDR_SOC")[0] == path
    status = "auto" if tables else "review"
    assert cells(rows, "MDR_LLT", "MDR", "status") == [
        ("12", path[0], status),
        ("", "", "review"),
        ("", "", "review"),
        (path[0], path[0], status),
    ]
    assert warning in said if warning else "does not tell" not in said
    with Linker.open(index) as linker, nullcontext() if tables else pytest.raises(InputError):
        assert "C9000002" in linker.descendants("MDR:41")


def test_an_mrsat_that_lacks_a_part_is_refused(tmp_path):
    files = meddra_in_umls("MRREL") | {"MRSAT.RRF.ab": b""}
    with pytest.raises(InputError, match=r"MRSAT\.RRF\.aa is missing"):
        load(tmp_path / "index", saved(tmp_path / "META", files))


def test_a_table_brings_its_levels_and_retired_ids(tmp_path, caplog):
    header = "code", "name", "parent", "level", "current", "replaced_by"
    rows = [
        ("A1.0", "glass fever", "A1", "subcategory", "yes", ""),
        ("A1", "fevers of glass", "A", "category", "", ""),
        ("A2", "sand cough", "A", "category", "", ""),
        ("A", "brittle diseases", "none of these", "chapter", "", ""),
        ("B1", "window ague", "A", "category", "no", "A1.0"),
        ("B2", "pane sickness", "A", "category", "no", "#N/A"),
    ]
    history = write_table(
        tmp_path / "h.tsv", ("text", "cui"), [("shards", "MKB:B1"), ("panes", "MKB:B2")]
    )
    selection = Selection(prefixes={"": "MKB"}, default_group="DISO")
    unclear = write_table(tmp_path / "u.tsv", header, [*rows, ("C", "c", "", "", "retired", "")])
    with pytest.raises(InputError, match="row 8: current is neither"):
        load(tmp_path / "other", unclear, selection=selection)
    table, index = write_table(tmp_path / "t.tsv", header, rows), tmp_path / "index"
    assert load(index, table, history, selection=selection).unreadable == 0
    for remark in ("row 5: parent is no id", "B2: it is retired"):
        assert remark in caplog.text
    terms = "window ague", "shards", "sand cough", "brittle diseases"
    coded, _ = coded_rows(index, tmp_path, terms, "--levels=mkb", "--min-confidence=0")
    assert cells(coded, "MKB_subcategory", "MKB_category", "MKB_chapter", "status") == [
        *[("A1.0", "A1", "A", "auto")] * 2,
        ("", "A2", "A", "auto"),
        ("", "", "A", "review"),
    ]
    with Linker.open(index) as linker:
        assert linker.descendants("MKB:A") == {"MKB:A", "MKB:A1", "MKB:A1.0", "MKB:A2"}
        assert [linker.concept(f"MKB:B{n}").status for n in (1, 2)] == ["merged", "retired"]


def test_the_cases_of_dosing_and_lists(shared, tmp_path):
    load(index := tmp_path / "index", shared / "cases/notes_vocab.tsv")
    with Linker.open(index) as linker:
        for term, right in sheet_rows(shared / "cases/sheets/dosing.csv")[1:]:
            first = (result := linker.link(term)).candidates[0]
            assert (first.preferred["ENG"], first.match, result.parts) == (right, "variant", ())
        for term, right in sheet_rows(shared / "cases/sheets/unsplit.csv")[1:]:
            parts = linker.link(term).parts
            assert "; ".join(part.candidates[0].preferred["ENG"] for part in parts) == right


def test_a_dose_does_not_drive_the_search(sample_index):
    with Linker.open(sample_index) as linker:
        for group in ("CHEM", None):
            bare, dosed = linker.link_many(
                [Mention(t, group) for t in ("Lipitor", "Lipitor 20 mg")]
            )
            assert dosed.candidates == bare.candidates
