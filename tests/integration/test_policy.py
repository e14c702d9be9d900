"""What may be `auto`: not a cell that says more than its concept, whatever a fit has learned."""

import csv
import random

import pytest
from invented import athena, saved, tab_separated
from support import (
    ROOT,
    coded_rows,
    invoke,
    load,
    own_ids,
    sheet_rows,
    vocabulary,
    with_headers,
    write_table,
)

from linker import Linker

MEDDRA = ROOT / "examples/meddra"
HISTORY = {"text": "Reported term", "cui": "LLT code"}
CHANGES = {
    "ENG": (
        "{} with bleeding", "{} relief", "stopped {}", "postoperative {}", "no {}", "{} denied",
        "{}?", "mother has {}", "{} in her brother", "prevention of {}", "decreased {}", "non-{}",
    ),
    "RUS": (
        "{} с кровью", "{} после операции", "{} прошла", "нет {}", "{} отрицает", "{}?",
        "{} у матери", "{} у ребенка", "профилактика {}", "снижение {}", "риск {}", "без {}",
    ),
}  # fmt: skip
OPPOSITES = {"hyper": "hypo", "left": "right", "acute": "chronic", "гипер": "гипо", "лев": "прав"}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    index = tmp_path_factory.mktemp("fitted") / "index"
    load(index, MEDDRA / "1.0", MEDDRA / "last_year.csv", selection=with_headers(**HISTORY))
    columns = [f"--column={role}={header}" for role, header in HISTORY.items()]
    invoke("loader", "fit", MEDDRA / "last_year.csv", *columns, "--index", index)
    return index


def test_each_reason_names_what_failed(fitted, tmp_path):
    reasons = {
        "vomiting blood": "'blood'",
        "рвота с кровью": "кров",
        "headache relief": "'relief'",
        "migraine-like": "'like'",
        "about to vomit": "'about'",
        "felt like vomiting": "'like'",
        "headache denied": "negated",
        "мигрень?": "uncertain",
        "migraine prophylaxis": "",
        "rash in her son": "other_person",
        "Headache, Nausea": "--split",
        "Skin conditions": "grouping",
    }
    rows, _ = coded_rows(fitted, tmp_path, [*reasons, "severe headache", "сильная рвота"])
    for row, reason in zip(rows, reasons.values(), strict=False):
        assert row["status"] == "review" and reason in row["review_reason"], row
        assert float(row["confidence"]) < 0.8
    assert [(row["status"], row["review_reason"]) for row in rows[-2:]] == [("auto", "")] * 2
    rows, _ = coded_rows(fitted, tmp_path, ["Headache, Nausea", "rash, vomiting blood"], "--split")
    assert [row["status"] for row in rows] == ["auto", "auto", "review", "review"]


def test_suicidal_is_not_a_suicide(tmp_path):
    rows = [("C9000001", "ENG", "DISO", "suicide"), ("C9000001", "RUS", "DISO", "суицид")]
    load(index := tmp_path / "index", vocabulary(tmp_path / "names.tsv", rows))
    coded, _ = coded_rows(index, tmp_path, ["suicidal", "суицидальный"], "--min-confidence", "0")
    assert [row["status"] for row in coded] == ["review", "review"]


def test_python_gives_the_same_verdict(fitted):
    with Linker.open(fitted) as linker:
        result = linker.link("vomiting blood", min_confidence=0.8)
    assert result.abstained and "'blood'" in result.review_reason


@pytest.mark.slow
def test_no_changed_name_is_auto_as_the_unchanged_concept(shared, tmp_path):
    """The least confidence is 0, so only the policy holds a row back."""
    rng, files = random.Random(0), ("safety_terms.tsv", "mkb_terms.tsv")
    for file, lang in zip(files, CHANGES, strict=True):
        load(
            index := tmp_path / lang,
            source := shared / "data/coding" / file,
            selection=own_ids("X", "DISO"),
        )
        with source.open(encoding="utf-8") as table:
            names = [row["name"] for row in csv.DictReader(table, delimiter="\t")]
        names = rng.sample([name for name in names if name.isascii() == (lang == "ENG")], 1000)

        def changed(name, frames=CHANGES[lang]):
            adding = [frame for frame in frames if frame.strip("{} ") not in name.lower()]
            opposed = (name.replace(a, b) for a, b in OPPOSITES.items() if a in name)
            return next(opposed, rng.choice(adding).format(name.lower()))

        before, _ = coded_rows(index, tmp_path, names)
        after, _ = coded_rows(index, tmp_path, map(changed, names), "--min-confidence", "0")
        unchanged = [
            (old["term"], new["term"])
            for old, new in zip(before, after, strict=True)
            if (new["status"], new["cui"]) == ("auto", old["cui"]) and new["match"] != "exact"
        ]
        assert unchanged == []


