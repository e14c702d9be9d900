"""Finding mentions in raw text."""

import json
import random

import pytest
import spacy
from invented import coded_release, saved
from reuse import copy_index
from support import (
    SAMPLE,
    edit,
    invoke,
    load,
    opened,
    sample_rows,
    vocabulary,
    write_table,
)

from linker import Linker, LinkerError, Mention
from linker.annotating import flow

NOTE = (
    "🙂 Страдает ишемической болезнью сердца (ИБС).\r\nКа\u0301шля нет, ИБС стабильна. "
    "No pneu\xadmonia, but heart\r\nfailure."
)


def summary(results):
    return [(r.text, r.type, r.candidates[0].cui, r.negated) for r in results]


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_mixed_text_on_each_store(location):
    load(location, SAMPLE)
    with Linker.open(location) as linker:
        results, longest = (linker.annotate(NOTE, longest=only) for only in (False, True))
        assert [r.text for r in linker.annotate(NOTE, types="anat")] == ["сердца", "heart"]
        assert linker.annotate_many(["", " .", "cough"])[:2] == [[], []]
    assert summary(results) == [
        ("ишемической болезнью сердца", "DISO", "C0151744", False),
        ("сердца", "ANATOMY", "C0018787", False),
        ("ИБС", "DISO", "C0151744", False),
        ("Ка\u0301шля", "DISO", "C0010200", True),
        ("ИБС", "DISO", "C0151744", False),
        ("pneu\xadmonia", "DISO", "C0032285", True),
        ("heart\r\nfailure", "DISO", "C0018801", False),
        ("heart", "ANATOMY", "C0018787", False),
    ]
    assert [NOTE[slice(*map(int, r.spans.split("-")))] for r in results] == [
        r.text for r in results
    ]
    assert [r.text for r in longest] == [r.text for r in results if r.type == "DISO"]


def test_ordinary_words_that_are_names_are_not_reported(tmp_path):
    names = ["ALL", "WAS", "может", "Disease", "CAN", "MS", "vitamin A", "cough"]
    rows = [(f"C900000{n}", "ENG", "DISO", name) for n, name in enumerate(names)]
    load(tmp_path / "i", vocabulary(tmp_path / "v.tsv", rows))
    text = "Can all disease be ALL? It was, может. Mass spectrometry (MS) found vitamin A. Cough. A"
    with Linker.open(tmp_path / "i") as linker:
        assert [r.text for r in linker.annotate(text)] == ["ALL", "vitamin A", "Cough"]


def test_link_says_negated_only_with_context_and_spans(sample_index):
    mentions = [Mention("fever", context="no fever", spans=s) for s in ("3-8", None, "30-35")]
    with Linker.open(sample_index) as linker:
        assert [r.negated for r in linker.link_many(mentions)] == [True, None, None]


def test_files_folders_and_tables(sample_index, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "a.txt").write_bytes(NOTE.encode("utf-8-sig"))
    (notes / "empty.txt").write_text(" ")
    (notes / "scan.txt").write_bytes(random.Random(0).randbytes(2000))
    (tmp_path / "t.csv").write_bytes(b'id,text\r\n007,"x\r\ncough"\r\n8,\r\n')
    (tmp_path / "j.jsonl").write_text('{"text": "a fever"}\n')
    inputs, output = (notes, tmp_path / "t.csv", tmp_path / "j.jsonl"), tmp_path / "out.jsonl"
    said = invoke(
        "linker", "annotate", *inputs, "-o", output, "--index", sample_index, status=3
    ).stderr
    assert "empty.txt" in said and "scan.txt" in said
    places = [(m["document_id"], m["spans"]) for m in lines(output)]
    assert [places[0], *places[-2:]] == [("a", "11-38"), ("007", "3-8"), ("j-1", "2-7")]


@pytest.mark.parametrize("name", ["brat", "out.pubtator"])
def test_what_is_written_is_read_back_as_gold(sample_index, tmp_path, name):
    (tmp_path / "a.txt").write_bytes(NOTE.replace("heart\r\n", "heart ").encode())
    invoke("linker", "annotate", tmp_path / "a.txt", "-o", tmp_path / name, "--index", sample_index)
    scored = invoke(
        "linker", "evaluate", tmp_path / name, "--detect", "--json", "--index", sample_index
    )
    for scores in json.loads(scored.stdout)["detection"].values():
        assert (scores["gold"], scores["f1"]) == (8, 1)
    assert load(tmp_path / "index", SAMPLE, tmp_path / name).sources[1].rows == 8


