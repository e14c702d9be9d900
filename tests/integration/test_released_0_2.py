"""The index that release 0.2.0 wrote opens whole, answers as it did, and takes an update.

Release `first` has codes, a hierarchy, a doubted source, and merged and retired CUIs. `fitted` adds
ranking weights and a tagger. `second` is an update that shares files with them by hard links.
Corrections were made between the last two.
"""

import json
from pathlib import Path

import pytest
from released.replay import called, printed, written
from support import edit, load, missing_from, unpacked, whole_release

from linker import Linker

SOURCES = ("META", "trusted.tsv", "noisy.tsv")
CONFIDENCE_TOLERANCE = 0.2
CONFIDENT = 0.5
"""Below this confidence the first concept is a guess, and a better ranking may change it."""
RANKED_COLUMNS = {"confidence", "status"}


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The recorded commands name their files relative to the folder that holds the index."""
    monkeypatch.chdir(tmp_path)
    return unpacked("7e6e457", tmp_path)


@pytest.fixture
def then(index):
    return json.loads(index.with_name("answers.json").read_text("utf-8"))


def lasting(result):
    """What a change to the search, the encoder's precision or the built-in weights must keep."""
    fields = ("text", "type", "lang", "norm", "corrected", "spans", "negated")
    kept = {name: result[name] for name in fields} | {"parts": list(map(lasting, result["parts"]))}
    if not result["candidates"]:
        return kept | {"candidates": []}
    if result["confidence"] < CONFIDENT:
        return kept
    fields = ("cui", "type", "match", "preferred", "semantic_types", "codes", "term_types")
    return kept | {"first": {name: result["candidates"][0][name] for name in fields}}


def with_first(result):
    first = next(iter(result["candidates"]), None)
    return result | {"first": first, "parts": list(map(with_first, result["parts"]))}


def changes_in_mode_best(index, calls, **overrides):
    changes = []
    with Linker.open(index) as linker:
        for call in calls:
            method, argument, options = call["question"]
            results = called(linker, method, argument, options | overrides)
            assert [r["text"] for r in results] == [r["text"] for r in call["answer"]], options
            for now, old in zip(results, call["answer"], strict=True):
                place = f"{method}({old['text']!r}, {options})"
                changes += missing_from(with_first(now), lasting(old), place)
                if abs(now["confidence"] - old["confidence"]) > CONFIDENCE_TOLERANCE:
                    changes.append(f"{place}: {old['confidence']} became {now['confidence']}")
    return changes


def changes_in_mode_paper(index, calls):
    with Linker.open(index, mode="paper") as linker:
        answers = [called(linker, *call["question"]) for call in calls]
    return missing_from(answers, [call["answer"] for call in calls])


def of_release(name, calls):
    return [call for call in calls if call["question"][2]["release"] == name]


def shared_files(index):
    return [path for path in index.rglob("*") if path.is_file() and path.stat().st_nlink > 1]


def test_every_release_is_whole(index):
    for release in ("first", "fitted", "second"):
        edit(index, "rollback", release)
        assert whole_release(index) == release


def test_mode_paper_and_the_concepts_answer_exactly_as_they_did(index, then):
    assert changes_in_mode_paper(index, then["calls"]["paper"]) == []


@pytest.mark.parametrize("release", ["first", "fitted", "second"])
def test_mode_best_gives_the_same_concepts_with_a_similar_confidence(index, then, release):
    assert changes_in_mode_best(index, of_release(release, then["calls"]["best"])) == []


def test_the_fit_the_tagger_and_the_corrections_apply(index):
    text = "We then discussed wobblitis today."
    with Linker.open(index) as linker:
        # Two concepts have this name, and only the fit prefers the one for which it is a synonym.
        assert linker.link("wool palsy", "DISO").candidates[0].cui == "C9000359"
        assert [result.text for result in linker.annotate(text)] == ["wobblitis"]
        assert linker.annotate(text, release="first") == []
        made, merged, none, undone = linker.link_many(
            ["hot heads", "шаткость", "lost her glasses", "cough"]
        )
    assert (made.corrected, made.candidates[0].cui) == (True, "C9000001")
    assert (merged.corrected, merged.candidates[0].cui) == (True, "C9000100")
    assert (none.corrected, none.candidates, undone.corrected) == (True, (), False)


def test_the_commands_report_what_they_did(then):
    for report in then["reports"]:
        command = report["command"]
        assert missing_from(printed(command), report["answer"], " ".join(command)) == []


def test_the_reports_whose_figures_may_change_keep_their_fields(then):
    commands = {
        "evaluate": ["linker", "evaluate", "trusted.tsv"],
        "correct": ["loader", "correct", "pane ague", "C9000001"],
        "fit": ["loader", "fit", "gold.tsv", "--no-detection"],
        "ingest": ["loader", "ingest", *SOURCES, "--dry-run"],
    }
    for name, command in commands.items():
        [now] = printed(command)
        assert now.keys() >= then["other_reports"][name].keys(), name
    assert missing_from(now["sources"], then["other_reports"]["ingest"]["sources"]) == []


def test_the_tables_keep_their_columns_and_what_ranking_does_not_decide(then):
    def columns(rows):
        return {header: list(cells) for header, *cells in zip(*rows, strict=True)}

    for table in then["tables"]:
        for name, rows in written(table["command"], table["answer"]).items():
            now, old = columns(rows), columns(table["answer"][name])
            assert list(now)[: len(old)] == list(old), name
            # Which terms are queued for review, and what is rechecked, depends on the confidence.
            if name not in ("queue.csv", "changed.csv"):
                stable = old.keys() - RANKED_COLUMNS
                assert {c: now[c] for c in stable} == {c: old[c] for c in stable}, name


def test_an_update_embeds_nothing_and_can_be_rolled_back(index, then):
    with Path("trusted.tsv").open("a", encoding="utf-8") as file:
        file.write("t99_en\tGlass cough\tDISO\t0-11\tC9000002\n")
    assert load(index, *map(Path, SOURCES), release="third").embedded == 0
    assert whole_release(index) == "third"
    calls = {mode: of_release("second", then["calls"][mode]) for mode in ("best", "paper")}
    assert changes_in_mode_best(index, calls["best"], release="third") == []
    edit(index, "rollback", None)
    assert whole_release(index) == "second"
    assert changes_in_mode_paper(index, calls["paper"]) == []


def test_the_update_is_whole_once_the_releases_whose_files_it_shares_are_pruned(index, then):
    assert shared_files(index)
    assert printed(["loader", "prune", "--keep", "0"])[0]["releases"] == ["first", "fitted"]
    assert shared_files(index) == []
    assert whole_release(index) == "second"
    assert changes_in_mode_best(index, of_release("second", then["calls"]["best"])) == []
