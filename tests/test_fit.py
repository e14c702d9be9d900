import random

import numpy as np
import pytest
from support import SAMPLE, annotations, edit, load, opened, run, run_json, sample_rows, vocabulary

from linker import InputError, Linker
from linker.documents import family
from linker.evaluation import metrics
from linker.files.mentions import read_gold
from linker.release import Release
from loader.fit import fit, make_examples
from loader.holdout import Holdout

NOT_CONCEPTS = ["tuesday", "паровоз", "violin", "spreadsheet"]


@pytest.fixture(scope="module")
def gold(tmp_path_factory):
    rng, rows = random.Random(0), []
    for document in range(30):
        rows += [(f"{document}_ru", n, g, c) for c, _, g, n in rng.sample(sample_rows(), 8)]
        rows += [(f"{document}_ru", f"{w} {document}", "DISO", "CUILESS") for w in NOT_CONCEPTS]
    return annotations(tmp_path_factory.mktemp("gold") / "gold.tsv", rows)


def test_a_fit_reaches_every_client_survives_an_update_and_rolls_back(location, gold, tmp_path):
    load(location, SAMPLE, gold, release="plain")
    with Linker.open(location) as linker:
        assert run_json("loader", "fit", gold, "--index", location)["documents"] == 30
        load(location, vocabulary(tmp_path / "v.tsv", sample_rows()[1:]), gold)
        sure, unsure = linker.link_many(["кашля", "parliament building"], min_confidence=0.5)
        assert (sure.abstained, unsure.abstained) == (False, True)
        assert sure.confidence > 0.9 > 0.2 > unsure.confidence
        edit(location, "rollback", "plain")
        assert linker.link("кашля").confidence is None


def test_hiding_a_document_equals_never_ingesting_it_or_its_translation(tmp_path):
    russian = [("1_ru", "Кашля", "DISO", "C0010200"), ("1_ru", "перханье", "DISO", "C0010200")]
    english = [("1_en", "barking", "DISO", "C0010200"), ("1_en", "cough", "DISO", "C9000001")]
    rest = [("2_ru", "кашлем", "DISO", "C0010200"), ("2_ru", "barking", "DISO", "C0010200")]
    gold = annotations(tmp_path / "gold.tsv", russian + english)

    def examples(index, ru, en):
        sources = annotations(tmp_path / "ru.tsv", ru), annotations(tmp_path / "en.tsv", en)
        load(index, SAMPLE, *sources)
        with opened(index) as store:
            release = Release.live(store)
            assert bool(Holdout.load(release).labels(family("1_ru"))) == bool(en)
            return make_examples(release, read_gold([gold], None, False))

    hidden = examples(tmp_path / "a", russian + rest, english)
    for ours, truth in zip(hidden, examples(tmp_path / "b", rest, []), strict=True):
        assert [h.entry.cui for h in ours.ranking.hits[:3]] == [
            h.entry.cui for h in truth.ranking.hits[:3]
        ]
        assert ours.ranking.features[0] == pytest.approx(truth.ranking.features[0], abs=0.01)


def test_too_little_gold_is_refused(tmp_path):
    load(tmp_path / "i", SAMPLE)
    few = annotations(tmp_path / "few.tsv", [("1", "cough", "DISO", "C0010200")])
    with opened(tmp_path / "i") as store, pytest.raises(InputError, match="these files have 1"):
        fit(store, [few], None, None, None)


def test_measures_of_confidence():
    right = np.array([True, False, True, False])
    assert metrics.auroc(np.array([0.9, 0.5, 0.5, 0.1]), right) == 0.875
    assert metrics.auroc(np.ones(2), np.array([True, True])) is None
    assert metrics.calibration_error(np.array([1.0, 0.9, 0.25, 0.25]), right) == 0.35


def test_the_report_in_a_browser(gold, tmp_path, browser):
    index, report = tmp_path / "index", tmp_path / "report.html"
    load(index, SAMPLE)
    with opened(index) as store:
        fit(store, [gold], None, None, None)
    hostile = "<img src=x onerror=alert(1)>"
    wrong = annotations(tmp_path / "wrong.tsv", [("x", hostile, "DISO", "C0000001")] * 9)
    sure = annotations(tmp_path / "sure.tsv", [("y", "<кашель>", "DISO", "C0000001")])
    right = annotations(tmp_path / "right.tsv", [(c, n, g, c) for c, _, g, n in sample_rows()])
    run("linker", "evaluate", sure, wrong, right, "--index", index, "--report", report)
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 5
    errors = page.inner_text("#errors")
    assert errors.index("<кашель>") < errors.index(hostile)
    assert "Spearman" in page.inner_text("body")
