"""Aliases, drugs that the index lacks, and the headings of a classification."""

import json

import openpyxl
import pytest
from support import SAMPLE, coded_rows, invoke, load, sample_rows, top, vocabulary, write_table

from linker import Linker
from linker.text.headings import names_in_heading
from linker.text.typos import is_typo_of
from loader.sources.records import Selection

ASPIRIN, WARFARIN, HEPARIN = "C0004057", "C0043031", "C0019134"
MORE = [
    ("C9000001", "RUS", "CHEM", "аспирин + ибупрофен"),
    ("C9000002", "ENG", "CHEM", "glassol"),
    ("C9000003", "ENG", "CHEM", "twinol"),
    ("C9000004", "ENG", "CHEM", "twinol"),
]
ALIASES = [
    ("Тромбостекс®", "Ацетилсалициловая кислота"),
    ("Варфарекс", WARFARIN),
    ("Дуоболин", "Ибупрофен+[Аспирин]"),
    ("Гепаварф", "гепарин + варфарин"),
    ("Стеклол", "glassol"),
    ("Двойнол", "twinol"),
    ("Неведин", "аспирон"),
    ("Полупар", "аспирин + неизвестнин"),
    ("Травушка", "~"),
]


def test_aliases_follow_their_targets(location, tmp_path):
    aliases = write_table(tmp_path / "brands.tsv", ("alias", "target"), ALIASES)
    report = load(location, aliases, vocabulary(tmp_path / "v.tsv", sample_rows() + MORE))
    assert report.unresolved_targets == ["twinol", "аспирон", "аспирин + неизвестнин"]
    with Linker.open(location) as linker:
        for text, cui in (
            ("тромбостексом", ASPIRIN),
            ("Варфарекс 2,5 мг", WARFARIN),
            ("Дуоболин", "C9000001"),
        ):
            first = linker.link(text).candidates[0]
            assert (first.cui, first.match, "alias" in first.found_by) == (cui, "variant", True)
        assert [part.candidates[0].cui for part in linker.link("Гепаварф").parts] == [
            HEPARIN,
            WARFARIN,
        ]
        assert linker.concept("C9000002").preferred == {"ENG": "glassol"}
        assert "alias" not in linker.link("аспирин").candidates[0].found_by
        notes = pytest.importorskip("pandas").DataFrame(
            {"text": ["Лечился стеклолом и Гепаварфом."]}
        )
        assert [*linker.annotate_frame(notes, "text").cui] == ["C9000002", HEPARIN, WARFARIN]
    moved = [("C9000009" if row[3] == "glassol" else row[0], *row[1:]) for row in MORE]
    assert (
        load(location, aliases, vocabulary(tmp_path / "v.tsv", sample_rows() + moved)).embedded == 0
    )
    assert top(location, "Стеклол").cui == "C9000009"


def test_the_state_register_and_a_file_of_rewrites_go_in_as_they_come(tmp_path):
    trade, inn = (
        "Торговое наименование\nлекарственного препарата",
        "Международное непатентованное или химическое наименование",
    )
    book = openpyxl.Workbook()
    book.active.title = "Действующий"
    for row in (
        ["Государственный реестр"],
        [],
        [],
        [],
        [None, "Номер", trade, inn],
        [None, "1", "Варфарекс®", "Варфарин"],
        [None, "2", "Сбор", "~"],
    ):
        book.active.append(row)
    book.save(register := tmp_path / "grls.xlsx")
    rewrites = write_table(
        tmp_path / "r.tsv",
        ("text", "type", "rewrite"),
        [("мутит", "DISO", "Nausea"), ("ох", "DISO", ""), ("ах", "CHEM", "Nausea")],
    )
    load(index := tmp_path / "index", SAMPLE)
    columns = "--column", f"alias={' '.join(trade.split())}", "--column", f"target={inn}"
    done = invoke(
        "loader", "ingest", SAMPLE, register, rewrites, *columns, "--index", index, "--json"
    )
    assert json.loads(done.stdout)["unresolved_targets"] == ["Nausea"] and "Nausea" in done.stderr
    assert [top(index, text).cui for text in ("варфарекса", "мутит")] == [WARFARIN, "C0027497"]


