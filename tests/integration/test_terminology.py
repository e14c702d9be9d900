"""What UMLS releases and ontologies say of a concept reaches the user."""

import gzip
import json

import pytest
from invented import FEVERS, OBO, PLAIN, coded_release, saved
from support import annotations, invoke, invoke_json, load, top, unpacked, write_table

from linker import InputError, Linker
from loader.sources.records import Selection


def test_names_codes_and_retired_concepts_reach_the_user(location, tmp_path):
    meta = saved(tmp_path / "META", PLAIN)
    old = annotations(tmp_path / "old.tsv", [("1_en", "pane sickness", "DISO", "C9000007")])
    load(location, meta, old, selection=Selection(languages=frozenset({"ENG", "RUS"})))
    found = top(location, "glass fever")
    assert found.preferred == {"ENG": "Vitreous Fever", "RUS": "Лихорадка стеклянная"}
    assert (found.codes["SNOMEDCT_US"], found.semantic_types) == (["111"], ["T047"])
    assert top(location, "pane sickness").cui == "C9000001"
    with Linker.open(location) as linker:
        fates = {n: linker.concept(f"C90000{n:02}") for n in (1, 2, 7, 9, 10, 11, 12)}
    assert fates.pop(2) is None  # it has only a French name
    assert (fates.pop(11), fates.pop(12)) == (None, None)  # current, but not in this subset
    assert {n: (c.status, c.successor, c.related) for n, c in fates.items()} == {
        1: ("current", None, []),
        7: ("merged", "C9000001", []),
        9: ("retired", None, []),
        10: ("retired", None, ["C9000001"]),
    }
    assert (
        "merged into C9000001"
        in invoke("linker", "concept", "C9000007", "--index", location).stdout
    )
    assert invoke_json("linker", "evaluate", old, "--index", location)["acc@1"] == 1


def test_an_ontology_may_keep_its_own_ids(tmp_path):
    path = tmp_path / "ontology.obo"
    path.write_text(OBO)
    load(tmp_path / "index", path, selection=Selection(obo_ids=True))
    with Linker.open(tmp_path / "index") as linker:
        assert linker.concept("XO:2").preferred == {"ENG": "Unmapped fever"}
        assert linker.concept("XO:3") is None
        assert linker.concept("XO:2").parents == {"XO": ["XO:1"]}
        assert [concept.cui for concept in linker.concepts_by_code("XO:9")] == ["XO:2"]


def lines(*arguments, **options):
    return [
        json.loads(line) for line in invoke(*arguments, "--json", **options).stdout.splitlines()
    ]


def test_codes_levels_and_hierarchy(location, tmp_path):
    report = load(location, saved(tmp_path / "META", coded_release()))
    assert report.unreadable == 0
    [concept] = lines("linker", "concept", "mdr:19000001", "--index", location)
    assert concept["codes"] == {
        "MDR": ["19000002", "19000001"], "MSH": ["D901"], "MSHRUS": ["D901"], "SNOMEDCT_US": ["200"]
    }  # fmt: skip
    assert concept["obsolete_codes"] == {"SNOMEDCT_US": ["100"]}
    assert concept["term_types"] == {"MDR": {"19000002": "PT", "19000001": "LLT"}}
    assert concept["parents"] == {"MSH": [FEVERS[0]], "MDR": ["C9000002"]}
    assert concept["children"] == {"SNOMEDCT_US": ["C9000002"]}
    old_name = top(location, "window ague")
    assert (old_name.match, old_name.codes) == ("exact", concept["codes"])
    assert old_name.term_types == concept["term_types"]
    shared_code = lines("linker", "concept", "SNOMEDCT_US:100", "--index", location)
    assert [found["cui"] for found in shared_code] == ["C9000002", "C9000001"]
    shown = invoke("linker", "concept", "C9000001", "--index", location).stdout
    assert "19000002 (PT), 19000001 (LLT)" in shown and "C9000100 Fever of kind 0" in shown
    assert (
        "no concept" in invoke("linker", "concept", "MDR:1", "--index", location, status=2).stderr
    )


