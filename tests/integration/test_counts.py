"""`linker count`, against pandas and against the SMQs of the small MedDRA."""

import random

import openpyxl
import pandas
import pytest
from support import ROOT, invoke, load, sheet_rows, write_table

MEDDRA = ROOT / "examples/meddra"
TERMS = [
    "Headache", "Nausea", "рвота", "Diarrhoea", "Rash", "Syncope", "Drowsiness", "Headache, Nausea",
    "rash; vomiting", "felt like a zombie", "no headache", "",
]  # fmt: skip


@pytest.fixture
def index(tmp_path):
    load(tmp_path / "index", MEDDRA / "1.0")
    return tmp_path / "index"


def coded(index, folder, rows, *options):
    sheet, output = write_table(folder / "a.tsv", ["Case", "Term"], rows), folder / "coded.parquet"
    invoke("linker", "link", sheet, "--split", "-o", output, "--index", index, *options)
    return output


def counts(index, sheet, *options):
    output = sheet.with_name("counts.parquet")
    invoke("linker", "count", sheet, "-o", output, "--index", index, *options)
    return pandas.read_parquet(output)


@pytest.mark.parametrize("seed", range(3))
def test_the_counts_are_those_of_pandas(index, tmp_path, seed):
    rng = random.Random(seed)
    rows = [(f"{rng.randrange(25):03}", rng.choice(TERMS)) for _ in range(120)]
    sheet = coded(index, tmp_path, rows, "--levels", "MDR")
    events, ours = pandas.read_parquet(sheet), counts(index, sheet)
    assert len(events) > len(rows)
    for level in ("PT", "HLT", "HLGT", "SOC"):
        for status, prefix in (("auto", ""), ("review", "review_")):
            theirs = events[events.status == status].groupby(f"MDR_{level}").Case
            own = ours[(ours.level == level) & (ours[f"{prefix}events"] > 0)].set_index("code")
            assert own[f"{prefix}events"].to_dict() == theirs.size().to_dict()
            assert own[f"{prefix}cases"].to_dict() == theirs.nunique().to_dict()
    assert ours[ours.level.isin(["all", "none"])][["events", "review_events"]].sum().sum() == len(
        events
    )
    without_levels = counts(index, coded(index, tmp_path, rows))
    assert without_levels.equals(ours)


def test_a_header_that_was_retyped_gives_the_same_counts(index, tmp_path):
    sheet = coded(index, tmp_path, [("1", "Headache"), ("2", "Rash")], "--levels", "MDR")
    header, *rows = sheet_rows(sheet)
    retyped = write_table(tmp_path / "retyped.tsv", [f" {t.upper()} " for t in header], rows)
    assert counts(index, retyped).equals(counts(index, sheet))


def test_an_smq_counts_its_active_terms_and_its_childrens(location, tmp_path):
    load(location, MEDDRA / "1.0")
    terms = "Vomiting", "Diarrhoea", "Nausea", "Headache", "Syncope"
    sheet = coded(location, tmp_path, list(zip("11234", terms, strict=True)))

    def of_smq(name, *options):
        table = counts(location, sheet, "--smq", name, *options)
        return table[table.level == "SMQ"][["events", "cases", "note"]].values.tolist()

    assert of_smq("upset digestion") == [[2, 1, "narrow search"]]
    assert of_smq("92000001", "--broad") == [[3, 2, "broad search"]]
    assert "A or (B and C), is not applied" in of_smq("Dulled alertness (SMQ)", "--broad")[0][2]
    listed = counts(location, sheet, "--smq", "Being sick", "--broad", "--list")
    assert listed[["case", "name"]].values.tolist() == [["1", "Vomiting"], ["2", "Nausea"]]
    asked = "count", sheet, "-o", tmp_path / "a.csv", "--smq", "upset", "--index", location
    assert "did you mean Upset digestion" in invoke("linker", *asked, status=2).stderr


def test_a_titled_workbook_is_counted_into_every_format(index, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Line listing"], [], ["Report", "Term"], [1, "Rash"], [1, "rash"], [2, "Rash"]):
        book.active.append(row)
    book.save(sheet := tmp_path / "a.xlsx")
    invoke("linker", "link", sheet, "-o", (output := tmp_path / "coded.xlsx"), "--index", index)
    for suffix in (".xlsx", ".csv", ".html"):
        target = tmp_path / f"counts{suffix}"
        invoke("linker", "count", output, "--column", "case=Report", "-o", target, "--index", index)
        if suffix == ".html":
            assert "Skin conditions" in target.read_text("utf-8")
        else:
            assert ["PT", "90000010", "Rash", "3", "2"] in [row[:5] for row in sheet_rows(target)]


@pytest.mark.parametrize(
    ("rows", "said"), [([("1", "Rash"), ("", "Rash")], "its case is blank"), (None, "`link` wrote")]
)
def test_what_would_be_miscounted_is_refused(index, tmp_path, rows, said):
    sheet = coded(index, tmp_path, rows) if rows else MEDDRA / "reports.csv"
    done = invoke("linker", "count", sheet, "-o", tmp_path / "a.csv", "--index", index, status=2)
    assert said in done.stderr and not (tmp_path / "a.csv").exists()
