import numpy as np
from support import (
    SAMPLE,
    annotations,
)

from loader.sources.records import Selection
from loader.training.tune.batches import SynonymSet, make_batch
from loader.training.tune.corpus import read_corpus
from loader.training.tune.settings import TuneOptions


def test_shared_names_are_not_negatives():
    concepts = [
        SynonymSet(c, n.split(), 1, False)
        for c, n in {"A": "cold chill", "B": "cold coryza", "C": "gout podagra"}.items()
    ]
    batch = make_batch(concepts, {"cold": {"A", "B"}}, np.random.default_rng(0))
    wrong = {
        (batch.names[i], batch.names[j]) for i, j in zip(*batch.negative.nonzero(), strict=True)
    }
    assert {("chill", "coryza"), ("cold", "gout")} <= wrong
    assert not wrong & {
        ("chill", "cold"),
        ("coryza", "cold"),
        ("cold", "cold"),
        ("gout", "podagra"),
    }


def test_doubted_labels_and_held_out_data_stay_out_of_training(tmp_path, labelled):
    noisy = annotations(
        tmp_path / "noisy.tsv", [(str(n), "noise", "DISO", "C0010200") for n in range(20)]
    )
    settings = TuneOptions(Selection(), tmp_path / "out", trust={"noisy": 0.1}, fit_share=0.5)
    corpus = read_corpus([SAMPLE, labelled, noisy], settings)
    trained = {name for concept in corpus.concepts for name in concept.names}
    assert "noise" not in trained
    assert set(corpus.queries) == {"concepts", "documents"}
    assert not trained & {name for pairs in corpus.queries.values() for name, _ in pairs}
    assert not {c.cui for c in corpus.concepts} & {cui for _, cui in corpus.queries["concepts"]}