@pytest.mark.parametrize("mode", ["best", "paper"])
def test_filters_apply_inside_the_search(location, tmp_path, mode):
    load(location, saved(tmp_path / "META", coded_release()))
    query = "linker", "query", "стеклянная лихорадка", "glass cough", "--index", location
    russian, obsolete = lines(*query, "--source", "mdr", "--mode", mode)
    assert russian["candidates"][0]["cui"] == "C9000001"
    for result in (russian, obsolete):
        assert ["MDR" in c["codes"] for c in result["candidates"]] == [True] * 5
    with Linker.open(location, mode=mode) as linker:
        assert [c.cui for c in linker.link("glass fever", tui="T184").candidates] == ["C9000002"]
        assert len(linker.link("fever", source=["MSHRUS", "SNOMEDCT_US"]).candidates) == 2
        assert linker.link("fever", source="MDR", tui="T184").abstained
        with pytest.raises(InputError, match=r"T999.*one of T047, T184"):
            linker.link("fever", tui="T999")
    refused = invoke(*query, "--source", "ICD", status=2).stderr
    assert "one of MDR, MSH, MSHRUS, SNOMEDCT_US" in refused


def test_a_real_ontology_gives_parents_and_codes(shared, tmp_path):
    stanzas = gzip.decompress((shared / "data/hp.obo.gz").read_bytes()).decode().split("\n\n")
    part = tmp_path / "hp.obo"
    part.write_text("\n\n".join([stanzas[0], *(s for s in stanzas if "HP:0002315" in s)]), "utf-8")
    load(tmp_path / "index", part)
    [headache] = lines("linker", "concept", "HP:0002315", "--index", tmp_path / "index")
    migraine, *_ = lines("linker", "concept", "HP:0002076", "--index", tmp_path / "index")
    assert migraine["parents"] == {"HP": [headache["cui"]]} == {"HP": ["C0018681"]}
    assert migraine["cui"] in headache["children"]["HP"]


def test_tables_bring_codes_types_preferred_names_and_their_own_ids(location, tmp_path):
    header = ("CUI", "name", "SAB", "code", "TUI", "preferred", "remark")
    rows = [
        ("C9000005", "kiln rash", "LOCAL", "007", "T184", "", "x"),
        ("C9000005", "Potter's rash", "LOCAL", "008", "T184", "yes", ""),
    ]
    coded = write_table(tmp_path / "coded.tsv", header, rows)
    own = write_table(tmp_path / "mkb.tsv", ("Код", "Название"), [("A17.0+", "Гончарная сыпь")])
    labels = [("1_ru", "гончарной сыпью", "DISO", cui) for cui in ("C9000005", "MKB:A17.0+")]
    sources = saved(tmp_path / "META", PLAIN), coded, own, annotations(tmp_path / "a.tsv", labels)
    ingest = "loader", "ingest", *sources, "--index", location, "--encoder", "mini"
    ingest += "--column", "code=Код", "--column", "name=Название", "--type", "DISO"
    assert "--prefix mkb.tsv=NAME" in invoke(*ingest, status=2).stderr
    assert "one of: coded, mkb" in invoke(*ingest, "--prefix", "MKB", status=2).stderr
    assert "not using the columns 'remark'" in invoke(*ingest, "--prefix", "mkb.tsv=MKB").stderr
    with Linker.open(location) as linker:
        [concept] = linker.concepts_by_code("LOCAL:007")
        found = linker.link("гончарная сыпь", source="MKB").candidates
        assert linker.concept("MKB:A17.0+").preferred == {"RUS": "Гончарная сыпь"}
    assert (concept.codes, concept.semantic_types) == ({"LOCAL": ["008", "007"]}, ["T184"])
    assert (concept.preferred, list(concept.names)) == ({"ENG": "Potter's rash"}, ["ENG", "RUS"])
    assert [(c.cui, c.codes) for c in found] == [("MKB:A17.0+", {"MKB": ["A17.0+"]})]


@pytest.mark.slow
def test_an_upgraded_index_has_all_this_and_an_update_embeds_nothing(tmp_path):
    index = unpacked("ce8999f", tmp_path)
    invoke("loader", "upgrade", "--index", index)
    sources = [tmp_path / name for name in ("META", "gold.tsv", "noisy.tsv")]
    assert load(index, *sources, release="updated", drop=["XB"]).embedded == 0
    found = top(index, "cough", source="XA")
    with Linker.open(index) as linker:
        assert found.cui in [c.cui for c in linker.concepts_by_code(f"XA:{found.codes['XA'][0]}")]
    counts = invoke_json("loader", "diff", "fitted", "updated", "--index", index)["counts"]
    assert (counts["added"], counts["removed"], counts["names_moved"]) == (0, 0, 0)
