"""The ways of linking faster give the answers of the plain way."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
from support import (
    GLASS_FEVER,
    SAMPLE,
    edit,
    invoke,
    load,
    sample_rows,
    sheet_rows,
    vocabulary,
    write_table,
)

from linker import InputError, Linker, Mention
from linker.batch import runner, spool
from linker.encoder.lazy import LazyEncoder

NAMES = [Mention(name, group) for _, _, group, name in sample_rows()]
CONTEXTS = ["Перенёс инфаркт миокарда (ИМ). ИМ не повторялся.", "No ischemic heart disease."]


@pytest.fixture(scope="module")
def linker(sample_index):
    with Linker.open(sample_index) as opened_linker:
        yield opened_linker


def test_quick_gives_a_name_its_concept_with_no_search(linker, sample_index, tmp_path):
    plain = linker.link_many(NAMES, top_k=1)
    quick = linker.link_many(NAMES, top_k=1, quick=True)
    assert [r.candidates[0].cui for r in quick] == [r.candidates[0].cui for r in plain]
    # Only a search shows a close rival, so the two confidences differ most where there is one.
    gaps = np.abs(np.subtract([r.confidence for r in quick], [r.confidence for r in plain]))
    assert gaps.max() < 0.2 and np.quantile(gaps, 0.95) < 0.15
    settled = [name for name, result in zip(NAMES, quick, strict=True) if result.entropy is None]
    assert len(settled) > 0.9 * len(NAMES)
    with Linker.open(sample_index, encoder=tmp_path) as without_model:
        results = without_model.link_many(settled, top_k=1, quick=True)
    assert {(r.candidates[0].match, *r.candidates[0].found_by) for r in results} == {
        ("exact", "look-up")
    }


def test_quick_searches_for_what_look_up_leaves_open(tmp_path):
    twin = ("C9000002", *GLASS_FEVER[1:])
    load(tmp_path / "index", vocabulary(tmp_path / "v.tsv", [*sample_rows(), GLASS_FEVER, twin]))
    unsettled = [
        Mention("glass fever"),
        Mention("bad coughing"),
        Mention("ИМ", context=CONTEXTS[0]),
    ]
    with Linker.open(tmp_path / "index") as linker:
        first, *quick = linker.link_many([Mention("cough"), *unsettled], top_k=1, quick=True)
        assert (first.entropy, first.candidates[0].cui) == (None, "C0010200")
        assert quick == linker.link_many(unsettled, top_k=1)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [({}, "top_k=1"), ({"top_k": 1, "max_entropy": 2.9}, "minimum confidence")],
)
def test_quick_refuses_what_needs_a_search(linker, options, remedy):
    with pytest.raises(InputError, match=remedy):
        linker.link("cough", quick=True, **options)


def test_quick_on_the_terminal_and_over_http(sample_index, api):
    shown = invoke("linker", "query", "cough", "--quick", "--top-k=1", "--index", sample_index)
    assert "C0010200" in shown.stdout
    result = api.post("/v1/link", json={"text": "cough", "top_k": 1, "quick": True}).json()
    assert (result["entropy"], result["candidates"][0]["cui"]) == (None, "C0010200")
    assert api.post("/v1/link", json={"text": "cough", "quick": True}).status_code == 422


def test_a_repeated_term_gets_an_equal_result_of_its_own(linker):
    first = linker.link("тошнота и рвота")
    second = linker.link("тошнота и рвота")
    assert second == first
    second.candidates[0].preferred.clear()
    assert linker.link("тошнота и рвота") == first
    assert linker.link("тошнота и рвота", min_confidence=1).abstained
    assert len(linker.link("тошнота и рвота", top_k=2).candidates) == 2


def scattered():
    """Two documents, a context without an id, and terms that stand alone and repeat."""
    rows = [
        ("ИМ", "DISO", "1", "26-28", CONTEXTS[0]),
        ("инфаркт миокарда", "DISO", "1", "8-24", CONTEXTS[0]),
        ("ischemic heart disease", "DISO", "2", "3-25", CONTEXTS[1]),
        ("heart disease", "", "2", "12-25", CONTEXTS[1]),
        ("ИМ", "", "", "", CONTEXTS[0]),
        ("ИМ", "", "", "", ""),
        *[(f"{name.text} x", name.type, "", "", "") for name in NAMES[:12]] * 3,
    ]
    return random.Random(0).sample(rows, len(rows))


def essence(result):
    first = result["candidates"][0]
    return result["text"], result["abstained"], result["negated"], first["cui"], first["match"]


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_file_in_small_batches_gives_the_answers_of_one_call(
    linker, sample_index, tmp_path, monkeypatch, workers
):
    monkeypatch.setattr(runner, "BATCH", 2)
    monkeypatch.setattr(spool, "BATCH", 2)
    header = "text", "entity_type", "document_id", "spans", "context"
    source = write_table(tmp_path / "in.tsv", header, scattered())
    mentions = [
        Mention(text, group or None, document_id=id_ or None, spans=at or None, context=c or None)
        for text, group, id_, at, c in scattered()
    ]
    expected = linker.link_many(mentions, entropy_percentile=55)
    assert 0 < sum(result.abstained for result in expected) < len(expected)
    options = "--index", sample_index, "--workers", workers, "--entropy-percentile", 55
    invoke("linker", "link", source, "-o", tmp_path / "out.jsonl", *options)
    found = list(map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines()))
    assert list(map(essence, found)) == [essence(asdict(result)) for result in expected]
    confidences = [result.confidence for result in expected]
    assert [row["confidence"] for row in found] == pytest.approx(confidences, abs=2e-3)
    invoke("linker", "link", source, "-o", tmp_path / "out.csv", *options)
    header, *rows = sheet_rows(tmp_path / "out.csv", "\t")
    assert [row[header.index("cui")] for row in rows] == [r.candidates[0].cui for r in expected]


def test_a_call_that_waits_holds_up_no_other_and_keeps_its_release(tmp_path, monkeypatch):
    load(index := tmp_path / "index", SAMPLE, release="old")
    load(index, vocabulary(tmp_path / "v.tsv", [*sample_rows(), GLASS_FEVER]), release="new")
    waiting, go_on, encode = threading.Event(), threading.Event(), LazyEncoder.encode

    def held_up(encoder, texts):
        waiting.set()
        assert go_on.wait(120)
        return encode(encoder, texts)

    monkeypatch.setattr(LazyEncoder, "encode", held_up)
    with Linker.open(index) as linker, ThreadPoolExecutor(2) as threads:
        slow = threads.submit(linker.link, "severe glass fever")
        assert waiting.wait(120)
        assert linker.link("cough").release == "new"
        edit(index, "rollback", None)
        assert linker.link("cough").release == "old"
        closing = threads.submit(linker.close)
        go_on.set()
        assert (slow.result().release, slow.result().candidates[0].cui) == ("new", "C9000001")
        closing.result()
        with pytest.raises(InputError, match="closed"):
            linker.link("cough")


def test_threads_get_the_answers_of_one(linker, sample_index):
    mentions = [Mention(f"{name.text} y", name.type) for name in NAMES[::3]]
    expected = [result.candidates[0].cui for result in linker.link_many(mentions)]
    with Linker.open(sample_index) as shared, ThreadPoolExecutor(8) as threads:
        found = threads.map(lambda mention: shared.link_many([mention])[0], mentions)
        assert [result.candidates[0].cui for result in found] == expected
