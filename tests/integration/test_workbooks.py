"""Workbooks as people keep them: Tables, filters, hidden and merged cells, macros and formats."""

import shutil
import subprocess
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pyarrow
import pytest
from openpyxl.worksheet.table import Table
from pyarrow import parquet
from support import invoke, sheet_rows

OURS = ["cui", "name", "match", "confidence", "status", "parts", "review_reason"]
CASES = [["id", "term", "dose"], [1, "nausea", 10], [2, "cough", 20], [3, "headache", 30]]
CUIS = {"nausea": "C0027497", "cough": "C0010200", "headache": "C0018681"}


@pytest.fixture
def link(sample_index, tmp_path):
    def link(source, name="out.xlsx", status=0):
        options = "-o", tmp_path / name, "--index", sample_index
        said = invoke("linker", "link", source, *options, status=status).stderr
        assert (tmp_path / name).exists() == (status in (0, 3))
        return tmp_path / name, said

    return link


def book(path, change=lambda sheet: None, rows=CASES):
    made = openpyxl.Workbook()
    for row in rows:
        made.active.append(row)
    change(made.active)
    made.save(path)
    return path


def with_table(sheet):
    sheet.append([None, "Total", "=SUBTOTAL(109,C2:C4)"])
    sheet.add_table(table := Table(displayName="Cases", ref="A1:C5", totalsRowCount=1))
    table._initialise_columns()
    table.autoFilter.ref = "A1:C4"
    for column, title in zip(table.tableColumns, CASES[0], strict=True):
        column.name = title


def with_filter(sheet):
    sheet.auto_filter.ref = "A1:C4"


def with_hidden_columns(sheet):
    with_filter(sheet)
    sheet.column_dimensions.group("D", "XFD", hidden=True)


def with_a_far_note(sheet):
    with_table(sheet)
    sheet["M2"] = "legend"


def with_a_near_note(sheet):
    with_table(sheet)
    sheet["E2"] = "checked"


def with_a_merged_row(sheet):
    with_filter(sheet)
    sheet["A6"] = "Signed"
    sheet.merged_cells.add("A6:XFD6")


SHAPES = {
    with_table: 4, with_filter: 4, with_hidden_columns: 4, with_a_far_note: 4, with_a_near_note: 6,
    with_a_merged_row: 4,
}  # fmt: skip


@pytest.mark.parametrize(("shape", "start"), SHAPES.items())
def test_our_columns_are_visible_and_sorted_with_the_cases(link, tmp_path, shape, start):
    sheet = openpyxl.load_workbook(link(book(tmp_path / "in.xlsx", shape))[0]).active
    header = [cell.value for cell in sheet[1]]
    assert header[start - 1 : start + 6] == OURS
    end = sheet.cell(1, start + 6).column_letter
    for table in sheet.tables.values():
        assert (table.ref, table.column_names) == (f"A1:{end}5", header[: start + 6])
        assert sheet.cell(5, start + 4).value is None
    [sorted_by] = [table.autoFilter for table in sheet.tables.values()] or [sheet.auto_filter]
    assert sorted_by.ref == f"A1:{end}4"
    assert all(own.min > start + 6 for own in sheet.column_dimensions.values() if own.hidden)
    assert all(merged.max_col < start for merged in sheet.merged_cells.ranges)


@pytest.mark.slow
def test_libreoffice_sorts_each_case_with_its_code(link, tmp_path):
    if (
        not shutil.which("soffice")
        or subprocess.run(["/usr/bin/python3", "-c", "import uno"]).returncode
    ):
        pytest.skip("no LibreOffice with its Python bridge")
    coded = [
        link(book(tmp_path / "in.xlsx", shape), f"{shape.__name__}.xlsx")[0] for shape in SHAPES
    ]
    script = Path(__file__).parents[1] / "sort_in_libreoffice.py"
    subprocess.run(["/usr/bin/python3", script, tmp_path / "profile", *coded], check=True)
    for path in coded:
        header, *rows = sheet_rows(path.with_suffix(".sorted.xlsx"))
        assert [(row[1], row[header.index("cui")]) for row in rows[:3]] == sorted(CUIS.items())


