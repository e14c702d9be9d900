"""Delimited text: what a strict parser accepts stands, and the header is the right row."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linker.annotating.formats.corpus import Corpus, CorpusPosition, Note, Unread
from linker.annotating.formats.folders import corpus_files
from linker.errors import InputError
from linker.tables.cells import FileOptions
from linker.tables.reading.roles import read_table
from linker.tables.reading.sheets import read_sheet

AS_FOUND = FileOptions()


def saved(folder, content, name="in.csv"):
    (path := folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def terms(path):
    sheet = read_sheet(path, AS_FOUND)
    return [*sheet.header], [values[sheet.term] for _, values in sheet.rows() if any(values)]


def documents(path, kind):
    read = Corpus(corpus_files([path]).files, AS_FOUND).read(CorpusPosition(0, 0))
    return [item[:2] for _, item in read if isinstance(item, kind)]


def notes(path):
    return documents(path, Note)


CELLS = st.lists(st.sampled_from([*'aя1 ",;|\t\n\r', "\r\n", ', "', '""']), max_size=8).map("".join)


@given(st.data(), st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_every_cell_that_csv_writes_comes_back(tmp_path_factory, data, delimiter, quoting):
    header = data.draw(st.lists(st.sampled_from(["id", "Case\nno.", 'a "b"', "c, d", "№"])))
    header.insert(data.draw(st.integers(0, len(header))), "text")
    row = st.lists(CELLS, min_size=len(header), max_size=len(header))
    rows, text = data.draw(st.lists(row, max_size=6)), io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([header, *rows])
    sheet = read_sheet(saved(tmp_path_factory.getbasetemp(), text.getvalue()), AS_FOUND)
    assert [sheet.header, *(values for _, values in sheet.rows())] == [header, *rows]


@pytest.mark.parametrize(
    ("content", "header", "expected"),
    [
        ("№;Термин\n1;боль\n", ["№", "Термин"], ["боль"]),
        ("#\tterm\n1\tpain, mild\n", ["#", "term"], ["pain, mild"]),
        ("term;%\npain;1,5\n", ["term", "%"], ["pain"]),
        ("Term:,2026 spring\n\nid,term\n1,pain\n", ["id", "term"], ["pain"]),
        ("Term,2026 spring\n\nid,term\n1,pain\n", ["id", "term"], ["pain"]),
        ("Verbatim;;\nid;term;n\n1;pain;2\n", ["id", "term", "n"], ["pain"]),
        (
            "id,term,kind\n\n1,pain,text\n2,rash,verbatim\n",
            ["id", "term", "kind"],
            ["pain", "rash"],
        ),
        ("term\ndelivery, term\na\tb\nrash\n", ["term"], ["delivery, term", "a\tb", "rash"]),
        ("id,term\n\n1,pain\nid,term\n", ["id", "term"], ["pain", "term"]),
    ],
)
def test_the_header_is_found(tmp_path, content, header, expected):
    assert terms(saved(tmp_path, content)) == (header, expected)


def test_both_commands_split_a_table_alike(tmp_path):
    table = read_table(saved(tmp_path, "Text:,March\n\n№;text\n1;pain, mild\n"))
    assert [row.cells["text"] for row in table.rows("text")] == ["pain, mild"]


def test_doubtful_quotes_are_named(tmp_path, caplog):
    path = saved(tmp_path, 'id,text\n1,"open\n2,plain\n3,shut"\n4,"never\n5,closed\n')
    assert [name for name, _ in notes(path)] == ["4", "5"]
    assert dict(documents(path, Unread))[f"{path}, row 2"].startswith("quotes make one cell")
    assert "row 5: a quote is never closed" in caplog.text


LONG = "a " * 600_000


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("in.csv", f"2,{LONG}"),
        ("in.csv", f'2,"{LONG}""\nand more, ""x"""'),
        ("in.csv", f'2,"short\n{LONG}\n{LONG}"'),
        ("in.csv", '2,"' + f"{'a' * 1000}\n" * 1100 + '"'),
        ("in.jsonl", f'{{"id": 2, "text": "{LONG * 2}"}}'),
    ],
    ids=range(5),
)
def test_a_row_past_the_limit_costs_only_itself(tmp_path, name, row):
    around = "id,text\n1,cough\n{}\n3,fever\n4,#N/A\n"
    if name == "in.jsonl":
        around = '\n{{"id": 1, "text": "cough"}}\n{}\n{{"id": 3, "text": "fever"}}\n{{\n'
    path = saved(tmp_path, around.format(row), name)
    assert notes(path) == [("1", "cough"), ("3", "fever")]
    (where, reason), (last, _) = documents(path, Unread)
    assert (where, reason[:14]) == (f"{path}, row 3", "over 1,048,576")
    assert last == f"{path}, row {5 + row.count(chr(10))}"


def test_a_stray_quote_is_not_a_row_past_the_limit(tmp_path):
    rows = 'id,text\n1,"open\n' + f"2,{'a' * 1000}\n" * 1100 + '3,5" nail\n'
    assert len(notes(saved(tmp_path, rows))) == 1102


def test_rows_that_cannot_be_annotated_are_named(tmp_path):
    path = saved(tmp_path, "id,text\n1,cough\n2,cough, fever\n3\n\n4,#N/A\n")
    assert notes(path) == [("1", "cough")]
    unread = dict(documents(path, Unread))
    assert [*unread] == [f"{path}, row {number}" for number in (3, 4, 6)]
    assert unread[f"{path}, row 3"].startswith("more cells")
    path = saved(tmp_path, '{"text": [1]}\n{"text\n{"text": "a"}\n', "n.jsonl")
    assert notes(path) == [("n-3", "a")]
    assert dict(documents(path, Unread))[f"{path}, row 2"].startswith("not a valid JSON")


def test_the_code_page_of_a_text_is_named(tmp_path, caplog):
    caplog.set_level("INFO")
    text = "Жалобы на кашель и головную боль."
    assert notes(saved(tmp_path, text.encode("cp1251"), "a.txt")) == [("a", text)]
    assert "a.txt: reading it as cp1251" in caplog.text


def test_the_shared_sheets(shared):
    folder = shared / "cases/sheets"
    assert notes(folder / "note_of_two_lines.csv") == [
        ("N1", "Admitted today.\nHas cough and fever, T 38,5.")
    ]
    assert terms(folder / "number_sign_header.csv")[1] == ["головная боль", "тошнота", "кашель"]
    assert terms(folder / "title_like_a_header.csv") == (["id", "term"], ["headache"])
    with pytest.raises(InputError, match=r"one_bad_byte\.txt: .* give --encoding"):
        notes(folder / "one_bad_byte.txt")
