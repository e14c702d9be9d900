"""What is a mention in a note, and what is none."""

import csv

import pytest
import spacy
from support import (
    ROOT,
    SAMPLE,
    annotations,
    coded_rows,
    invoke,
    load,
    sheet_rows,
    vocabulary,
)

from linker import Linker

NAMES = [
    *(
        "отек",
        "бисопролол",
        "сахарный диабет 2 типа",
        "type 2 diabetes mellitus",
        "COVID-19",
        "vitamin B12",
    ),
    *(
        "pre-eclampsia",
        "тромбоцитопения",
        "хронический гастрит",
        "эрозия шейки матки",
        "poly(lactic acid)",
    ),
    *(
        "chronic kidney disease stage 3",
        "chest pain",
        "back pain",
        "neck pain",
        "hepatitis B",
        "hepatitis C",
    ),
    *("рак желудка", "рак кишечника", "почечная недостаточность", "печеночная недостаточность"),
    *("ever", "let", "ALL", "НА", "умеренный", "недостаточность", "cough", "no appetite"),
]
FOUND = {
    "Отеки голеней. Принимает бисопролол.": ["отек", "бисопролол"],
    "Сахарный диабет 2-го типа и тромбоцито-\nпения.": [
        "сахарный диабет 2 типа",
        "тромбоцитопения",
    ],
    "Has diabetes mellitus type II and COVID19.": ["type 2 diabetes mellitus", "COVID-19"],
    "Vitamin B-12 for preeclampsia.": ["vitamin B12", "pre-eclampsia"],
    "Хр. гастрит, эрозия ш/м.": ["хронический гастрит", "эрозия шейки матки"],
    "A poly(lactic acid) stent.": ["poly(lactic acid)"],
    "Chronic kidney disease, stage 3.": ["chronic kidney disease stage 3"],
    "Neck and back pain, chest tightness.": ["neck pain", "back pain"],
    "Hepatitis B and C.": ["hepatitis B", "hepatitis C"],
    "Рак желудка и кишечника.": ["рак желудка", "рак кишечника"],
    "Почечная и печеночная недостаточность.": [
        "почечная недостаточность",
        "печеночная недостаточность",
    ],
    "Clear chest.Pain in the calf.\nSite: chest\nPain: 0/10": [],
    "Did you ever let it rest?\nALL OTHER SYSTEMS ARE NORMAL.\nЖАЛОБЫ НА СЛАБОСТЬ": [],
    "Умеренная недостаточность.": [],
    "Treated for ALL in May.": ["ALL"],
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finding")
    rows = [
        (f"C9{n:06}", "ENG" if name.isascii() else "RUS", "DISO", name)
        for n, name in enumerate(NAMES)
    ]
    load(folder / "index", vocabulary(folder / "names.tsv", rows))
    return folder / "index"


def test_every_accepted_spelling_is_found_and_no_ordinary_word(index):
    with Linker.open(index) as linker:
        for text, results in zip(FOUND, linker.annotate_many(FOUND, longest=True), strict=True):
            assert [r.candidates[0].name for r in results] == FOUND[text]
            assert [r.text for r in results] == [
                text[slice(*map(int, r.spans.split("-")))] for r in results
            ]


def test_corrections_add_and_remove_mentions(tmp_path):
    load(index := tmp_path / "index", SAMPLE)
    for text, concept in (("ватные ноги", "C0012833"), ("кашель", "none")):
        invoke("loader", "correct", text, concept, "--index", index)
    with Linker.open(index) as linker:
        [result] = linker.annotate("Кашель, жалуется на ватных ногах.")
        assert (result.text, result.type, result.candidates[0].cui) == (
            "ватных ногах",
            "DISO",
            "C0012833",
        )
        assert [r.text for r in linker.annotate("Кашель.", corrections=False)] == ["Кашель"]


def test_an_undefined_acronym_needs_support(tmp_path):
    rows = [("1", "ПП", "DISO", "C0036341"), ("1", "ЛЖ", "DISO", "C0011570")]
    rows += [(str(n), "ФП", "DISO", "C0004238") for n in range(3)]
    load(tmp_path / "index", SAMPLE, annotations(tmp_path / "gold.tsv", rows))
    with Linker.open(tmp_path / "index") as linker:
        results = linker.annotate("ПП 50 мм, ФП, АГ. Левый желудочек расширен, ЛЖ 60 мм.")
    assert [(r.text, r.abstained) for r in results if r.text.isupper()] == [
        ("ПП", True), ("ФП", False), ("АГ", False), ("ЛЖ", False)
    ]  # fmt: skip
    assert results[-1].candidates[0].name == "левый желудочек"


def test_a_cell_that_denies_its_finding_is_never_auto(index, tmp_path):
    options = "--min-confidence=0", "--review", tmp_path / "queue.csv"
    rows, _ = coded_rows(
        index, tmp_path, ["no cough", "отеков нет", "no appetite", "cough"], *options
    )
    assert [row["status"] for row in rows] == ["review", "review", "auto", "auto"]
    header, *queue = sheet_rows(
        tmp_path / "queue.csv", "\t" if "\t" in (tmp_path / "queue.csv").read_text() else ","
    )
    assert {row[header.index("review_reason")] for row in queue} == {
        "the text denies the finding (negated)"
    }


def test_the_flags_reach_every_output(sample_index, api, tmp_path):
    text = "Family history: possible asthma. Nixed cough."
    (note := tmp_path / "a.txt").write_text(text)
    (cues := tmp_path / "cues.toml").write_text('[negated]\nbefore = ["nixed"]')
    for name in ("brat", "a.html"):
        invoke(
            "linker",
            "annotate",
            note,
            "-o",
            tmp_path / name,
            "--cues",
            cues,
            "--index",
            sample_index,
        )
    attributes = [
        line for line in (tmp_path / "brat/a.ann").read_text().splitlines() if line[0] == "A"
    ]
    assert attributes[:4] == [
        "A1\tUncertain T1",
        "A2\tOtherPerson T1",
        "A3\tSection T1 family_history",
        "A4\tNegated T2",
    ]
    assert 'class="DISO uncertain other_person"' in (tmp_path / "a.html").read_text()
    first = api.post("/v1/annotate", json={"text": text}).json()["results"][0]
    assert (first["uncertain"], first["present"], first["section"]) == (
        True,
        False,
        "family_history",
    )
    nlp = spacy.blank("en")
    nlp.add_pipe("biomedical_linker", config={"index": sample_index, "cues": str(cues)})
    asthma, cough = nlp(text).ents
    assert (asthma._.other_person, asthma._.section, cough._.negated) == (
        True,
        "family_history",
        True,
    )


def test_the_cases(shared, tmp_path):
    load(index := tmp_path / "index", shared / "cases/notes_vocab.tsv")
    with (
        (shared / "cases/finding.tsv").open(encoding="utf-8") as file,
        Linker.open(index) as linker,
    ):
        for row in csv.DictReader(file, delimiter="\t"):
            text, mention = (row[title].replace("\\n", "\n") for title in ("text", "mention"))
            results = linker.annotate(text)
            if row["expect"]:
                assert linker.link(row["expect"]).candidates[0].cui in [
                    r.candidates[0].cui for r in results
                ], text
            else:
                assert mention not in [result.text for result in results]
    denied = [row[0] for row in sheet_rows(shared / "cases/sheets/denied.csv")[1:]]
    assert {
        row["status"] for row in coded_rows(index, tmp_path, denied, "--min-confidence=0")[0]
    } == {"review"}


@pytest.mark.slow
def test_real_names_are_found_inflected_in_sentences(shared, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import notes

    rows = notes.sampled_names(shared / "data")
    load(
        tmp_path / "index",
        vocabulary(tmp_path / "names.tsv", [tuple(row.values())[:4] for row in rows]),
    )
    with Linker.open(tmp_path / "index") as linker:
        accepted, missed = notes.missed_names(linker, rows)
    assert accepted > 1900 and len(missed) <= 0.01 * accepted, missed
