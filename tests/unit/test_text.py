from difflib import SequenceMatcher
from itertools import groupby

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from linker.index.name_table import marks_hash
from linker.text.abbreviations import definitions, expand
from linker.text.equivalence.meaning import same_meaning
from linker.text.stored.composition import normalised
from linker.text.stored.likeness import marks
from linker.text.stored.normalisers import NORMALISERS, newest_normaliser
from linker.text.stored.opposites import sides_of
from linker.text.stored.phrases import phrase_hash
from linker.text.stored.sounds import SOUND_MARK, consonants, sound_key
from linker.text.stored.splitters import words_of
from linker.text.translation import sound_likeness
from loader.building.staging.forms import _of_normal_form

MEDICAL = newest_normaliser()


def shares_a_key(mention, name):
    shared = set(MEDICAL.mention_keys(mention)) & set(MEDICAL.name_keys(name))
    return any(not key.startswith(SOUND_MARK) for key in shared)


# Indexes store these strings. If one changes, the normaliser needs a new version.
@pytest.mark.parametrize(
    ("normaliser", "text", "norm"),
    [
        ("paper", "Ишемической болезнью сердца", "ишемический болезнь сердце"),
        ("paper", "ИМ", "они"),
        ("paper", "Coronary Arteries", "coronary arteries"),
        ("lower", "Болезнью Крона", "болезнью крона"),
        ("medical", "Ишемической болезнью сердца", "ишемический болезнь сердце"),
        ("medical", "ИНФАРКТА МИОКАРДА", "инфаркт миокард"),
        ("medical", "АГ", "аг"),
        ("medical", "витамином Е", "витамин е"),
        ("medical", "железа", "железа"),
        ("medical", "пoчки", "почка"),
        ("medical", "СD8+ клетки", "cd8 + клетка"),
        ("medical", "CD8- cells", "cd8 - cells"),
        ("medical", "TNF‑α", "tnf alpha"),
        ("medical", "β-блокаторы", "бета блокатор"),
        ("medical", "диабета 2-го типа", "диабет 2 тип"),
        ("medical", "angiotensin I", "angiotensin 1"),
        ("medical", "X-linked ichthyosis", "x linked ichthyosis"),
        ("medical", "IV fluids", "iv fluids"),
        ("medical", "Sjögren’s syndrome (disorder)", "sjogren syndrome"),
        ("medical", "отёком  лёгкого", "отек легкий"),
        ("medical", "???", "???"),
    ],
)
def test_normal_forms(normaliser, text, norm):
    assert newest_normaliser(normaliser).norm(text) == norm


@pytest.mark.parametrize(
    ("mention", "name"),
    [
        ("вен", "вена"),
        ("стоп", "стопа"),
        ("железа", "железо"),
        ("легких", "лёгкое"),
        ("гиалуроновой кислотой", "Кислота гиалуроновая"),
        ("ламотриджином", "ламотриджин"),
        ("цефуроксима", "цефуроксим"),
        ("витамина Д", "витамин D"),
        ("витамина В12", "витамин B12"),
        ("диабет второго типа", "диабет II типа"),
        ("renal arteries", "Artery, Renal"),
        ("cancer of the liver", "liver cancer"),
        ("oesophageal tumours", "esophageal tumor"),
        ("IL6", "IL-6"),
        ("NSAIDs", "NSAID"),
        ("metastases", "metastasis"),
    ],
)
def test_variants_meet(mention, name):
    assert shares_a_key(mention, name) and same_meaning(mention, name)


@pytest.mark.parametrize(
    ("mention", "name"),
    [
        ("железо", "железа"),
        ("ИМ", "ОНИ"),
        ("trisomy X", "trisomy 10"),
        ("left to right shunt", "right to left shunt"),
        ("type 1 grade 2", "type 2 grade 1"),
        ("CD4+", "CD4-"),
        ("AIDS", "aid"),
        ("vitamin A", "vitamin"),
    ],
)
def test_different_things_stay_apart(mention, name):
    assert not same_meaning(mention, name)


@given(st.text() | st.text("аеёсХIiVxαβ12-+(), '\u0301"))
def test_any_text_finds_itself_and_has_no_empty_norm(text):
    assert bool(MEDICAL.norm(text)) == bool(text.strip())
    assert not MEDICAL.name_keys(text) or MEDICAL.name_keys(text)[0] in MEDICAL.mention_keys(text)
    definitions(text)


