"""An index of every released version opens or upgrades, answers as it did, and takes an update.

`released/record.py` made the indexes that are named by a version, from `released/sources.py`. Those
named by a commit are older recordings, in a folder, each with sources of its own.
"""

import csv
import json
from dataclasses import asdict
from pathlib import Path

import pytest
from released.replay import called, live_contents, printed, restore_index, stored_records, written
from support import (
    edit,
    invoke,
    invoke_json,
    load,
    missing_from,
    opened,
    top,
    unpacked,
    whole_release,
)

from linker import Linker, Mention
from linker.index.manifest import Manifest

CURRENT = ("0.4", "0.5")
MIXED = "0.1-updated-by-0.5"
VERSIONS = [
    *("0.5", MIXED),
    *(pytest.param(version, marks=pytest.mark.slow) for version in ("0.1", "0.2", "0.3", "0.4")),
]
KEPT_FIELDS = (
    *("release", "id", "created", "parent", "encoder", "preprocess", "sources", "ontology_ids"),
    *("layout", "fit", "format"),
)
NEVER_STORED = {"0.1": {"details", "concept_record"}, MIXED: {"concept_listed"}}
"""The hierarchy and the levels of codes; and that an annotated name is also an alias."""
RENAMED = ("C9000005", "C9000006")
"""Each has one name to which version 2 of the medical normaliser gives another normal form."""
CONFIDENCE_TOLERANCE = 0.2
CONFIDENT = 0.5
"""Below this confidence the first concept is a guess, and a later ranking may change it."""


