"""Cohorts, and notes as hospitals store them."""

import html
import random

import pytest
from support import ROOT, invoke, load, own_ids, sheet_rows, write_table

from linker import Linker
from linker.text.spans import parse_spans

COHORT = ROOT / "examples/cohort"
NOTES = [
    ("G", "Angina pectoris. Allergic to bisoprolol."),
    ("H", "Стенокардия. Бисопролол противопоказан."),
    ("I", "Анамнез жизни: ИБС, постоянно принимает метопролол 50 мг."),
    ("J", "Перенес инфаркт миокарда."),
    ("J", "Эналаприл заменен на бисопролол."),
    ("K", "ИБС. Бисопролол заменен на эналаприл."),
]


@pytest.fixture
def cohort(tmp_path):
    load(index := tmp_path / "index", COHORT / "names.tsv", selection=own_ids("EX"))
    notes = write_table(tmp_path / "notes.tsv", ["patient", "text"], NOTES)

    def select(*criteria, suffix=".parquet"):
        mentions, output = tmp_path / f"mentions{suffix}", tmp_path / "cohort.csv"
        invoke("linker", "annotate", notes, "--keep", "patient", "-o", mentions, "--index", index)
        asked = "cohort", mentions, "--by", "patient", "-o", output, "--index", index
        invoke("linker", *asked, *criteria)
        header, *rows = sheet_rows(output)
        return [dict(zip(header, row, strict=False)) for row in rows]

    return select


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_a_cohort_has_each_patients_evidence(cohort, suffix):
    rows = cohort("--has", "EX:ihd", "--takes", "EX:beta-blocker", suffix=suffix)
    assert [(row["patient"], row["text"]) for row in rows] == [
        ("I", "ИБС"), ("I", "метопролол"), ("J", "инфаркт миокарда"), ("J", "бисопролол"),
    ]  # fmt: skip
    assert NOTES[2][1][int(rows[1]["start"]) : int(rows[1]["end"])] == "метопролол"
    assert rows[1]["dosing"] == "50 мг"


def test_allergies_and_exclusions(cohort):
    assert [row["patient"] for row in cohort("--allergic-to", "EX:beta-blocker")] == ["G"]
    untreated = cohort("--has", "EX:ihd", "--without", "EX:beta-blocker")
    assert [row["patient"] for row in untreated] == ["G", "H", "K"]


def test_a_header_that_was_retyped_gives_the_same_cohort(cohort, tmp_path):
    cohort("--has", "EX:ihd", suffix=".csv")
    header, *rows = sheet_rows(tmp_path / "mentions.csv")
    retyped = write_table(tmp_path / "retyped.tsv", [f" {t.upper()} " for t in header], rows)
    asked = "--by", "patient", "--has", "EX:ihd", "--index", tmp_path / "index"
    invoke("linker", "cohort", retyped, *asked, "-o", again := tmp_path / "again.csv")
    assert sheet_rows(again) == sheet_rows(tmp_path / "cohort.csv")


def test_an_index_without_a_hierarchy_is_refused(sample_index, tmp_path):
    mentions, index = tmp_path / "mentions.csv", ("--index", sample_index)
    invoke("linker", "annotate", COHORT / "notes.csv", "--keep", "patient", "-o", mentions, *index)
    asked = "cohort", mentions, "--by", "patient", "--has", "C0027051", "-o", tmp_path / "a.csv"
    assert "has no hierarchy" in invoke("linker", *asked, *index, status=2).stderr
    invoke("linker", *asked, "--exact", *index)
    assert [row[0] for row in sheet_rows(tmp_path / "a.csv")] == ["patient", "C"]


def as_html(text, rng):
    def word(plain):
        return rng.choice(["{}"] * 8 + ["<b>{}</b>", '<span class="fever">{}</span>']).format(plain)

    lines = (" ".join(map(word, html.escape(line).split(" "))) for line in text.split("\n"))
    return f"<html><style>p {{stroke: red}}</style><body><p>{'<br>'.join(lines)}</p></body></html>"


def as_rtf(text, rng):
    def letter(plain):
        if plain.isascii():
            return "\\" * (plain in "\\{}") + plain
        if (byte := plain.encode("cp1251", "ignore")) and rng.random() < 0.5:
            return f"\\'{byte.hex()}"
        return f"\\u{ord(plain)}?"

    def word(plain):
        return rng.choice(["%s"] * 9 + [r"{\b %s}"]) % "".join(map(letter, plain))

    body = "\\line\n".join(" ".join(map(word, line.split(" "))) for line in text.split("\n"))
    return r"{\rtf1\ansi\ansicpg1251{\fonttbl{\f0 Cough Sans;}}\f0 " + body + "}"


@pytest.mark.parametrize("wrap", [as_html, as_rtf])
def test_real_notes_give_the_same_mentions_in_markup(shared, sample_index, wrap):
    def facts(result):
        flags = result.present, result.negated, result.historical, result.drug_status
        return result.candidates[0].cui, *flags

    rng, files = random.Random(0), sorted((shared / "data/domains/texts").glob("*ruccon*"))
    same = total = 0
    with Linker.open(sample_index) as linker:
        for text in (file.read_text("utf-8") for file in files):
            plain, marked = linker.annotate(text), linker.annotate(stored := wrap(text, rng))
            same += sum(facts(a) == facts(b) for a, b in zip(plain, marked, strict=False))
            total += max(len(plain), len(marked))
            assert all(parse_spans(r.spans)[-1][1] <= len(stored) for r in marked)
    assert total > 100 and same >= 0.99 * total