def test_each_row_of_a_merged_term_is_coded_and_a_bare_formula_is_named(link, tmp_path):
    def change(sheet):
        for row in ([4, None], [5, "=TRIM(B2)"], ["Second visit"]):
            sheet.append(row)
        sheet.merge_cells("B4:B5")
        sheet.merge_cells("A7:C7")

    coded, said = link(book(tmp_path / "in.xlsx", change), status=3)
    assert [row[3] for row in sheet_rows(coded)[3:6]] == [CUIS["headache"]] * 2 + [""]
    assert "B6: in column B a formula has no stored result" in said
    assert "B7: merged" in said


def test_values_survive_a_change_of_format(link, tmp_path):
    def change(sheet):
        sheet["A2"].number_format, sheet["D2"].number_format = "000000", "0%"

    rows = [["id", "term", "onset", "share"], [42, "cough", datetime(2026, 1, 2), 0.15]]
    source = book(tmp_path / "in.xlsx", change, [*rows, [7, "nausea", 2019, 0.5]])
    assert sheet_rows(link(source, "out.csv")[0])[1][::3][:2] == ["000042", "15%"]
    coded = parquet.read_table(link(source, "out.parquet")[0]).to_pydict()
    assert (coded["id"], coded["share"]) == (["000042", "7"], [0.15, 0.5])
    assert [text[:10] for text in coded["onset"]] == ["2026-01-02", "2019"]


def test_spaces_and_text_like_an_escape_come_back(link, tmp_path):
    cells = ["cough", "  padded", "a_x0041_b", "lit_x005F_x000D_eral", "two_x0041\rlines"]
    (source := tmp_path / "in.csv").write_bytes(
        b'term,a,b,c,d\ncough,  padded,a_x0041_b,lit_x005F_x000D_eral,"two_x0041\rlines"\n'
    )
    assert sheet_rows(coded := link(source)[0])[1][:5] == cells
    assert sheet_rows(link(coded, "back.csv")[0])[1][:5] == cells


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_far_timestamp_in_another_column(link, tmp_path, name):
    times = pyarrow.array([253_402_300_800_000, 0], pyarrow.timestamp("ms"))
    parquet.write_table(
        pyarrow.table({"term": ["cough"] * 2, "end": times}), tmp_path / "in.parquet"
    )
    coded, _ = link(tmp_path / "in.parquet", name)
    if name == "out.parquet":
        assert parquet.read_table(coded)["end"].combine_chunks().equals(times)
    else:
        assert [row[1][:11].strip() for row in sheet_rows(coded)[1:]] == [
            "10000-01-01",
            "1970-01-01",
        ]


def test_the_shared_workbooks(link, shared):
    folder = shared / "cases/sheets"
    for name, start in (("table", 3), ("hidden_columns", 3), ("title_merged_across", 2)):
        rows = sheet_rows(link(folder / f"{name}.xlsx")[0])
        assert any(row[start : start + 7] == OURS for row in rows[:2])
    assert [row[7] for row in sheet_rows(link(folder / "merged_term.xlsx")[0])[6:]] == ["auto"] * 3
    assert "B2: in column B" in link(folder / "formula_without_value.xlsx", status=3)[1]
    shown = sheet_rows(link(folder / "number_formats.xlsx", "out.csv")[0])[1]
    assert [shown[0], *shown[2:8]] == [
        "000042", "15%", "12:00", "15.03.2023", "36:00", "#DIV/0!", "TRUE"
    ]  # fmt: skip
    assert "xl/media" in link(folder / "damaged_picture.xlsx", "none.xlsx", status=2)[1]
    assert "write .xlsm" in link(folder / "macro.xlsm", "none.xlsx", status=2)[1]
    with zipfile.ZipFile(link(folder / "macro.xlsm", "out.xlsm")[0]) as coded:
        assert b"macroEnabled" in coded.read("[Content_Types].xml")
        assert "xl/vbaProject.bin" in coded.namelist()


def test_a_second_column_of_terms_is_refused(sample_index, tmp_path):
    source, columns = book(tmp_path / "in.xlsx"), ("--column", "term", "--column", "dose")
    said = invoke("linker", "link", source, *columns, "-o", tmp_path / "out.csv", status=2)
    assert "both 'term' and 'dose'" in said.stderr
