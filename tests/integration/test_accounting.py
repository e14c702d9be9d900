"""A run of `annotate` accounts for every note and file, and refuses what it would have to guess."""

import csv
import gzip
import io
import json
import random
import re
from collections import Counter

import pandas
import pyarrow
import pytest
from pyarrow import parquet
from support import invoke, sheet_rows

from linker import InputError, Linker
from linker.annotating.formats.corpus import Corpus, CorpusPosition
from linker.annotating.formats.folders import corpus_files
from linker.tables import charsets
from linker.tables.cells import FileOptions

RUSSIAN = "Жалобы на кашель и головную боль. Диагноз: пневмония. Назначен амоксициллин."


@pytest.fixture
def annotate(sample_index, tmp_path):
    """Gives the output's rows as dicts, and what the command said."""

    def run(*arguments, status=0):
        output = tmp_path / "mentions.parquet"
        output.unlink(missing_ok=True)
        command = "annotate", *arguments, "-o", output, "--index", sample_index
        said = invoke("linker", *command, status=status).stderr
        assert output.exists() == (status in (0, 3))
        return parquet.read_table(output).to_pylist() if output.exists() else [], said

    return run


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def ids(rows):
    return [row["document_id"] for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        RUSSIAN.encode()[:21] + RUSSIAN.encode()[22:],
        RUSSIAN[:-1].encode()[:-1],
        RUSSIAN.encode() + b" t 38\xb0C",
        ("The patient’s cough is “better”, and she doesn’t wheeze. " * 3)
        .encode()
        .replace(b"\x99", b"", 1),
        "ИНСУЛЬТ".encode("cp1251"),
        RUSSIAN.upper().encode("cp1251"),
    ],
    ids=range(6),
)
def test_an_unsure_guess_of_the_encoding_is_refused(tmp_path, content):
    with pytest.raises(InputError, match=r"note\.txt.*--encoding"):
        charsets.text_of(saved(tmp_path / "note.txt", content), None)


def test_a_wrong_encoding_is_refused_and_the_right_one_reads(annotate, tmp_path):
    note = saved(tmp_path / "note.txt", "кашель".encode("cp1251"))
    assert "note.txt, row 1" in annotate(note, "--encoding", "utf-8", status=2)[1]
    assert [row["text"] for row in annotate(note, "--encoding", "cp1251")[0]] == ["кашель"]


def test_nested_and_binary_ids_stay_apart(annotate, sample_index, tmp_path):
    lines = [json.dumps({"id": {"$oid": n}, "who": [n], "text": "cough"}) for n in "ab"]
    rows, _ = annotate(saved(tmp_path / "n.jsonl", "\n".join(lines)), "--keep", "who")
    assert [(row["document_id"], row["who"]) for row in rows] == [
        ('{"$oid": "a"}', '["a"]'),
        ('{"$oid": "b"}', '["b"]'),
    ]
    table = pyarrow.table({"NOTE_ID": [b"\xff", b"\xfe", b"\0\1", b"n4"], "text": ["cough"] * 4})
    parquet.write_table(table, tmp_path / "n.parquet")
    expected = ["0xff", "0xfe", "0x0001", "n4"]
    assert ids(annotate(tmp_path / "n.parquet")[0]) == expected
    with Linker.open(sample_index) as linker:
        assert ids(linker.annotate_frame(table, "text").to_pylist()) == expected
        assert list(linker.annotate_frame(table.to_pandas(), "text").document_id) == expected
        with pytest.raises(InputError, match="index repeats"):
            linker.annotate_frame(pandas.DataFrame({"text": ["cough"] * 2}, index=[0, 0]), "text")


def test_a_data_set_is_read_as_its_writers_mean_it(annotate, tmp_path):
    notes, elsewhere = tmp_path / "notes", tmp_path / "elsewhere"
    saved(notes / "README.md", "Every patient has a fever.")
    saved(notes / "_SUCCESS", "")
    saved(notes / "_temporary/0/part-0.json", '{"id": "draft", "text": "cough"}\n')
    saved(notes / "patient=007/part-0.json", '{"id": "a", "text": "cough"}\n')
    saved(notes / "patient=A%2FB/part-0.csv", "id,text\nb,cough\n")
    saved(notes / "patient=__HIVE_DEFAULT_PARTITION__/c.txt", "cough")
    saved(elsewhere / "part-0.csv", "id,text\nd,cough\n")
    (notes / "patient=linked").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(notes)

    rows, _ = annotate(notes, "--keep", "patient")
    assert [(row["document_id"][-1], row["patient"]) for row in rows] == [
        ("a", "007"), ("b", "A/B"), ("c", None), ("d", "linked")
    ]  # fmt: skip