def test_labels_are_mapped_and_mesh_ids_resolved(tmp_path):
    meta, gold, index = (
        saved(tmp_path / "META", coded_release()),
        tmp_path / "gold.txt",
        tmp_path / "i",
    )
    mesh = write_table(
        tmp_path / "m.tsv",
        ("CUI", "name", "type", "SAB", "code"),
        [("C9000002", "Glass cough", "DISO", "MSH", "D000902")],
    )
    gold.write_text(
        "1|t|Clink in mice\n1|a|and tinkle.\n1\t0\t5\tClink\tSign\tD000902\n"
        "1\t9\t13\tmice\tSpecies\t10090\n"
        "1\t18\t24\ttinkle\tDisease\tMESH:D000999\n1\tCID\tD000902\tD000999\n"
    )
    ingest = "loader", "ingest", meta, mesh, gold, "--index", index, "--encoder", "mini"
    assert "row 3: the labels 'Sign', 'Species'" in invoke(*ingest, status=2).stderr
    labels = "--label", "Sign=DISO", "--label", "Species=none"
    assert "MSH:D000999: no vocabulary" in invoke(*ingest, *labels).stderr
    scores = json.loads(
        invoke("linker", "evaluate", gold, *labels, "--index", index, "--json").stdout
    )
    assert (scores["mentions"], scores["acc@1"]) == (2, 0.5)


@pytest.mark.slow
def test_a_fit_learns_spans_that_no_source_names(location, tmp_path):
    rng, rows = random.Random(0), []
    names = [
        (name, cui) for cui, lang, group, name in sample_rows() if (lang, group) == ("ENG", "DISO")
    ]
    for number in range(80):
        word = "".join(rng.choices("bcdfgklmnprstvz", k=4)) + "algia"
        marked = [*rng.sample(names, 2), (word, "CUILESS")]
        text = "She reported {}, and later {}. The liver was fine despite {} today.".format(
            *(m for m, _ in marked)
        )
        (tmp_path / f"{number}.txt").write_text(text)
        rows += [
            (str(number), m, "DISO", f"{text.rindex(m)}-{text.rindex(m) + len(m)}", c)
            for m, c in marked
        ]
    gold = write_table(tmp_path / "gold.tsv", ("document_id", "text", "type", "spans", "CUI"), rows)
    load(location, SAMPLE, release="plain")
    assert (
        "find mentions of DISO"
        in invoke("loader", "fit", gold, "--texts", tmp_path, "--index", location).stdout
    )
    load(location, vocabulary(tmp_path / "v.tsv", sample_rows()[1:]))
    text = "She reported cough, and later fever. The liver was fine despite wuxalgia today."
    with Linker.open(location) as linker:
        assert [(r.text, r.abstained) for r in linker.annotate(text)] == [
            ("cough", False), ("fever", False), ("liver", False), ("wuxalgia", True)
        ]  # fmt: skip
        if "://" not in location:
            [record] = copy_index(location, copy := tmp_path / "copy").glob("records/tagger/*")
            record.write_text(record.read_text().replace("DISO", "CHEM"))
            with Linker.open(copy) as damaged, pytest.raises(LinkerError, match="loader fit"):
                damaged.annotate(text)
        edit(location, "rollback", "plain")
        edit(location, "prune", 0, False)
        assert len(linker.annotate(text)) == 3
    with opened(location) as store:
        assert store.records("tagger") == {}


def test_spacy_finds_its_own_or_links_those_that_are_there(sample_index):
    nlp, text = spacy.blank("en"), "No heart failure. She took asprin."
    nlp.add_pipe("biomedical_linker", config={"index": sample_index})
    doc = nlp(text)
    assert [(e.text, e.label_, e.kb_id_, e._.negated) for e in doc.ents] == [
        ("heart failure", "DISO", "C0018801", True)
    ]
    assert [span.text for span in doc.spans["mentions"]] == ["heart failure", "heart"]
    nlp.add_pipe("entity_ruler", first=True).add_patterns(
        [{"label": "CHEMICAL", "pattern": "asprin"}]
    )
    [entity] = nlp(text).ents
    assert (entity.label_, entity.kb_id_, entity._.kb_ents[0][0]) == ("CHEMICAL", *["C0004057"] * 2)


def test_a_very_long_text_is_linked_in_stretches_with_the_same_mentions(sample_index, monkeypatch):
    text = "No cough. Has a fever. " * 5

    def mentions():
        """Scores may differ, since they weigh the other mentions that are in view."""
        return [(r.spans, r.candidates[0].cui, r.present) for r in linker.annotate(text)]

    with Linker.open(sample_index) as linker:
        whole = mentions()
        monkeypatch.setattr(flow, "_MOST_MENTIONS_IN_VIEW", 3)
        assert mentions() == whole and len(whole) == 10
