"""The lexicon, search by spelling, opposites, and confidence with no gold."""

import pytest
from support import invoke, live_release, load, opened, sample_rows, vocabulary

from linker import Linker, Mention
from linker.index import postings
from linker.index.lexical import spelling_query

ENGLISH_ONLY = [
    ("C9000001", "ENG", "CHEM", "ceftriaxone"),
    ("C9000002", "ENG", "CHEM", "cefuroxime"),
    ("C9000003", "ENG", "DISO", "Thrombocytosis"),
    ("C9000005", "ENG", "DISO", "Hyperkalemia"),
    ("C9000006", "ENG", "DISO", "Hypokalemia"),
    ("C9000007", "ENG", "DISO", "Left hemiparesis"),
    ("C9000008", "ENG", "DISO", "Right hemiparesis"),
    ("C9000009", "ENG", "DISO", "Acute otitis media"),
    ("C9000010", "ENG", "DISO", "Chronic otitis media"),
    ("C9000011", "ENG", "DISO", "Migraine with aura"),
    ("C9000012", "ENG", "DISO", "Migraine without aura"),
    ("C9000013", "ENG", "DISO", "Trisomy 13"),
    ("C9000014", "ENG", "DISO", "Trisomy 18"),
    ("C9000015", "ENG", "DISO", "Glass pain"),
]
# No encoder knows that `кварзель` is glass; only these pairs say so.
TAUGHT = [
    (f"C910000{number}", lang, "DISO", name)
    for number, pair in enumerate(
        [("glass fever", "лихорадка кварзель"), ("glass cough", "кашель кварзель")]
    )
    for lang, name in zip(("ENG", "RUS"), pair, strict=True)
]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("lexical") / "v.tsv"
    return vocabulary(path, sample_rows() + ENGLISH_ONLY + TAUGHT)


@pytest.fixture(scope="module")
def linker(source):
    load(source.with_name("index"), source)
    with Linker.open(source.with_name("index")) as opened_linker:
        yield opened_linker


def test_a_gloss_a_cognate_and_a_typing_error_on_each_store(location, source):
    load(location, source)
    with Linker.open(location) as linker:
        glossed, cognate, mistyped = linker.link_many(
            ["боль кварзель", "цефтриаксоном", "cefturoxim"]
        )
        russian = linker.link("цефтриаксоном", lang="ru")
    assert (glossed.gloss, cognate.gloss) == ("pain glass", "ceftriaxone")
    for result, cui, route in [
        (glossed, "C9000015", "gloss"),
        (cognate, "C9000001", "gloss"),
        (mistyped, "C9000002", "spelling"),
    ]:
        first = result.candidates[0]
        assert (first.cui, first.match, route in first.found_by) == (cui, "search", True)
    assert {candidate.lang for candidate in russian.candidates} == {"RUS"}
    shown = invoke("linker", "query", "боль кварзель", "--index", location).stdout
    assert shown.index("confidence") < shown.index("by gloss") < shown.index("cosine")


def test_the_commonest_trigrams_are_left_out_of_a_costly_search(location, tmp_path, monkeypatch):
    def spelt_like(*words):
        with opened(location) as store:
            table = live_release(store).table
            query = spelling_query("DISO", [(word, 1.0) for word in words])
            return {name.norm for name in table.names(table.spellings.search([query], 100)[1])}

    names = ["dravet syndrome", *(f"syndrome {number}" for number in range(30))]
    rows = [(f"C90000{at:02}", "ENG", "DISO", name) for at, name in enumerate(names)]
    load(location, vocabulary(tmp_path / "v.tsv", rows))
    assert spelt_like("dravett", "syndrome") == set(names)
    monkeypatch.setattr(postings, "MOST_ENTRIES", 20)
    assert spelt_like("dravett", "syndrome") == {"dravet syndrome"}
    assert spelt_like("syndrome") == set(names)


def test_an_update_learns_and_forgets_translations(location, source, tmp_path):
    def translations():
        with opened(location) as store:
            return list(live_release(store).table.entries_of(["кварзель"])["кварзель"].english)

    load(location, source)
    assert translations()[0] == "glass"
    load(location, vocabulary(tmp_path / "v.tsv", sample_rows() + ENGLISH_ONLY))
    assert translations() == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("marked thrombocytopaenia", "thrombocytopenia"),
        ("выраженной тромбоцитопенией", "тромбоцитопения"),
        ("тромбоцитозом", "Thrombocytosis"),
        ("гипокалиемия", "Hypokalemia"),
        ("гиперкалиемия", "Hyperkalemia"),
        ("левосторонний гемипарез", "Left hemiparesis"),
        ("right-sided hemiparesis", "Right hemiparesis"),
        ("хронический отит", "Chronic otitis media"),
        ("острый отит", "Acute otitis media"),
        ("мигрень без ауры", "Migraine without aura"),
        ("мигрень с аурой", "Migraine with aura"),
        ("трисомия 18", "Trisomy 18"),
        ("трисомия по 13 хромосоме", "Trisomy 13"),
    ],
)
def test_a_name_beats_its_opposite(linker, text, name):
    found = [c for c in linker.link(text, "DISO").candidates if c.name != "мигрень"]
    assert found[0].name == name


def test_confidence_needs_no_gold(linker):
    right = ["кашля", "renal failure", "myocardial infraction", "боли в голове", "цефтриаксон"]
    wrong = ["qwxz", "12345", "tuesday", "стол", "parliament building", "zanubrutinib", "ксарелто"]
    results = linker.link_many(right + wrong, min_confidence=0.5)
    assert [r.text for r in results if not r.abstained] == right
    names = [Mention(name, group) for _, _, group, name in sample_rows()]
    assert all(r.candidates[0].match == "exact" for r in linker.link_many(names))


def test_mode_paper_uses_none_of_it(sample_index):
    with Linker.open(sample_index, mode="paper") as linker:
        result = linker.link("боли в голове")
    assert (result.gloss, result.confidence) == (None, None)
    assert {route for c in result.candidates for route in c.found_by} == {"vector"}