def test_files_of_one_name_get_ids_of_their_own(annotate, tmp_path):
    files = [
        saved(tmp_path / name, "cough") for name in ("a/1.txt", "a/1.md", "b/1.txt", "b/2.txt")
    ]
    rows, _ = annotate(tmp_path / "a", tmp_path / "b", files[0])
    assert sorted(ids(rows)) == [*sorted(map(str, files[:3])), "2"]


def test_what_is_left_out_is_counted_by_kind_and_ends_with_3(annotate, tmp_path):
    saved(tmp_path / "notes/a.csv", "id,text\n1,cough\n2,cough, fever\n3,\n4,#N/A\n")
    saved(tmp_path / "notes/scan.pdf", "%PDF-1.7")
    rows, said = annotate(tmp_path / "notes", status=3)
    assert ids(rows) == ["1"]
    assert "left out 2 rows, 1 file" in said and "1 document had no text" in said


@pytest.mark.parametrize("content", ["id,text\n", "id,text\n1,\n", "id,text\n1,a,b\n"])
def test_a_run_that_reads_nothing_fails(annotate, tmp_path, content):
    assert "nothing was written" in annotate(saved(tmp_path / "n.csv", content), status=2)[1]


def test_a_text_file_that_is_a_table_is_read_as_one(annotate, tmp_path):
    assert ids(annotate(saved(tmp_path / "a.txt", "id\ttext\n1\tcough\n2\tfever\n"))[0]) == [
        "1",
        "2",
    ]
    other = saved(tmp_path / "b.txt", "id|body\n1|cough\n")
    assert ids(annotate(other, "--column", "body")[0]) == ["1"]
    assert "no input is a table" in annotate(other, "--column", "note", status=2)[1]


def test_a_note_that_starts_like_pubtator_is_a_note(annotate, tmp_path):
    rows, _ = annotate(saved(tmp_path / "a.txt", "Date|t|BP\n1 May|36.6|120/80\nHas cough."))
    assert [(row["document_id"], row["text"]) for row in rows] == [("a", "cough")]


def test_an_output_inside_the_input_is_refused(sample_index, tmp_path):
    saved(tmp_path / "notes/a.txt", "cough")
    command = "annotate", tmp_path / "notes", "--index", sample_index
    said = invoke("linker", *command, "-o", tmp_path / "notes/out.csv", status=2).stderr
    assert "inside an input folder" in said


def test_an_input_that_changes_in_mid_run_is_refused(tmp_path):
    table = saved(tmp_path / "a.csv", "id,text\n1,cough\n2,fever\n")
    files = corpus_files([table, saved(tmp_path / "b.txt", "cough")]).files
    reading = Corpus(files, FileOptions()).read(CorpusPosition(0, 0))
    next(reading)
    saved(table, "id,text\n2,fever\n")
    with pytest.raises(InputError, match=r"a\.csv: it changed while"):
        list(reading)


def test_a_text_past_the_limit_is_refused(annotate, sample_index, tmp_path):
    text = "cough " * 200_000
    assert "over 1,048,576" in annotate(saved(tmp_path / "a.txt", text), status=2)[1]
    with Linker.open(sample_index) as linker, pytest.raises(InputError, match="over 1,048,576"):
        linker.annotate(text)


ID_KINDS = {
    "text": lambda n: f"note {n}",
    "number": lambda n: 10**17 + n,
    "list": lambda n: [n],
    "object": lambda n: {"n": n},
    "bytes": lambda n: b"\xff" + n.to_bytes(2),
}
FORMATS = {".csv": 2, ".tsv": 2, ".csv.gz": 2, ".jsonl": 4, ".json": 4, ".parquet": 5}
"""How many of the kinds of id each can hold."""


def shown_id(value):
    if isinstance(value, bytes):
        return f"0x{value.hex()}"
    return value if isinstance(value, str) else json.dumps(value)


