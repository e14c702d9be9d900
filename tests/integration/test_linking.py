import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from invented import PLAIN, atom, saved
from support import annotations, live_release, load, mini, opened, top, vocabulary

from linker import InputError, Linker, Mention
from linker.index.payloads import Payloads
from linker.linking.retrieval import searcher
from linker.store.embedded.reader import EmbeddedReader
from linker.tables.reading.mentions import read_gold


@pytest.fixture(scope="module")
def linker(sample_index):
    with Linker.open(sample_index) as linker:
        yield linker


def cuis(result):
    return [candidate.cui for candidate in result.candidates]


@pytest.mark.parametrize(
    ("text", "cui", "match"),
    [
        ("ишемической болезнью сердца", "C0151744", "exact"),
        ("Failure, Renal", "C0035078", "variant"),
        ("боли в голове", "C0018681", "search"),
    ],
)
def test_each_way_of_matching(linker, text, cui, match):
    result = linker.link(text, type="diso")
    assert (result.candidates[0].cui, result.candidates[0].match) == (cui, match)
    assert len(set(cuis(result))) == 5
    assert (result.type, result.release, result.confidence > 0.5) == ("DISO", "sample", True)


def test_type_and_language_restrict_the_search(linker):
    assert {c.type for c in linker.link("heart", top_k=10).candidates} >= {"ANATOMY", "DISO"}
    assert {c.type for c in linker.link("heart", "CHEM").candidates} == {"CHEM"}
    russian = linker.link("heart", "ANATOMY", lang="ru").candidates
    assert (russian[0].name, {c.lang for c in russian}) == ("сердце", {"RUS"})
    absent = linker.link("heart", "GENE")
    assert (absent.candidates, absent.abstained, absent.entropy) == ((), True, None)


def test_paper_mode_is_cosine_order_with_top_20_entropy(sample_index):
    with Linker.open(sample_index, mode="paper") as linker:
        result = linker.link("heart attack", "DISO", top_k=20)
    names = [mini()[1].encode([text])[0] for text in ("heart attack", "heart failure")]
    assert cuis(result)[0] == "C0027051"
    failure = result.candidates[cuis(result).index("C0018801")]
    assert failure.similarity >= names[0] @ names[1] - 1e-3
    scores = np.array([candidate.score for candidate in result.candidates])
    shares = np.exp(scores) / np.exp(scores).sum()
    assert list(scores) == sorted(scores, reverse=True)
    assert result.entropy == pytest.approx(-(shares * np.log(shares)).sum())


def test_concepts_are_counted_rather_than_names(tmp_path):
    crowd = [("C0000001", "ENG", "DISO", f"cough grade {n}") for n in range(200)]
    others = [
        (f"C000001{n}", "ENG", "DISO", name) for n, name in enumerate(["rash", "gout", "mumps"])
    ]
    load(tmp_path / "i", vocabulary(tmp_path / "v.tsv", crowd + others))
    with Linker.open(tmp_path / "i") as linker:
        assert len(set(cuis(linker.link("cough grade 7")))) == 4


def test_a_batch_makes_few_store_calls_and_the_cache_is_bounded(sample_index, monkeypatch):
    calls = Counter()

    def counted(method):
        def call(*arguments, **options):
            calls[method.__name__] += 1
            return method(*arguments, **options)

        return call

    monkeypatch.setattr(searcher, "CACHED_SEARCHES", 50)
    for method in (EmbeddedReader.find, EmbeddedReader.search, EmbeddedReader.fetch):
        monkeypatch.setattr(EmbeddedReader, method.__name__, counted(method))
    with Linker.open(sample_index) as linker:
        mentions = [Mention(f"pain {n % 100}", "DISO") for n in range(300)]
        results = linker.link_many(mentions)
        assert [r.text for r in results] == [m.text for m in mentions]
        assert calls.total() <= 8
        for searches in (True, False):
            calls.clear()
            assert linker.link_many([Mention("pain 0", "DISO", document_id="1")])[0].candidates
            assert bool(calls["search"]) == searches


@pytest.mark.parametrize("processes", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_exact_hits_need_no_model_and_processes_share_an_index(sample_index, linker, processes):
    script = f"""
import sys
from linker import Linker
for _ in range(10):
    with Linker.open({sample_index!r}) as linker:
        assert len(linker.link("инфаркта миокарда").candidates) == 5
assert not {{"torch", "transformers", "qdrant_client"}} & set(sys.modules)
"""
    assert linker.link("cough").candidates
    readers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(processes)]
    assert [reader.wait() for reader in readers] == [0] * processes


def test_bad_arguments_and_the_empty_batch(linker):
    assert linker.link_many([]) == []
    for arguments, cause in [
        ({"text": " "}, "empty"),
        ({"text": "x" * 10_001}, "10,000"),
        ({"text": "\ud800"}, "Unicode"),
        ({"text": "a", "type": "DRUG"}, "unknown type"),
        ({"text": "a", "lang": "xx"}, "unknown language"),
        ({"text": "a", "top_k": 0}, "top_k"),
        ({"text": "a", "top_k": "5"}, "top_k"),
        ({"text": "a", "max_entropy": "3"}, "max_entropy"),
        ({"text": float("nan")}, "empty"),
        ({"text": "a", "type": 3}, "type is int"),
        ({"text": "a", "context": b"a"}, "context is bytes"),
        ({"text": "a", "min_confidence": 1.5}, "min_confidence"),
        ({"text": "a", "max_entropy": float("nan")}, "max_entropy"),
    ]:
        with pytest.raises(InputError, match=cause):
            linker.link(**arguments)