def test_a_current_official_name_outranks_the_history(tmp_path):
    rows = [("Pyrexia", "90000010")] * 3 + [("odd turn", "90000004"), ("odd turn", "90000003")]
    history = write_table(tmp_path / "history.tsv", ["text", "cui"], rows)
    index, conflicts = tmp_path / "index", tmp_path / "conflicts.csv"
    sources = MEDDRA / "1.0", history, "--encoder", "mini"
    invoke("loader", "ingest", *sources, "--conflicts", conflicts, "--index", index)
    assert {row[2].lower() for row in sheet_rows(conflicts)[1:]} == {"pyrexia", "odd turn"}
    assert coded_rows(index, tmp_path, ["pyrexia"])[0][0]["name"] == "Pyrexia"
    invoke("loader", "correct", "Pyrexia", "Rash", "--index", index)
    assert coded_rows(index, tmp_path, ["pyrexia"])[0][0]["name"] == "Rash"


def test_a_wording_on_which_past_coding_disagrees_needs_review(tmp_path):
    usual, other = "90000004", "90000003"
    rows = [("odd turn", usual)] * 6 + [("odd turn", other)] * 2
    rows += [("queer spell", usual)] * 19 + [("queer spell", other)]
    rows += [("Pyrexia", "90000010")] * 3
    history = write_table(tmp_path / "history.tsv", ["text", "cui"], rows)
    load(index := tmp_path / "index", MEDDRA / "1.0", history)
    terms = ["odd turn", "severe odd turn", "queer spell", "pyrexia"]
    coded, _ = coded_rows(index, tmp_path, terms, "--min-confidence", "0")
    assert [row["status"] for row in coded] == ["review", "review", "auto", "auto"]
    assert coded[0]["review_reason"] == "past coding disagrees: 6 of 8 chose this concept"
    invoke("loader", "correct", "odd turn", "Rash", "--index", index)
    assert coded_rows(index, tmp_path, ["odd turn"])[0][0]["review_reason"] == ""


def test_past_coding_can_doubt_a_shortened_heading_but_not_a_whole_one(tmp_path):
    headings = [
        ("E66", "Ожирение", ""),
        ("E66.0", "Ожирение от избытка калорий", "E66"),
        ("E66.9", "Ожирение неуточненное", "E66"),
    ]
    terms = ["ожирение", "ожирение неуточненное"]
    codes = write_table(tmp_path / "codes.tsv", ["code", "name", "parent"], headings)
    rows = [(term, "MKB:E66.0") for term in terms] + [("ожирение", "MKB:E66.9")]
    history = write_table(tmp_path / "history.tsv", ["text", "cui"], rows)
    load(index := tmp_path / "index", codes, history, selection=own_ids("MKB", "DISO"))
    (short, whole), _ = coded_rows(index, tmp_path, terms, "--min-confidence", "0")
    assert short["review_reason"] == "past coding disagrees: 1 of 2 chose this concept"
    assert (whole["status"], whole["cui"]) == ("auto", "MKB:E66.9")


def test_a_notes_own_definition_outranks_a_correction(tmp_path):
    names = "mitral stenosis", "multiple sclerosis"
    rows = [(f"C900000{n}", "ENG", "DISO", name) for n, name in enumerate(names)]
    load(index := tmp_path / "index", vocabulary(tmp_path / "names.tsv", rows))
    invoke("loader", "correct", "MS", names[1], "--index", index)
    with Linker.open(index) as linker:
        results = linker.annotate("Known mitral stenosis (MS). Her MS is mild.")
        assert {result.candidates[0].cui for result in results} == {"C9000000"}
        assert linker.link("MS").candidates[0].cui == "C9000001"


