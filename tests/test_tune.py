import json
import signal
import subprocess

import numpy as np
import pytest
from support import (
    SAMPLE,
    annotations,
    command,
    mini,
    opened,
    run,
    run_json,
    sample_rows,
    vocabulary,
)

from linker import Linker
from linker.documents import family
from linker.encoder import LazyEncoder
from linker.encoder.files import describe
from linker.files.mentions import read_gold
from linker.release import Release
from loader.fit import make_examples
from loader.sources.records import Selection
from loader.tune import Settings, training, tune
from loader.tune.batches import make_batch
from loader.tune.corpus import Concept, read_corpus


@pytest.fixture
def labelled(tmp_path):
    rows = [
        (f"{n}_ru", f"{name} тяжёлый", g, c) for n, (c, _, g, name) in enumerate(sample_rows()[::4])
    ]
    return annotations(tmp_path / "labelled.tsv", rows)


def heed_interrupts():
    """A suite started in the background would pass its deafness to Ctrl-C on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_shared_names_are_not_negatives():
    concepts = [
        Concept(c, n.split(), 1, False)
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
    settings = Settings(Selection(), tmp_path / "out", trust={"noisy": 0.1}, fit_share=0.5)
    corpus = read_corpus([SAMPLE, labelled, noisy], settings)
    trained = {name for concept in corpus.concepts for name in concept.names}
    assert "noise" not in trained
    assert set(corpus.queries) == {"concepts", "documents"}
    assert not trained & {name for pairs in corpus.queries.values() for name, _ in pairs}
    assert not {c.cui for c in corpus.concepts} & {cui for _, cui in corpus.queries["concepts"]}


def test_an_interrupted_run_resumes_into_a_model_that_ingest_and_fit_understand(tmp_path, labelled):
    out, index = tmp_path / "tuned", tmp_path / "index"
    arguments = ["tune", SAMPLE, labelled, "--encoder", "mini", "-o", out, "--max-steps", "12"]
    with subprocess.Popen(
        [command("loader"), *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_interrupts,
    ) as first:
        assert any(line.startswith("step 3") for line in first.stderr)
        first.send_signal(signal.SIGINT)
        assert "add --resume" in first.stderr.read()
    assert "--resume" in run("loader", *arguments, status=2).stderr
    resumed = run("loader", *arguments, "--resume", "--json")
    assert "step 3:" not in resumed.stderr
    report = json.loads(resumed.stdout)
    assert (report["steps"], report["improved"]) == (12, True)

    run("loader", "ingest", SAMPLE, labelled, "--encoder", out, "--index", index)
    encoder = run_json("loader", "status", "--index", index)["encoder"]
    assert encoder["pooling"] == "mean"
    assert encoder["fingerprint"] != mini()[0].fingerprint
    moved = out.rename(tmp_path / "elsewhere")
    assert "LINKER_ENCODER" in run("linker", "query", "odd", "--index", index, status=1).stderr
    with Linker.open(index, encoder=moved) as linker:
        assert linker.link("severe coughing").candidates[0].cui == "C0010200"
    gold = read_gold([labelled], None, False)
    with opened(index) as store:
        release = Release.live(store, str(moved))
        fitted_on = {example.family for example in make_examples(release, gold)}
    tuned_on = set(release.manifest.encoder.tuned_on)
    assert fitted_on and tuned_on
    assert fitted_on == {family(row.mention.document_id) for row in gold} - tuned_on


def test_a_run_that_only_does_harm_says_so_and_keeps_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_SMALL_MODEL_RATE", 10.0)
    report = tune([SAMPLE], Settings(Selection(), tmp_path / "out", "mini", max_steps=1))
    assert "no better than the start" in report.describe()
    saved = LazyEncoder(describe(str(tmp_path / "out"))).encode(["кашель"])
    assert saved == pytest.approx(mini()[1].encode(["кашель"]), abs=1e-5)


def test_bad_input_is_refused_before_training(tmp_path):
    few = vocabulary(tmp_path / "few.tsv", sample_rows()[:20])
    assert "add a vocabulary" in run("loader", "tune", few, "-o", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()
    assert "not an empty folder" in run("loader", "tune", SAMPLE, "-o", tmp_path, status=2).stderr