def write_notes(path, suffix, notes, bad_at):
    """Row `bad_at`, counted among the notes, is damaged. Returns its number in the file."""
    if suffix == ".parquet":
        texts = [b"\xff" if n == bad_at else text.encode() for n, (_, text) in enumerate(notes)]
        parquet.write_table(pyarrow.table({"id": [id_ for id_, _ in notes], "text": texts}), path)
        return bad_at + 1
    if "json" in suffix:
        lines = [json.dumps({"id": id_, "text": text}) for id_, text in notes]
        saved(
            path,
            "".join(line[: -5 if n == bad_at else None] + "\n" for n, line in enumerate(lines)),
        )
        return bad_at + 1
    rows = [[*note, *["more"] * (n == bad_at)] for n, note in enumerate(notes)]
    csv.writer(text := io.StringIO(), delimiter=",\t"[suffix == ".tsv"]).writerows(
        [["id", "text"], *rows]
    )
    saved(path, gzip.compress(text.getvalue().encode()) if ".gz" in suffix else text.getvalue())
    return 2 + bad_at + sum(text.count("\n") for _, text in notes[:bad_at])


@pytest.mark.parametrize("seed", range(25))
def test_each_note_is_annotated_once_under_its_own_id_or_is_listed(annotate, tmp_path, seed):
    rng, root, count = random.Random(seed), tmp_path / "corpus", 0
    expected, left_out = ["first"], []
    saved(root / "first.txt", "cough")
    for number in range(rng.randint(1, 7)):
        folder = root.joinpath(
            *rng.sample(["ward", "year=2026", "old notes", "отделение"], rng.randint(0, 2))
        )
        folder.mkdir(parents=True, exist_ok=True)
        suffix = rng.choice([*FORMATS, *FORMATS, ".txt", ".docx", "damaged", "README"])
        path = folder / f"part-{number}{suffix}"
        if suffix in FORMATS:
            make_id = rng.choice([*ID_KINDS.values()][: FORMATS[suffix]])
            texts = rng.choices(
                ["Has cough.", 'Said "no"; cough', "Seen today,\ncough", "кашель"], k=4
            )
            notes = [(make_id(count := count + 1), text) for text in texts]
            row = write_notes(path, suffix, notes, bad_at := rng.randrange(10))
            expected += [shown_id(id_) for n, (id_, _) in enumerate(notes) if n != bad_at]
            left_out += [f"{path}, row {row}"] * (bad_at < len(notes))
        elif suffix == ".txt":
            expected.append(saved(path, "cough").relative_to(root).with_suffix("").as_posix())
        elif suffix == "README":
            saved(folder / "README.txt", "No note has a cough.")
        else:
            damaged = path if suffix == ".docx" else folder / f"part-{number}.parquet"
            left_out.append(str(saved(damaged, b"PAR1 cough")))

    rows, said = annotate(root, status=3 if left_out else 0)
    assert Counter(ids(rows)) == Counter(expected)
    assert sorted(re.findall("^skipped (.*?): ", said, re.MULTILINE)) == sorted(left_out)


def test_the_shared_cases_of_notes(annotate, shared, sample_index, tmp_path):
    cases = shared / "cases/defaults"
    assert "--encoding" in annotate(cases / "notes_one_cut_letter.csv", status=2)[1]
    rows, said = annotate(cases / "notes_bytes", status=3)
    for file in (cases / "notes_bytes").iterdir():
        assert (file.stem in ids(rows)) != (f"skipped {file}" in said), file.name
    assert {"good", "cp1251_long"} <= set(ids(rows))
    assert "in 2 documents" in annotate(cases / "export_with_readme")[1]
    assert "in 2 documents" in annotate(cases / "notes_tab_delimited.txt", "--column=text")[1]

    link = "link", "--index", sample_index, "-o", tmp_path / "coded.xlsx"
    for name, remedy in (("terms_one_cut_letter", "--encoding"), ("two_term_columns", "--column")):
        assert remedy in invoke("linker", *link, cases / f"{name}.csv", status=2).stderr
    invoke("linker", *link, cases / "two_term_columns.csv", "--column", "Reported term")
    assert sheet_rows(tmp_path / "coded.xlsx")[1][4].lower() == "headache"
    said = invoke("linker", *link, cases / "split_formulas.xlsx", "--split", status=2).stderr
    assert "would break its formulas" in said