def test_nan_is_an_empty_cell(linker):
    nan = float("nan")
    mention = Mention("cough", nan, lang=nan, context=np.float64(nan), document_id=nan, spans=nan)
    assert linker.link_many([mention]) == [linker.link("cough")]


def test_a_concept_with_very_many_names_and_codes_keeps_them_all(location, tmp_path):
    codes = [f"D{n:03}" for n in range(300)]
    rows = "".join(atom("C9000001", "ENG", "MSH", code, f"cough {code[2:]}") for code in codes)
    files = PLAIN | {"MRCONSO.RRF": rows.encode()}
    load(location, saved(tmp_path / "META", files))
    with Linker.open(location) as linker, opened(location) as store:
        assert linker.link("cough 77").candidates[0].codes == {"MSH": codes}
        assert linker.concept("C9000001").codes == {"MSH": codes}
        table = live_release(store).table
        points = Payloads(table).points(table.rows_of_group("DISO"), ["codes"])
    assert sorted(len(point.payload["codes"]["MSH"]) for point in points) == [50] * 99 + [300]


def test_abstention_by_entropy(linker):
    texts = ["cough", "asthma", "stroke", "fever", "edema", "rash", "myopia", "nausea", "flu", "АГ"]
    results = linker.link_many(texts, entropy_percentile=80)
    ordered = sorted(results, key=lambda result: result.entropy)
    assert [result.abstained for result in ordered] == [False] * 8 + [True] * 2
    assert ordered[-1].candidates
    assert sum(r.abstained for r in linker.link_many(texts, max_entropy=ordered[2].entropy)) == 7


def test_a_document_defines_its_abbreviations_and_the_cache_keeps_them_apart(linker):
    contexts = {
        "She has multiple sclerosis (MS).": "C0026769",
        "MS (myocardial stroke) is a made-up term.": None,
        "Выявлена сердечная недостаточность (СН).": None,
    }
    before = linker.link("MS", "DISO")
    defined, other, _ = (linker.link("MS", "DISO", context=context) for context in contexts)
    assert (cuis(defined)[0], defined.candidates[0].match) == ("C0026769", "variant")
    assert cuis(other)[0] != "C0026769"
    assert linker.link("MS", "DISO") == before
    assert cuis(linker.link("СН", "DISO", context=list(contexts)[2]))[0] == "C0018801"


@pytest.fixture(scope="module")
def tied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tied")
    names = {
        1: ["cold", "Map", "chill"],
        2: ["cold", "MAP", "coryza"],
        3: ["attack"],
        4: ["attack"],
    }
    rows = [(f"C000000{n}", "ENG", "DISO", name) for n in names for name in names[n]]
    used = [(f"{n}_en", "attack", "DISO", "C0000004") for n in range(3)]
    repeated = [("9_en", "attack", "DISO", "C0000003")] * 9
    sources = vocabulary(folder / "v.tsv", rows), annotations(folder / "a.tsv", repeated + used)
    load(folder / "index", *sources)
    return folder / "index"


def test_ties_go_to_spelling_and_to_documents_but_in_paper_mode_to_file_order(tied):
    assert [top(tied, text).cui[-1] for text in ("Map", "MAP", "attack")] == ["1", "2", "4"]
    with Linker.open(tied, mode="paper") as linker:
        assert [cuis(r)[0][-1] for r in linker.link_many(["MAP", "attack"])] == ["1", "3"]


def test_neighbours_settle_a_tie(tied):
    def cold(*others):
        mentions = [
            Mention(t, document_id=d, spans=s) for t, d, s in [("cold", "1", "5-9,15-18"), *others]
        ]
        with Linker.open(tied) as linker:
            return cuis(linker.link_many(mentions)[0])[0][-1]

    assert cold() == "1"
    assert cold(("coryza", "1", "20-26")) == "2"
    assert cold(("coryza", "2", "20-26")) == "1"
    assert cold(("chill", "1", "5-7")) == "2"  # nested in it, so another concept
    assert cold(("chill", "1", "10-12")) == "1"  # only in its gap


def test_a_source_that_contradicts_the_others_is_found_and_overruled(tmp_path):
    words = [f"sign {n}" for n in range(30)]
    listed = vocabulary(
        tmp_path / "v.tsv", [(f"C1{n:06}", "ENG", "DISO", w) for n, w in enumerate(words)]
    )

    def labelled(name, prefix, documents):
        rows = [
            (f"{name}{d}", w, "DISO", f"C{prefix}{n:06}")
            for n, w in enumerate(words)
            for d in range(documents)
        ]
        return annotations(tmp_path / f"{name}.tsv", rows)

    sources = labelled("a", 2, documents=9), labelled("b", 1, documents=1), listed
    a, b, _ = load(tmp_path / "i", *sources).sources
    assert (a.doubted, a.agreement, a.compared, b.doubted, b.agreement) == (True, 0, 30, False, 1)
    assert top(tmp_path / "i", "sign 3").cui == "C1000003"
    load(tmp_path / "i", *sources, trust={"a": 1.0})
    assert not load(tmp_path / "i", *sources).published
    assert top(tmp_path / "i", "sign 3").cui == "C2000003"


def test_every_shared_spelling_case(shared, tmp_path):
    load(tmp_path, shared / "cases/spelling_vocab.tsv")
    gold = read_gold([shared / "cases/spelling_expected.tsv"], None, False)
    with Linker.open(tmp_path) as linker:
        firsts = [result.candidates[0] for result in linker.link_many(g.mention for g in gold)]
    assert [c.cui for c in firsts] == [g.cui for g in gold]
    assert {c.match for c in firsts} == {"exact", "variant"}
