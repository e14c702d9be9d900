"""Files as people really have them: their own columns, other encodings, untidy ontologies."""

import json

import pytest
from invented import PLAIN, atom, saved
from support import SAMPLE

from linker.errors import InputError
from linker.tables.cells import FileOptions
from linker.tables.reading.mentions import read_mentions
from loader.sources.opening import open_sources
from loader.sources.records import Name, Selection, Skip


def records(path, **options):
    return list(open_sources([path], Selection(files=FileOptions(**options)))[0].records)


def names(path, **options):
    return [(r.cui, r.text) for r in records(path, **options) if isinstance(r, Name)]


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


BOTH = [("C9000901", "amber fever"), ("C9000902", "cobalt rash")]


@pytest.mark.parametrize(
    ("file", "expected", "unreadable"),
    [
        *((f"{n}.obo", BOTH, 0) for n in ("xref_with_space", "header_comment", "odd_date")),
        ("qualifier_in_list.obo", BOTH, 0),
        ("inexact_xrefs.obo", BOTH, 0),
        ("old_synonym_tag.obo", [BOTH[0], ("C9000901", "amber pyrexia"), BOTH[1]], 0),
        ("comment_in_term.obo", BOTH[:1], 1),
        ("list_as_name.jsonl", [], 2),
        (
            "error_cells.xlsx",
            [("C0151744", "myocardial ischemia"), ("C0151744", "ischemic heart disease")],
            2,
        ),
    ],
)
def test_the_shared_sources(shared, file, expected, unreadable):
    path = shared / "cases/files" / file
    assert names(path) == expected
    assert sum(isinstance(r, Skip) and r.unreadable for r in records(path)) == unreadable


def test_the_other_shared_files(shared, caplog):
    folder = shared / "cases/files"
    counts = {"id_and_text.tsv": 1, "two_line_context.csv": 2, "long_context.csv": 2}
    assert {file: len([*read_mentions(folder / file)]) for file in counts} == counts
    assert [*read_mentions(folder / "late_keys.jsonl")][-1].type == "CHEM"
    russian = [text for _, text in names(folder / "mac_cyrillic.tsv")]
    assert (len(russian), russian[3]) == (6, "Язвенная болезнь желудка")
    assert len(names(folder / "second_sheet.xlsx")) == 3
    assert "the sheet cont" in caplog.text


@pytest.mark.parametrize(
    "encoding",
    ["cp1251", "koi8-r", "cp866", "mac-cyrillic", "utf-16", "utf-16-le", "utf-16-be", "utf-32"],
)
def test_the_sample_in_each_encoding(tmp_path, encoding):
    text = SAMPLE.read_text("utf-8").encode(encoding, "replace")
    clean = written(tmp_path / "clean.tsv", text.decode(encoding))
    assert names(written(tmp_path / "other.tsv", text)) == names(clean)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Ménière’s disease", "cp1252"),
        ("головная боль и тошнота после еды или сухой кашель", "cp1251"),
        ("é", "utf-8"),
        ("ухо", "utf-8"),
    ],
)
def test_one_such_row_among_thousands(tmp_path, name, encoding):
    rows = "cui,type,name\n" + "C0000001,DISO,cough\n" * 20_000 + f"C0000002,DISO,{name}\n"
    assert names(written(tmp_path / "v.csv", rows.encode(encoding)))[-1][1] == name


def test_a_given_encoding_overrules(tmp_path):
    path = written(tmp_path / "v.csv", "cui,type,name\nC0000001,DISO,боль\n".encode("iso8859-5"))
    assert names(path, encoding="iso8859-5") == [("C0000001", "боль")]
    with pytest.raises(InputError, match=r"v\.csv, row 2.*--encoding"):
        names(path, encoding="utf-8")


def test_columns_can_be_named_and_others_are_the_users_own(tmp_path):
    table = "Код;Термин;name;text;text;Класс\nC0000001;кашель;#N/A;a;b;DISO\n"
    path, columns = written(tmp_path / "v.csv", table), {"cui": "код", "name": "Термин"}
    assert names(path, columns=columns | {"type": "Класс"}) == [("C0000001", "кашель")]
    with pytest.raises(InputError, match="no table has a column 'Язык'"):
        names(path, columns=columns | {"type": "Класс", "lang": "Язык"})
    own = written(tmp_path / "m.jsonl", json.dumps({"text": "cough", "name": [1], "x": {}}))
    assert [mention.text for mention in read_mentions(own)] == ["cough"]


def test_a_sheet_can_be_chosen(tmp_path, caplog):
    import openpyxl

    book = openpyxl.Workbook()
    for title in ("Old", "New"):
        sheet = book.create_sheet(title)
        for row in (["Our terms"], ["cui", "type", "name"], ["C0000001", "DISO", title]):
            sheet.append(row)
    book.save(path := tmp_path / "v.xlsx")
    assert names(path, sheet="new") == [("C0000001", "New")]
    assert "passed over 1 rows above" in caplog.text
    for sheet, cause in ((None, "Old and New.*--sheet"), ("Next", "one of Sheet, Old, New")):
        with pytest.raises(InputError, match=cause):
            names(path, sheet=sheet)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('id,text\n1,"chest\npain, severe"\n2,cough\n', ["chest\npain, severe", "cough"]),
        ('text,context\nMI,"Took\n1,000 mg."\ncough,\n', ["MI", "cough"]),
        ('id,text\n1,"open\nso, plain\nand, shut"\n', ["open\nso, plain\nand, shut"]),
        ('id, text\n1, "pain, severe"\n2, plain\n', ["pain, severe", "plain"]),
        ('text\tcontext\nMI\t"He said\nAF\t5" nail\n', ["MI", "AF"]),
        ('text\n"open\n5" nail\ncough\n', ['"open', '5" nail', "cough"]),
        ('text,notes\nMI,"' + "a line\n" * 5000 + '"\nAF,\n', ["MI", "AF"]),
    ],
    ids=range(7),
)
def test_quoted_lines_are_one_cell_and_stray_quotes_swallow_no_rows(tmp_path, content, texts):
    assert [m.text for m in read_mentions(written(tmp_path / "m.csv", content))] == texts


def test_obo_comments_qualifiers_and_escapes(tmp_path):
    term = """[Term]
        id: XO:1 ! glass fever
        name: 2-{[(amino)]} fever\\, 5\\! {source="X:1"} ! checked
        synonym: broken EXACT []
        synonym: "pane \\"ague\\"" EXACT [a b c] {x}
        xref: UMLS:C9000001 {source="MEDGEN:1", source="MONDO:MEDGEN", source="MONDO:equivalentTo"}
        xref: UMLS:C9000002 {predicate="skos:broadMatch"}
        xref: MSH:D1 {source="MONDO:relatedTo"}
        a line that is no clause
    """
    path = written(tmp_path / "o.obo", "format-version: 1.2\n" + term.strip() + "\n")
    skip, first, second = records(path)
    assert (skip.where[-5:], first.codes) == ("row 5", (("XO", "1"),))
    assert [(r.cui, r.text) for r in (first, second)] == [
        ("C9000001", "2-{[(amino)]} fever, 5!"),
        ("C9000001", 'pane "ague"'),
    ]


def test_an_escaped_pipe_in_a_umls_name(tmp_path):
    row = atom("C9000001", "ENG", "MSH", "D1", "fever &#x7C; chills").encode()
    assert names(saved(tmp_path / "META", PLAIN | {"MRCONSO.RRF": row}))[0][1] == "fever | chills"