def test_a_vocabulary_keeps_its_own_columns_alias_and_target(tmp_path):
    header = "CUI", "type", "name", "alias", "target"
    table = write_table(
        tmp_path / "v.tsv", header, [("C9000001", "CHEM", "glassol", "GL", "kinase")]
    )
    assert load(tmp_path / "index", table).sources[0].kind == "vocabulary"


def test_no_drug_is_auto_by_likeness_alone(sample_index, tmp_path):
    terms = "Аспиринекс", "варфарекс 5 мг", "hepatorin", "ибупрафен", "methotrexte 10 mg"
    rows, _ = coded_rows(sample_index, tmp_path, terms, "--type=CHEM", "--min-confidence=0")
    assert [row["status"] for row in rows] == ["review"] * 3 + ["auto"] * 2
    assert all(float(row["confidence"]) < 0.8 for row in rows[:3])
    pairs = (
        ("methanol", "ethanol"),
        ("sodium sulfite", "sodium sulfate"),
        ("vitamin B6", "vitamin B1"),
    )
    assert not any(is_typo_of(*pair) for pair in pairs)


CLASSIFICATION = [
    ("J00-J06", "ОСТРЫЙ БРОНХИТ И ЕГО РОДНЯ (J00-J06)", "", "block"),
    ("J00", "Острый назофарингит [насморк]", "J00-J06", "category"),
    ("J01", "Острый бронхит", "J00-J06", "category"),
    ("J01.8", "Другой острый бронхит", "J01", "subcategory"),
    ("J01.9", "Острый бронхит неуточненный", "J01", "subcategory"),
    ("J02", "Злокачественное новообразование", "J00-J06", "category"),
    ("J02.1", "Шейки матки", "J02", "subcategory"),
    ("J03", "Хроническая обструктивная болезнь легких", "J00-J06", "category"),
]


def test_a_classifications_headings_are_read(tmp_path):
    table = write_table(tmp_path / "icd.tsv", ("code", "name", "parent", "level"), CLASSIFICATION)
    selection = Selection(prefixes={"": "ICD"}, default_group="DISO")
    assert load(tmp_path / "index", table, selection=selection).sources[0].is_classification
    wanted = {
        "насморк": "J00",
        "о. назофарингит": "J00",
        "о. бронхит": "J01.9",
        "злокачественное новообразование ш/м": "J02.1",
        "ХОБЛ 2 ст., обострение": "J03",
    }
    with Linker.open(tmp_path / "index") as linker:
        firsts = [result.candidates[0] for result in linker.link_many(wanted)]
    assert [first.cui for first in firsts] == [f"ICD:{code}" for code in wanted.values()]
    assert "search" not in {first.match for first in firsts}
    assert firsts[0].preferred == {"RUS": "Острый назофарингит [насморк]"}
    assert names_in_heading("Пролапс [пролабирование] клапана", "") == [
        "Пролапс клапана",
        "пролабирование клапана",
    ]


def test_a_word_is_not_glossed_as_its_look_alike(tmp_path):
    names = [
        ("наджелудочковая тахикардия", "supraventricular tachycardia"),
        ("наджелудочковая аритмия", "supraventricular arrhythmia"),
    ]
    rows = [
        (f"C900000{n}", lang, "DISO", name)
        for n, pair in enumerate(names)
        for lang, name in zip(("RUS", "ENG"), pair, strict=True)
    ]
    load(tmp_path / "index", vocabulary(tmp_path / "v.tsv", sample_rows() + rows))
    with Linker.open(tmp_path / "index") as linker:
        plain, prefixed = (
            linker.link(f"{start}желудочковая одышка").gloss for start in ("", "над")
        )
    assert "supraventricular" in prefixed and "supraventricular" not in plain