@pytest.fixture(autouse=True)
def as_recorded(tmp_path, monkeypatch):
    """Commands named their files relative to the folder. The int8 model would move cosines."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LINKER_BACKEND", "onnx-float")


def upgrade(location):
    return invoke_json("loader", "upgrade", "--index", location)


def lasting(result):
    """What a result of mode best keeps from version to version, though the ranking changes."""
    fields = ("text", "type", "lang", "norm", "corrected", "spans", "negated")
    kept = {name: result[name] for name in fields if name in result}
    if "parts" in result:
        kept["parts"] = list(map(lasting, result["parts"]))
    if not result["candidates"]:
        return kept | {"candidates": []}
    first = result["candidates"][0]
    if result["confidence"] is None:
        is_sure = sum(candidate["match"] != "search" for candidate in result["candidates"]) == 1
    else:
        is_sure = result["confidence"] >= CONFIDENT
    if not is_sure:
        return kept
    fields = ("cui", "type", "match", "preferred", "semantic_types", "codes", "term_types")
    return kept | {"first": {name: first[name] for name in fields if name in first}}


def with_first(result):
    first = next(iter(result["candidates"]), None)
    return result | {"first": first, "parts": list(map(with_first, result["parts"]))}


def changes_in_best(now, then, place):
    """For results that a version with another ranking gave."""
    changes = missing_from(list(map(with_first, now)), list(map(lasting, then)), place)
    for new, old in zip(now, then, strict=True):
        change = new["confidence"] - (old["confidence"] or new["confidence"])
        # The policy for `auto` lowers the confidence of what it doubts.
        if change > CONFIDENCE_TOLERANCE or (
            -change > CONFIDENCE_TOLERANCE and not new["review_reason"]
        ):
            changes.append(f"{place} {old['text']}: {old['confidence']} is {new['confidence']}")
    return changes


def is_exact(result):
    """Since version 0.3, a mention with one exact name has been scored in the same way."""
    return [candidate["match"] for candidate in result["candidates"]].count("exact") == 1


def without(value, keys):
    if isinstance(value, dict):
        return {key: without(item, keys) for key, item in value.items() if key not in keys}
    return [without(item, keys) for item in value] if isinstance(value, list) else value


def before_renaming(result):
    """A name whose normal form changes gets another cosine, so only the first concept lasts."""
    if not any(candidate["cui"] in RENAMED for candidate in result["candidates"]):
        return result
    first, *others = result["candidates"]
    return {"text": result["text"], "candidates": [{"cui": first["cui"]}, *({} for _ in others)]}


def changed_answers(location, release, recorded, corrections, renames):
    changes, version = [], recorded["version"]
    # Version 0.1 also took preferred names from annotations.
    ignored = {"preferred"} if version == 0.1 else set()
    for mode, calls in recorded["answers"].items():
        with Linker.open(location, mode=mode, release=release) as linker:
            for method, argument, then in calls:
                gives_results = method in ("link_many", "annotate")
                options = {"corrections": corrections} if gives_results else {}
                now, then = called(linker, method, argument, options), without(then, ignored)
                place = f"{release}, {mode}: {method}({argument!r:.20})"
                if gives_results and mode == "best":
                    changes += changes_in_best(now, then, place)
                    pairs = zip(now, then, strict=True)
                    exact = [pair for pair in pairs if version >= 0.3 and is_exact(pair[1])]
                    now, then = [new for new, _ in exact], [old for _, old in exact]
                if gives_results and renames:
                    changes += missing_from(now, list(map(before_renaming, then)), place)
                else:
                    changes += missing_from(now, then, place)
    return changes


@pytest.mark.parametrize("version", VERSIONS)
def test_every_release_survives(version, location, tmp_path, request):
    recorded = restore_index(version, location, tmp_path, request)
    releases, before = list(recorded["releases"]), stored_records(location)
    if version not in CURRENT:
        refusal = invoke("linker", "query", "cough", "--index", location, status=1).stderr
        assert "`loader upgrade`" in refusal

    report, after = upgrade(location), stored_records(location)
    assert report["upgraded"] == ([] if version in CURRENT else releases)
    renames = version in ("0.1", MIXED)
    assert report["embedded"] == (len(RENAMED) if renames else 0)
    assert (after == before) == (version in CURRENT)
    for kind in ("live", "tagger", "corrections"):
        assert after[kind] == before[kind]
    for name, old in before["release"].items():
        kept = {field: old[field] for field in KEPT_FIELDS} | {"tagger": old.get("tagger")}
        assert missing_from(after["release"][name], kept) == []
    assert after["release"]["first"]["groups"] == after["release"]["fitted"]["groups"]

    edit(location, "prune", len(releases), False)
    for name, answers in recorded["releases"].items():
        edit(location, "rollback", name)
        assert invoke_json("loader", "verify", "--index", location)["ok"]
        # The corrections were made just before the last release.
        has_corrections = name == releases[-1] and answers["version"] > 0.1
        assert changed_answers(location, name, answers, has_corrections, renames) == []
    if "coded" in recorded:
        invoke("linker", *recorded["coded"]["command"], "--index", location)
        texts = Path("coded.csv").read_text("utf-8-sig"), recorded["coded"]["text"]
        now, then = (list(csv.DictReader(text.splitlines())) for text in texts)
        assert missing_from(now, without(then, {"confidence"})) == []

    upgraded = live_contents(location)
    update = load(location, *map(Path, recorded["sources"]))
    assert (update.embedded, update.added, update.removed) == (0, 0, 0)
    assert not (update.published and version in CURRENT)
    never_stored = NEVER_STORED.get(version, ())
    assert without(upgraded, never_stored) == without(live_contents(location), never_stored)
    with opened(location) as store:
        assert Manifest.live(store).fit == before["release"]["fitted"]["fit"]


def recorded_answers():
    return json.loads(Path("answers.json").read_text("utf-8"))


@pytest.mark.slow
def test_ce8999f_with_a_fit_and_a_doubted_source(tmp_path):
    upgrade(index := unpacked("ce8999f", tmp_path))
    then = without(recorded_answers(), {"preferred"})
    mentions = [Mention(**fields) for fields in then["mentions"]]
    for release, results in then["results"].items():
        for mode, changes in (("paper", missing_from), ("best", changes_in_best)):
            with Linker.open(index, mode=mode, release=release) as linker:
                now = called(linker, "link_many", mentions, {"top_k": 3})
            assert changes(now, results[mode], f"{release}, {mode}") == []
    with Linker.open(index) as linker:
        concepts = {cui: asdict(linker.concept(cui)) for cui in then["concepts"]}
        assert linker.link("кашля", "DISO").confidence > 0.9
    assert missing_from(concepts, then["concepts"]) == []
    for command in ("loader status", "loader releases"):
        report = without(then["reports"][command], {"groups"})
        assert missing_from(printed(command.split())[0], report) == []
    # That version took the source XB for current, though all its codes are obsolete.
    [update] = printed(["loader", "ingest", "META", "gold.tsv", "noisy.tsv", "--drop", "XB"])
    assert update.keys() >= then["reports"]["loader ingest"].keys()
    assert update["embedded"] == 0
    assert missing_from(update["sources"], then["reports"]["loader ingest"]["sources"]) == []
    [fitted] = printed(["loader", "fit", "gold.tsv"])
    assert fitted.keys() >= then["reports"]["loader fit"].keys()
    assert fitted["mentions"] == then["reports"]["loader fit"]["mentions"]


@pytest.mark.slow
def test_7e6e457_with_a_tagger_corrections_and_releases_that_share_files(tmp_path):
    index = unpacked("7e6e457", tmp_path)
    assert upgrade(index)["embedded"] == 0
    then = recorded_answers()
    with Linker.open(index, mode="paper") as linker:
        for call in then["calls"]["paper"]:
            answer = without(call["answer"], {"collections"})  # They have new names.
            assert missing_from(called(linker, *call["question"]), answer) == []
    with Linker.open(index) as linker:
        for call in then["calls"]["best"]:
            now = called(linker, *call["question"])
            assert changes_in_best(now, call["answer"], str(call["question"][2])) == []
        # Two concepts have this name, and only the fit prefers the one for which it is a synonym.
        assert linker.link("wool palsy", "DISO").candidates[0].cui == "C9000359"
        text = "We then discussed wobblitis today."
        assert [result.text for result in linker.annotate(text)] == ["wobblitis"]
        assert linker.annotate(text, release="first") == []
        made, merged, none, undone = linker.link_many(
            ["hot heads", "шаткость", "lost her glasses", "cough"]
        )
    assert (made.corrected, made.candidates[0].cui) == (True, "C9000001")
    assert (merged.corrected, merged.candidates[0].cui) == (True, "C9000100")
    assert (none.corrected, none.candidates, undone.corrected) == (True, (), False)

    for report in then["reports"]:
        answer = without(report["answer"], {"groups", "collections"})
        assert missing_from(printed(report["command"]), answer, str(report["command"])) == []
    for table in then["tables"]:
        for name, rows in written(table["command"], table["answer"]).items():
            now, old = columns(rows), columns(table["answer"][name])
            assert list(now)[: len(old)] == list(old), name
            # Which terms are queued for review, and what is rechecked, depends on the confidence.
            if name not in ("queue.csv", "changed.csv"):
                stable = old.keys() - {"confidence", "status"}
                assert {c: now[c] for c in stable} == {c: old[c] for c in stable}, name

    assert printed(["loader", "prune", "--keep", "0"])[0]["releases"] == ["first", "fitted"]
    assert whole_release(index) == "second"
    commands = {
        "evaluate": ["linker", "evaluate", "trusted.tsv"],
        "correct": ["loader", "correct", "pane ague", "C9000001"],
        "fit": ["loader", "fit", "gold.tsv", "--no-detection"],
        "ingest": ["loader", "ingest", "META", "trusted.tsv", "noisy.tsv"],
    }
    for name, command in commands.items():
        [now] = printed(command)
        assert now.keys() >= then["other_reports"][name].keys(), name
    assert now["embedded"] == 0
    assert missing_from(now["sources"], then["other_reports"]["ingest"]["sources"]) == []


def columns(rows):
    return {header: list(cells) for header, *cells in zip(*rows, strict=True)}


@pytest.mark.slow
def test_d1a00d1_answers_alike_before_and_after_an_update(tmp_path):
    def changes():
        with Linker.open(index) as linker:
            results = called(linker, "link_many", then["mentions"], {})
            now = {
                "concepts": [asdict(linker.concept(c["cui"])) for c in then["concepts"]],
                "found": [result.text for result in linker.annotate(then["note"])],
            }
        changed = changes_in_best(results, then["results"], "results")
        return changed + missing_from(now, {key: then[key] for key in now})

    upgrade(index := unpacked("d1a00d1", tmp_path))
    then = recorded_answers()
    assert changes() == []
    assert load(index, Path("META"), Path("labels.tsv")).embedded == 0
    assert changes() == []


def test_fbed202_of_one_plain_vocabulary_gains_annotating(tmp_path):
    index = unpacked("fbed202", tmp_path)
    assert upgrade(index)["embedded"] == 0
    first = top(index, "инфарктом миокарда", "DISO")
    assert (first.cui, first.match) == ("C0027051", "exact")
    with Linker.open(index) as linker:
        [mention] = linker.annotate("Перенёс инфаркт миокарда.")
    assert mention.candidates[0].cui == "C0027051"
    with Path("vocabulary.tsv").open("a", encoding="utf-8") as file:
        file.write("C9000001\tENG\tDISO\tglass fever\n")
    assert load(index, Path("vocabulary.tsv"), release="updated").embedded == 1
    assert (whole_release(index), top(index, "glass fever").cui) == ("updated", "C9000001")
    assert edit(index, "rollback", None).release == whole_release(index) == "stored"


@pytest.mark.slow
def test_the_first_index_with_a_lexicon_a_gazetteer_and_a_correction(tmp_path):
    upgrade(index := unpacked("additions", tmp_path))
    with Linker.open(index) as linker:
        assert linker.link("hot heads").candidates[0].match == "correction"
        mistyped = linker.link("vitreuos fever", source="MDR").candidates[0]
        assert (mistyped.cui, "spelling" in mistyped.found_by) == ("C9000001", True)
        assert [r.spans for r in linker.annotate("без лихорадки стеклянной")] == ["4-24"]
    assert load(index, Path("META")).embedded == 0
