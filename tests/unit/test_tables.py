import csv
import gzip
import io
import json

import openpyxl
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from support import VOCABULARY_HEADER as HEADER

from linker.errors import InputError
from linker.tables.reading.roles import read_table
from loader.sources.opening import open_sources
from loader.sources.records import Name, Selection, Skip

ROWS = [
    ("C0000001", "RUS", "ANATOMY", "лёгкое, правое"),
    ("C0000002", "ENG", "CHEM", "NA"),
    ("C0000003", "ENG", "DISO", '"mirror" aneurysms; rare'),
    ("C0000004", "RUS", "DISO", "острый инфаркт миокарда передней стенки левого желудочка"),
]
TABLE = [HEADER, *ROWS]


def delimited(rows, delimiter="\t", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def as_parquet(rows, compression="snappy"):
    data = io.BytesIO()
    table = pyarrow.Table.from_pylist([dict(zip(HEADER, row, strict=True)) for row in rows])
    parquet.write_table(table, data, compression=compression, write_statistics=False)
    return data.getvalue()


def as_json_lines(rows):
    return "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in rows).encode()


def records(folder, content):
    path = folder / "table.dat"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(open_sources([path], Selection())[0].records)


def names(rows):
    return [Name(cui, group, text, lang) for cui, lang, group, text in rows]


SAVED_BY_AN_EDITOR = delimited(TABLE).replace(" ", "\xa0").replace("ё", "е\u0308") + "\x1a"
SAVED = {
    "unquoted": "\n".join(map("\t".join, TABLE)),
    "csv": delimited(TABLE, ","),
    "semicolons with a hint": "sep=;\n" + delimited(TABLE, ";"),
    "all quoted": delimited(TABLE, ",", quoting=csv.QUOTE_ALL),
    "old Mac lines": delimited(TABLE, lineterminator="\r"),
    "BOM": delimited(TABLE).encode("utf-8-sig"),
    "UTF-16": delimited(TABLE).encode("utf-16"),
    "UTF-16 without BOM": delimited(TABLE).encode("utf-16-be"),
    "Windows-1251": delimited(TABLE, ";").encode("cp1251"),
    **{name: delimited(TABLE).encode(name) for name in ("koi8-r", "cp866", "mac-cyrillic")},
    "header case": delimited([("cui", "LANG", "Semantic Type", " Concept_Name"), *ROWS]),
    "column order": delimited([(*row[::-1], "note") for row in TABLE]),
    "title and empty rows": delimited([["Names, 2026"], [], *TABLE[:2], [""] * 4, *TABLE[2:], []]),
    "invisible changes": SAVED_BY_AN_EDITOR,
    "other codes": delimited(TABLE).replace("RUS", "ru").replace("ANATOMY", "anat"),
    "gzip": gzip.compress(delimited(TABLE).encode("cp1251")),
    "xlsx": workbook([["Read me"]], [["Title"], [], *TABLE]),
    "parquet": as_parquet(ROWS),
    "gzipped parquet": gzip.compress(as_parquet(ROWS)),
    "JSON Lines": as_json_lines(ROWS),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_reads_as_the_clean_file(tmp_path, form):
    assert records(tmp_path, SAVED[form]) == names(ROWS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SAVED["gzip"][:-9], "truncated"),
        (SAVED["parquet"][:-9], "truncated"),
        (SAVED["xlsx"][:-900], "truncated"),
        (SAVED["JSON Lines"][:-9], "row 4.*truncated"),
        (SAVED["UTF-16"][:-7], "truncated"),
        (SAVED["unquoted"].encode()[:-1], "row 5: truncated"),
        (SAVED["unquoted"][: -len(ROWS[3][3]) - 4], "row 5.*truncated"),
        (delimited(ROWS), "no header"),
        ("", "no header"),
        (delimited([row[1:] for row in TABLE]), "no CUI column"),
        (delimited([row[:3] for row in TABLE]), "no concept_name column"),
        (delimited([(*row, row[0]) for row in TABLE]), "two columns"),
        (workbook(TABLE, TABLE), "each hold a table"),
        (delimited([*TABLE, (*ROWS[0][:3], "x" * 10_001)]), "row 6.*10,000 characters"),
        (delimited(TABLE) + "x" * 2**21, "row 6.*characters long"),
        (gzip.compress(delimited(TABLE).encode() + b"\n" * 2**26), "expands"),
        (as_parquet([(*ROWS[0][:3], "x" * 9000)] * 4000), "expands"),
        (as_parquet([(*ROWS[0][:3], "x" * 2**26)], "zstd"), "expands"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"table.dat.*{cause}"):
        records(tmp_path, content)


def test_bad_rows_are_skipped_with_their_numbers(tmp_path):
    bad = ["C123,ENG,DISO,a", "CUILESS,ENG,DISO,b", "C0000009,ENG,DISO,c,d", "C0000009,ENG,X,e"]
    found = records(tmp_path, "\n".join([",".join(HEADER), *bad, ""]))
    assert all(isinstance(record, Skip) for record in found)
    assert [(r.where[-5:], r.unreadable) for r in found] == [
        ("row 2", True),
        ("row 3", False),
        ("row 4", True),
        ("row 5", True),
    ]


def test_a_cell_may_hold_line_breaks(tmp_path):
    path = tmp_path / "mentions.csv"
    path.write_text(delimited([("text", "context"), ("MI", 'One.\n\n"Two".'), ("AF", "")], ","))
    rows = [(row.number, row.cells["context"]) for row in read_table(path).rows("context")]
    assert rows == [(2, 'One.\n\n"Two".'), (5, "")]


TEXTS = st.text("abя \"',;|\\=#", min_size=1, max_size=12).map(str.strip).filter(bool)
WRITERS = [
    *(lambda rows, d=d: delimited([HEADER, *rows], d) for d in "\t,;"),
    lambda rows: gzip.compress(delimited([HEADER, *rows]).encode("utf-16")),
    as_json_lines,
    as_parquet,
]


@given(st.lists(TEXTS, min_size=1, max_size=8), st.sampled_from(WRITERS))
def test_what_is_written_is_read_back(tmp_path_factory, texts, write):
    rows = [(f"C{n:07}", "ENG", "DISO", text) for n, text in enumerate(texts)]
    assert records(tmp_path_factory.getbasetemp(), write(rows)) == names(rows)


@given(
    st.lists(st.sampled_from(['"open', '"mirror" sign', '5" nail', "plain"]), min_size=1),
    st.permutations(range(4)),
)
def test_unpaired_quotes_swallow_no_rows(tmp_path_factory, texts, order):
    rows = [(f"C{n:07}", "ENG", "DISO", text) for n, text in enumerate(texts)]
    content = "".join("\t".join(row[i] for i in order) + "\n" for row in [HEADER, *rows])
    assert records(tmp_path_factory.getbasetemp(), content) == names(rows)


@given(st.sampled_from(sorted(SAVED)), st.data())
def test_a_damaged_file_gives_rows_or_a_clear_error(tmp_path_factory, form, data):
    content = SAVED[form].encode() if isinstance(SAVED[form], str) else SAVED[form]
    at = data.draw(st.integers(0, len(content)))
    content = content[:at] + data.draw(st.binary(max_size=3)) + content[at + 2 :]
    try:
        assert len(records(tmp_path_factory.getbasetemp(), content)) <= 2 * len(TABLE)
    except InputError as error:
        assert "table.dat" in str(error)