def test_a_code_that_cannot_be_filed_needs_review(shared, tmp_path):
    cases = shared / "cases/defaults"
    load(two := tmp_path / "two", cases / "umls_two_pts")
    row = coded_rows(two, tmp_path, ["Yellow stone sickness"], "--codes", "MDR")[0][0]
    assert row["status"] == "review" and len(row["MDR"].split(";")) == 2
    load(mkb := tmp_path / "mkb", cases / "mkb_small.tsv", selection=own_ids("MKB", "DISO"))
    row = coded_rows(mkb, tmp_path, ["Пупочная грыжа"])[0][0]
    assert row["status"] == "review" or row["cui"] == "MKB:K42.9"


def test_a_product_is_compared_by_ingredient_strength_and_form(tmp_path):
    names = [
        "simvastatin", "simvastatin 20 MG Oral Tablet", "simvastatin 40 MG Oral Tablet",
        "lovastatin 10 MG Oral Tablet", "metformin 1000 MG Oral Tablet", "metformin",
    ]  # fmt: skip
    rows = [(f"C900000{n}", "ENG", "CHEM", name) for n, name in enumerate(names)]
    load(index := tmp_path / "index", vocabulary(tmp_path / "names.tsv", rows))
    terms = {
        "simvastatin 20 mg tablet": names[1],
        "tab simvastatin 40mg": names[2],
        "metformin 1 g tablets": names[4],
        "simvastatin 10 mg tablet": names[0],
    }
    coded, _ = coded_rows(index, tmp_path, terms)
    assert [row["name"] for row in coded] == list(terms.values())
    assert {row["status"] for row in coded[:3]} == {"auto"}


def test_a_value_is_carried_to_usagi_and_back(tmp_path):
    tables = athena()
    tables["CONCEPT"] += [
        (8, "Past event", "Observation", "SNOMED", "Clinical Finding", "S", "108", ""),
        (9, "Past glass fever", "Observation", "ICD10", "ICD10 code", "", "Z3", ""),
    ]
    tables["CONCEPT_RELATIONSHIP"] += [(9, 8, "Maps to", ""), (9, 2, "Maps to value", "")]
    load(index := tmp_path / "index", saved(tmp_path / "athena", tab_separated(tables)))
    # The value's own name is a close rival, which lowers the confidence. The policy lets it pass.
    row = coded_rows(index, tmp_path, ["Past glass fever"])[0][0]
    assert (row["cui"], row["value_cui"]) == ("OMOP:8", "OMOP:2")
    assert (row["status"], row["review_reason"]) == ("review", "the confidence is under 0.8")
    row = coded_rows(index, tmp_path, ["Past glass fever"], "--min-confidence", "0.5")[0][0]
    assert (row["cui"], row["value_cui"], row["status"]) == ("OMOP:8", "OMOP:2", "auto")

    def written(format):
        asked = "link", tmp_path / "terms.tsv", "--format", format, "--index", index
        invoke("linker", *asked, "-o", output := tmp_path / f"{format}.csv")
        header, *rows = sheet_rows(output)
        return output, [dict(zip(header, row, strict=True)) for row in rows]

    assert [row["target_concept_id"] for row in written("source-to-concept-map")[1]] == ["0"]
    usagi, rows = written("usagi")
    targets = [(row["mappingType"], row["conceptId"]) for row in rows]
    assert targets == [("MAPS_TO", "8"), ("MAPS_TO_VALUE", "2")]
    approved = usagi.read_text("utf-8").replace("UNCHECKED", "APPROVED")
    usagi.write_text(approved.replace("Past glass fever", "had it once"), "utf-8")
    invoke("loader", "correct", "--from", usagi, "--index", index)
    row = coded_rows(index, tmp_path, ["had it once"])[0][0]
    assert (row["cui"], row["value_cui"], row["match"]) == ("OMOP:8", "OMOP:2", "correction")
