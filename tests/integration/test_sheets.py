"""A sheet in, the same sheet out with codes."""

import csv
import zipfile
from datetime import date, datetime

import openpyxl
import pandas
import pyarrow
import pytest
from invented import coded_release, saved
from openpyxl.chart import BarChart, Reference
from pyarrow import parquet
from support import invoke, load, sheet_rows, vocabulary

from linker import InputError, Linker

OURS = ["cui", "name", "match", "confidence", "status", "parts", "review_reason"]
TERMS = ["кашля", None, "=1+1", 42, "#N/A", "nausea/vomiting", "Аспирин 100 мг таб.", "кашля"]
STATUSES = ["auto", "none", "review", "review", "none", "review", "auto", "auto"]


@pytest.fixture
def messy(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["Exported for review", "=1+1"])
    sheet = book.create_sheet("Cases")
    for row in (
        ["Safety cases"],
        [],
        ["Case", "Reported term", "Onset", None],
        [None, None, "day", "n"],
    ):
        sheet.append(row)
    for cells in ("A1:D1", "A3:A4", "B3:B4", "C3:D3"):
        sheet.merge_cells(cells)
    for number, term in enumerate(TERMS):
        sheet.append([f"00{number}", term, datetime(2026, 1, number + 1), 0.5] if term else [])
    sheet["B7"].data_type = sheet["B9"].data_type = "s"
    sheet["D5"], sheet["C5"].number_format = "=1+1", "dd.mm.yyyy"
    sheet["F6"].number_format = sheet["K40"].number_format = "0.0"
    chart = BarChart()
    chart.add_data(Reference(sheet, 4, 5, 4, 9))
    sheet.add_chart(chart, "M1")
    book.save(tmp_path / "cases.xlsx")
    return tmp_path / "cases.xlsx"


def test_a_messy_workbook_comes_back_cell_for_cell(messy, sample_index):
    coded = messy.with_name("coded.xlsx")
    done = invoke(
        "linker", "link", messy, "--column", "reported TERM", "-o", coded, "--index", sample_index
    )
    assert "3 auto, 3 review" in done.stderr
    before, after = map(openpyxl.load_workbook, (messy, coded))
    for sheet in before:
        assert after[sheet.title].merged_cells.ranges == sheet.merged_cells.ranges
        for cell in (cell for row in sheet.iter_rows(max_col=4) for cell in row):
            twin = after[sheet.title][cell.coordinate]
            assert (twin.value, twin.data_type, twin.number_format) == (
                cell.value, cell.data_type, cell.number_format
            )  # fmt: skip
    added = list(after["Cases"].iter_rows(3, 12, 5, 11, values_only=True))
    assert [list(row) for row in added[:2]] == [OURS, [None] * 7]
    assert [row[4] for row in added[2:]] == STATUSES
    assert added[2][:3] == ("C0010200", "кашель", "exact")
    assert added[7][5] == "nausea: C0027497 nausea; vomiting: C0042963 vomiting"
    assert added[8][:3] == ("C0004057", "аспирин", "variant")
    with zipfile.ZipFile(messy) as old, zipfile.ZipFile(coded) as new:
        assert [n for n in old.namelist() if old.read(n) != new.read(n)] == [
            "xl/worksheets/sheet2.xml"
        ]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_text_stays_as_it_is_and_our_columns_give_way(tmp_path, sample_index, suffix):
    source, coded = tmp_path / "in.csv", tmp_path / f"out{suffix}"
    text = "Status;Type;term;\r\n007;срочно;кашля\r\n"
    text += '\r\n=2+2;"a;\r\nb";heart\r\n-5;\x0b;cough;extra\r\n'
    source.write_bytes(text.encode("cp1251"))
    said = invoke(
        "linker", "link", source, "-o", coded, "--index", sample_index, "--encoding", "cp1251"
    )
    assert "'Type': it is yours" in said.stderr
    header, *rows = sheet_rows(coded, ";")
    assert header[4:] == [f"linked_{name}" for name in OURS]
    formula = "'=2+2" if suffix == ".csv" else "=2+2"
    assert [row[:5] for row in rows] == [
        ["007", "срочно", "кашля", "", "C0010200"],
        [""] * 5,
        [formula, "a;\r\nb", "heart", "", "C0018787"],
        ["-5", "\x0b", "cough", "extra", "C0010200"],
    ]
    if suffix == ".csv":
        assert coded.read_bytes().startswith(b"\xef\xbb\xbfStatus;")
    if suffix == ".xlsx":
        assert openpyxl.load_workbook(coded).active["A4"].data_type == "s"


