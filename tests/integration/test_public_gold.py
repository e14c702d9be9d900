"""Gold as public corpora write it."""

import json

import pytest
import spacy
from bioc import pubtator
from support import invoke, load, write_table

from linker import InputError
from linker.tables.reading.mentions import read_gold

TEXT = "A fever came with a cough."
NAMES = [
    ("C9000001", "fever", "DISO", "OMIM", "900001"),
    ("C9000002", "cough", "DISO", "MDR", "19000002"),
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gold")
    load(folder / "i", write_table(folder / "v.tsv", ("CUI", "name", "type", "sab", "code"), NAMES))
    return folder / "i"


def brat(path, *lines, text=TEXT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".txt").write_bytes(text.encode())
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def two_entities(path, first, second):
    rows = f"1\t2\t7\tfever\t{first}\n1\t20\t25\tcough\t{second}\n"
    path.write_text(f"1|t|{TEXT}\n1|a|\n{rows}")
    return path


def evaluated(gold, index, *options):
    done = invoke("linker", "evaluate", gold, "--index", index, "--json", *options)
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("SpecificDisease\tOMIM:900001|OMIM:7", "Modifier\t MedDRA:19000002"),
        ("T184\tC9000001", "T033,T109\tUMLS:C9000002"),
        ("C9000001", "DiseaseOrPhenotypicFeature\tC9000002"),
    ],
)
def test_labels_and_codes_are_resolved(index, tmp_path, first, second):
    gold = two_entities(tmp_path / "g.pubtator", first, second)
    scores, said = evaluated(gold, index, "--detect")
    detection = scores["detection"]
    assert (scores["acc@1"], detection["type"]["f1"], detection["concept"]["f1"], said) == (
        1,
        1,
        1,
        "",
    )


def test_ingest_resolves_codes_too(index, tmp_path, caplog):
    gold = two_entities(tmp_path / "g.pubtator", "Disease\tOMIM:900001", "Disease\tOMIM:5")
    report = load(tmp_path / "i", index.parent / "v.tsv", gold)
    assert (report.names, report.unreadable) == (2, 0)
    assert "1 rows with no concept:\n  OMIM:5" in caplog.text


def test_notes_subfolders_and_no_concept(tmp_path):
    fever, cough = "T1\tDISO 2 7\tfever", "T2\tDISO 20 25\tcough"
    brat(tmp_path / "train/a.ann", fever, '#1\tAnnotatorNotes T1\t"C9000001"')
    brat(
        tmp_path / "test/a.ann",
        fever,
        cough,
        "N1\tReference T1 UMLS:NULL\t",
        "N2\tReference T2 UMLS:UNKNOWN\t",
    )
    (tmp_path / "test/._a.ann").write_bytes(b"\0\5")
    assert [(g.mention.document_id, g.cui) for g in read_gold([tmp_path], None, False)] == [
        ("test/a", None), ("test/a", None), ("train/a", "C9000001")
    ]  # fmt: skip


def test_every_unknown_label_is_named(tmp_path):
    with pytest.raises(InputError, match="row 3: the labels 'Variant', 'Species' have no type"):
        read_gold([two_entities(tmp_path / "g.pubtator", "Variant\t1", "Species\t2")], None, False)


def test_a_byte_order_mark_may_be_counted_and_wrong_spans_are_named(tmp_path, caplog):
    for spans in ("2 7", "3 8"):
        path = brat(tmp_path / "a.ann", f"T1\tDISO {spans}\tfever", text=f"\ufeff{TEXT}")
        assert read_gold([path], None, False)[0].mention.spans == "2-7"
    assert not caplog.text
    read_gold([brat(path, "T1\tDISO 3 8\tfever")], None, False)
    assert "a row 1: the spans do not hold" in caplog.text


def test_the_shared_gold(shared, tmp_path):
    folder = shared / "cases/gold"
    load(tmp_path / "i", folder / "vocab.tsv")
    counts = {"omim": (2, 2), "tui": (1, 1), "notes": (2, 1), "nested": (2, 2), "noconcept": (1, 1)}
    for kind, expected in counts.items():
        for gold, count in zip(sorted(folder.glob(f"{kind}_*")), expected, strict=True):
            scores, said = evaluated(gold, tmp_path / "i", "--detect")
            assert (scores["mentions"], scores["acc@1"], said) == (count, 1, ""), gold
            assert kind != "noconcept" or scores["detection"]["type"]["gold"] == 2
    for gold in folder.glob("offsets_*"):
        assert "the spans do not hold" in evaluated(gold, tmp_path / "i")[1]


def test_no_row_of_ncbi_disease_is_skipped(shared, caplog):
    gold = read_gold([shared / "data/formats/ncbi_disease_test.pubtator"], None, False)
    assert (len(gold), "malformed" in caplog.text) == (960, False)


@pytest.mark.parametrize("text", ["Seen.\r\nA fever.\r\nA cough.", "A fever. \t\n\nA cough."])
def test_pubtator_reads_back_in_bioc(index, tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    invoke(
        "linker", "annotate", tmp_path / "a.txt", "-o", tmp_path / "o.pubtator", "--index", index
    )
    [document] = pubtator.loads((tmp_path / "o.pubtator").read_text())
    assert [document.text[a.start : a.end] for a in document.annotations] == ["fever", "cough"]


def test_two_mentions_in_one_token_keep_their_own_extensions(index):
    nlp = spacy.blank("en")
    nlp.add_pipe("biomedical_linker", config={"index": str(index), "find": True})
    doc = nlp(spacy.tokens.Doc(nlp.vocab, ["fever;cough"]))
    for version in (doc, spacy.tokens.Doc(nlp.vocab).from_bytes(doc.to_bytes())):
        spans = [*version.spans["mentions"], *version.ents]
        assert [span._.kb_ents[0][0] for span in spans] == ["C9000001", "C9000002", "C9000001"]