WORDS = (  # noqa: SIM905
    "type II x Х ug ve Lin Fever ИМ сердца cердца го 5 000 mg grams prime the of one Na HCl NOS "
    "more than at least более в стадии vs unspecified"
).split()


@settings(max_examples=1000)
@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", ", ", "-"])), max_size=4))
@example([("5", " "), ("000", " "), ("mg", " ")])
@example([("more", " "), ("than", " "), ("5", " ")])
@example([("5", " "), ("grams", " ")])
@example([("5", " "), ("prime", " ")])
@example([("type", " "), ("one", " ")])
def test_the_shortcut_for_plain_words_gives_the_same_norm_and_keys(words):
    """A word with a quotation mark is never plain, and the mark leaves no trace."""
    start, normaliser = "".join(word + gap for word, gap in words), newest_normaliser()
    for form in (normaliser.norm, normaliser.name_keys, normaliser.mention_keys):
        assert form(f"{start}pain") == form(f'{start}pain"')


@given(
    st.lists(st.sampled_from(["left", "right", "with", "с", "a", "b12", "2.5", "+", "ь", "x_y"]))
)
@example(["word"] * 40)
def test_a_normal_form_gives_the_same_facts_word_by_word(words):
    norm = " ".join(words)
    whole = " ".join(words_of(norm)), phrase_hash(norm), sides_of(norm), marks_hash(marks(norm))
    assert _of_normal_form(norm) == whole


@given(st.permutations("abdlmno" * 2), st.permutations("abdlmno" * 2), st.integers(0, 14))
def test_sound_likeness_is_the_ratio_of_difflib(one, other, length):
    """These letters sound as they are written, unless they are doubled."""
    one, other = ("".join(k for k, _ in groupby(word)) for word in (one[:length], other))
    assert sound_likeness(one, other) == SequenceMatcher(None, one, other).ratio()


@pytest.mark.parametrize(
    ("text", "mention", "long_form"),
    [
        ("Patients with chronic heart failure (CHF) were seen.", "CHF", "chronic heart failure"),
        ("We studied CHF (chronic heart failure).", "CHF", "chronic heart failure"),
        ("Больные с инфарктом миокарда (ИМ, n=40).", "ИМ", "инфарктом миокарда"),
        ("Диагноз ИМ (инфаркт миокарда) подтверждён.", "ИМ", "инфаркт миокарда"),
        ("Выявлена гипертензия артериальная (АГ).", "АГ", "гипертензия артериальная"),
        ("Примечание: ЛЖ — левый желудочек.", "гипертрофия ЛЖ", "гипертрофия левый желудочек"),
        ("They took antiepileptic drugs (AED).", "AEDs", "antiepileptic drugs"),
        ("It was rare (USA).", "USA", None),
    ],
)
def test_abbreviations(text, mention, long_form):
    assert expand(mention, definitions(text)) == long_form


@pytest.mark.parametrize(
    ("russian", "english", "key"),
    [
        ("карбамазепина", "carbamazepine", "~krbms"),
        ("гепарин", "heparin", "~gprn"),
        ("ухо", "ear", None),
    ],
)
def test_loan_words_sound_alike(russian, english, key):
    assert sound_key(consonants(MEDICAL.norm(russian))) == sound_key(consonants(english)) == key


@pytest.mark.parametrize("word", ["недо" * 24 + "боль", "не" * 499 + "й", "боль" + "-то" * 999])
@pytest.mark.parametrize("normaliser", NORMALISERS, ids=lambda n: f"{n.name} {n.version}")
def test_a_heap_of_prefixes_is_left_as_it_is(normaliser, word):
    assert normaliser.norm(word).replace(" ", "-") == word
    assert len(normaliser.mention_keys(word)) < 20


def test_a_dose_has_at_most_five_groups_of_digits():
    norm = newest_normaliser().norm
    assert norm("1 200 000 IU") == norm("1200000 IU")
    assert norm("111 " * 2000 + "mg").split()[-3:] == ["111", "111" * 5, "mg"]


def test_a_long_run_of_marks_is_composed_in_pieces():
    text = "Sjo\u0308gren " * 20
    assert normalised("NFC", text) == "Sjögren " * 20
    marked = normalised("NFC", "x" + "\u0301\u0316" * 60)
    assert marked == "x" + ("\u0316" * 15 + "\u0301" * 15) * 4