def test_parquet_keeps_its_types_and_rows_get_their_codes(tmp_path):
    load(tmp_path / "i", saved(tmp_path / "META", coded_release()))
    table = pyarrow.table(
        {
            "n": pyarrow.array([1, None, 3], "int8"),
            "day": [date(2026, 1, 2)] * 3,
            "tags": [["a"], [], None],
            "text": ["pane fever", None, "glass cough"],
        }
    )
    parquet.write_table(table, source := tmp_path / "in.parquet")
    link = "linker", "link", source, "--index", tmp_path / "i", "--codes"
    invoke(*link, "MDR,SNOMEDCT_US", "-o", tmp_path / "out.parquet")
    coded = parquet.read_table(tmp_path / "out.parquet")
    assert coded.select(range(4)).equals(parquet.read_table(source))
    assert coded["MDR"].to_pylist() == ["19000002", None, None]
    assert coded["SNOMEDCT_US"].to_pylist() == ["200", None, "100"]
    assert "one of MDR" in invoke(*link, "ICD", "-o", tmp_path / "x.csv", status=2).stderr
    assert not (tmp_path / "x.csv").exists()


def test_a_type_column_is_used_and_the_option_serves_its_blanks(tmp_path, sample_index):
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["Событие", "type"], ["heart", "anat"], ["heart", ""]])
    link = (
        "linker",
        "link",
        tmp_path / "in.csv",
        "-o",
        tmp_path / "out.csv",
        "--index",
        sample_index,
    )
    assert "--column, one of 'Событие', 'type'" in invoke(*link, status=2).stderr
    invoke(*link, "--column", "Событие", "--type", "DISO", "--mode", "paper")
    _, organ, disorder = sheet_rows(tmp_path / "out.csv")
    assert (organ[2], organ[5:7]) == ("C0018787", ["", "review"])
    assert disorder[2] not in ("", "C0018787")


def test_frames(sample_index):
    frame = pandas.DataFrame(
        {"term": ["кашля", float("nan"), "qwxz", pandas.NA]}, index=[5, 5, 1, 0]
    )
    with Linker.open(sample_index) as linker:
        coded = linker.link_frame(frame, "term", type="DISO")
        arrow = linker.link_frame(pyarrow.Table.from_pandas(frame, preserve_index=False), "term")
        assert list(linker.link_frame(frame[:0], "term").columns) == ["term", *OURS]
        with pytest.raises(InputError, match="it has term"):
            linker.link_frame(frame, "text")
    assert (list(frame.columns), list(coded.index)) == (["term"], [5, 5, 1, 0])
    assert (
        list(coded["status"]) == arrow["status"].to_pylist() == ["auto", "none", "review", "none"]
    )
    assert coded["cui"].iloc[0] == arrow["cui"][0].as_py() == "C0010200"


def test_a_dose_is_kept_where_a_name_has_it_and_never_swapped(tmp_path):
    names = [
        "aspirin",
        "aspirin 500 mg",
        "warfarin 5 mg",
        "nausea and vomiting",
        "nausea",
        "thrush",
    ]
    rows = [(f"C900000{n}", "ENG", "DISO" if n > 2 else "CHEM", t) for n, t in enumerate(names)]
    load(tmp_path / "i", vocabulary(tmp_path / "v.tsv", rows))
    texts = [
        "Aspirin 500mg tab.",
        "aspirin 100 mg",
        "warfarin 2 mg",
        "Nausea and vomiting",
        "oral thrush",
    ]
    with Linker.open(tmp_path / "i") as linker:
        same, bare, other, whole, finding = linker.link_many(texts)
    assert [(r.candidates[0].name, r.candidates[0].match) for r in (same, bare)] == [
        ("aspirin 500 mg", "variant"), ("aspirin", "variant")
    ]  # fmt: skip
    assert (other.candidates[0].match, other.confidence < 0.5) == ("search", True)
    assert (whole.parts, finding.candidates[0].match) == ((), "search")


@pytest.mark.parametrize(
    ("content", "output", "status", "message"),
    [
        ("Text,Reported term\nnausea,cough\n", "out.csv", 2, "choose one with --column"),
        ("Text,Reported term\nnausea,cough\n", "out.jsonl", 2, "choose one with --column"),
        ("id,term\n1,pain, chest\n", "out.csv", 2, "row 2: more cells than the header"),
        (f"term,story\ncough,{'a' * 32_768}\n", "out.xlsx", 2, "row 2: a cell has over 32,767"),
        (f"term\ncough\n{'ab ' * 4000}\n", "out.csv", 3, "not coded"),
    ],
    ids=range(5),
)
def test_nothing_is_guessed_or_cut_silently(
    sample_index, tmp_path, content, output, status, message
):
    (source := tmp_path / "in.csv").write_text(content)
    command = "link", source, "-o", tmp_path / output, "--index", sample_index
    assert message in invoke("linker", *command, status=status).stderr
    assert (tmp_path / output).exists() == (status == 3)


def test_parquet_keeps_the_titles_above_a_table(sample_index, tmp_path):
    (source := tmp_path / "in.csv").write_text("Ward 7\n\nid,term\n1,cough\n")
    invoke("linker", "link", source, "-o", tmp_path / "out.parquet", "--index", sample_index)
    assert b"Ward 7" in parquet.read_metadata(tmp_path / "out.parquet").metadata[b"titles"]
