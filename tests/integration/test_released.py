"""Indexes that released commits wrote open whole, answer as they did, and take an update."""

import json
from dataclasses import asdict

import pytest
from support import edit, load, missing_from, run, run_json, top, unpacked, whole_release

from linker import Linker, Mention


@pytest.fixture
def index(tmp_path):
    """It has a fit, a doubted source, merged and retired CUIs, and two releases."""
    return unpacked("ce8999f", tmp_path)


@pytest.fixture
def then(index):
    return json.loads(index.with_name("answers.json").read_text("utf-8"))


def sources(index):
    return [index.with_name(name) for name in ("META", "gold.tsv", "noisy.tsv")]


def test_an_index_of_one_plain_vocabulary(tmp_path):
    index, source = unpacked("fbed202", tmp_path), tmp_path / "vocabulary.tsv"
    run("loader", "verify", "--index", index)
    found = top(index, "инфарктом миокарда", "DISO")
    assert (found.cui, found.match) == ("C0027051", "exact")
    assert load(index, source, release="lexical").embedded == 0
    assert not load(index, source).published

    with source.open("a", encoding="utf-8") as file:
        file.write("C9000001\tENG\tDISO\tglass fever\n")
    assert load(index, source, release="updated").embedded == 1
    assert whole_release(index) == "updated"
    assert top(index, "glass fever").cui == "C9000001"
    edit(index, "rollback", "stored")
    assert whole_release(index) == "stored"


@pytest.mark.parametrize("mode", ["paper", "best"])
def test_both_releases_answer_as_they_did(index, then, mode, monkeypatch):
    monkeypatch.setenv("LINKER_BACKEND", "onnx-float")  # int8 moves cosines in the third digit
    mentions = [Mention(**fields) for fields in then["mentions"]]
    with Linker.open(index, mode=mode) as linker:
        for release, results in then["results"].items():
            edit(index, "rollback", release)
            now = [asdict(result) for result in linker.link_many(mentions, top_k=3)]
            assert missing_from(now, results[mode]) == []
        concepts = {cui: asdict(linker.concept(cui)) for cui in then["concepts"]}
    assert missing_from(concepts, then["concepts"]) == []


def test_the_commands_report_what_they_did(index, then):
    commands = {
        "loader status": [],
        "loader releases": [],
        "loader verify": [],
        "loader prune": ["--dry-run"],
        "linker evaluate": [index.with_name("gold.tsv")],
        "loader rollback": ["fitted"],
    }
    for command, arguments in commands.items():
        now = run_json(*command.split(), *arguments, "--index", index)
        assert missing_from(now, then["reports"][command], command) == []
    now = run_json("loader", "ingest", *sources(index), "--index", index)
    assert now.keys() >= then["reports"]["loader ingest"].keys()
    assert now["embedded"] == 0
    assert missing_from(now["sources"], then["reports"]["loader ingest"]["sources"]) == []


def test_an_update_keeps_the_fit_and_a_new_fit_learns_the_same(index, then):
    assert load(index, *sources(index)[:2], force=True, release="updated").embedded == 0
    assert whole_release(index) == "updated"
    with Linker.open(index) as linker:
        assert linker.link("кашля", "DISO").confidence > 0.9
    edit(index, "rollback", "first")
    now = run_json("loader", "fit", sources(index)[1], "--index", index)
    assert missing_from(now | {"release": "fitted"}, then["reports"]["loader fit"]) == []


def test_an_index_with_a_lexicon_a_gazetteer_and_a_correction(tmp_path):
    index = unpacked("additions", tmp_path)
    assert whole_release(index) == "stored"
    with Linker.open(index) as linker:
        assert linker.link("hot heads").candidates[0].match == "correction"
        mistyped = linker.link("vitreuos fever", source="MDR").candidates[0]
        assert (mistyped.cui, "spelling" in mistyped.found_by) == ("C9000001", True)
        assert [r.spans for r in linker.annotate("без лихорадки стеклянной")] == ["4-24"]
    assert load(index, tmp_path / "META").embedded == 0
