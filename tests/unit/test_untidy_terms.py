import pytest

from linker.tables.cells import guarded, unguarded
from linker.text.dosing import doses, shorter_forms
from linker.text.equivalence.equivalents import Equivalents
from linker.text.lists import parts_of


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("Аспирин 100 мг таб.", ["Аспирин 100 мг", "Аспирин таб", "Аспирин"]),
        (
            "Ибупрофен, табл. п/о 200мг №20",
            ["Ибупрофен, 200мг", "Ибупрофен, табл. п/о №20", "Ибупрофен"],
        ),
        ("heparin 5000 IU/ml", ["heparin"]),
        ("warfarin (2.5 mg)", ["warfarin"]),
        ("dexamethasone i.v.", ["dexamethasone"]),
        ("инсулин в ампулах", ["инсулин"]),
        ("vitamin B12 500mcg", ["vitamin B12"]),
        ("heparin 25 000 IU", ["heparin"]),
        ("salbutamol 2 puffs q4h prn", ["salbutamol"]),
        ("Цефтриаксон 1,0 в/м", ["Цефтриаксон"]),
        ("вакцина от гриппа", []),
        ("interleukin 6", []),
        ("5-fluorouracil", []),
        ("captopril", []),
        ("100 mg tablets", []),
    ],
)
def test_dosing_is_set_aside_step_by_step(text, forms):
    assert shorter_forms(text) == forms


def test_a_dose_is_the_same_in_either_language():
    assert doses("0,50 мг") == doses(".5mg") != doses("5 mg") != doses("5 g")
    assert doses("25 000 МЕ") == doses("25,000 IU") == doses("25000 units")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("тошнота и рвота", ["тошнота", "рвота"]),
        ("nausea/vomiting", ["nausea", "vomiting"]),
        ("rash, itching, and fever.", ["rash", "itching", "fever"]),
        ("aspirin 1,5 g + heparin 10 IU/ml", ["aspirin 1,5 g", "heparin 10 IU/ml"]),
        ("pain (left, right); cough", ["pain (left, right)", "cough"]),
        ("Аспирин, 100 мг, в/в", []),
        ("glucose 50 mg/ml", []),
        ("2,4-dinitrophenol", []),
        ("hepatitis B and C", ["hepatitis B", "hepatitis C"]),
        ("diabetes type 1 and 2", ["diabetes type 1", "diabetes type 2"]),
        ("Nausea. Vomiting.", ["Nausea", "Vomiting"]),
        ("Hepatitis B. Asthma", ["Hepatitis B", "Asthma"]),
        ("Хр. гастрит. Остр. Бронхит", ["Хр. гастрит", "Остр. Бронхит"]),
        ("ИБС. Зуд. Сыпь", ["ИБС", "Зуд", "Сыпь"]),
        ("ХР. ГАСТРИТ", []),
        ("Сах. Диабет", []),
        ("E. Coli infection", []),
        ("St. John's wort", []),
        ("1) rash 2) fever", ["rash", "fever"]),
        ("1. Астма 2. Гастрит", ["Астма", "Гастрит"]),
        ("nausea with vomiting", ["nausea", "vomiting"]),
        ("тошнота с рвотой", ["тошнота", "рвотой"]),
        ("боль с утра", []),
        ("Headache, severe", []),
        ("кашель, очень сильный", []),
        ("Гипертоническая болезнь, 3 ст, риск 3", []),
        ("left and right knee pain", []),
        ("cough, severe, nausea, grade 2", ["cough, severe", "nausea, grade 2"]),
        ("severe, persistent cough and fever", ["severe, persistent cough", "fever"]),
        ("Хр. гастрит, обострение. Анемия", ["Хр. гастрит, обострение", "Анемия"]),
        ("1) rash 2) severe, persistent cough", ["rash", "severe, persistent cough"]),
        ("headache and feeling bad", ["headache", "feeling bad"]),
        ("сердце и легкие", ["сердце", "легкие"]),
        ("pain associated with menses", []),
        ("Lipitor 20 mg, for pain", []),
        ("aspirin 1 g for pain, heparin", ["aspirin 1 g for pain", "heparin"]),
    ],
)
def test_lists_are_split(text, parts):
    assert parts_of(text) == parts


def test_equivalent_terms_find_each_other_and_no_others():
    terms = Equivalents()
    for text in ("головная боль", "renal failure", "HER2+ tumour"):
        terms.add(text, text)
    found = [terms.find(t) for t in ("Головными болями", "Failure, Renal", "HER2- tumour", "боль")]
    assert found == [["головная боль"], ["renal failure"], [], []]


@pytest.mark.parametrize("text", ["=1+1", "'=1", "@a", "-a", "+7 (1)", "\tx", "'a", "-5", "-", ""])
def test_a_guard_comes_off_again(text):
    assert unguarded(guarded(text)) == text
    assert (guarded(text) == text) == (text in ("'a", "-5", "-", ""))


def test_a_long_list_loses_no_text():
    items = [f"finding {letter * 2}" for letter in "abcdefghijklmnop"]
    parts = parts_of(", ".join(items))
    assert parts[:11] == items[:11] and parts[11:] == [", ".join(items[11:])]
