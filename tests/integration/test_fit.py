import re
from dataclasses import replace

import pytest
from support import (
    ROOT,
    SAMPLE,
    annotations,
    edit,
    invoke,
    invoke_json,
    live_release,
    load,
    opened,
    sample_rows,
    top,
    vocabulary,
    write_table,
)

from linker import InputError, Linker
from linker.linking.documents import parallel_key
from linker.linking.ranking.model import Model
from linker.tables.reading.mentions import read_gold
from loader.training.fit.examples import make_examples
from loader.training.fit.flow import fit
from loader.training.fit.holdout import Holdout


def test_a_fit_reaches_every_client_survives_an_update_and_rolls_back(location, gold, tmp_path):
    load(location, SAMPLE, gold, release="plain")
    with Linker.open(location) as linker:
        built_in = linker.link("кашля").confidence
        assert invoke_json("loader", "fit", gold, "--index", location)["documents"] == 30
        load(location, vocabulary(tmp_path / "v.tsv", sample_rows()[1:]), gold)
        sure, unsure = linker.link_many(["кашля", "parliament building"], min_confidence=0.5)
        assert (sure.abstained, unsure.abstained) == (False, True)
        assert sure.confidence > 0.9 > 0.2 > unsure.confidence
        assert linker.link("кашля").confidence != built_in
        edit(location, "rollback", "plain")
        assert linker.link("кашля").confidence == built_in


def test_hiding_a_document_equals_never_ingesting_it_or_its_translation(tmp_path):
    russian = [("1_ru", "Кашля", "DISO", "C0010200"), ("1_ru", "перханье", "DISO", "C0010200")]
    english = [("1_en", "barking", "DISO", "C0010200"), ("1_en", "cough", "DISO", "C9000001")]
    rest = [("2_ru", "кашлем", "DISO", "C0010200"), ("2_ru", "barking", "DISO", "C0010200")]
    gold = annotations(tmp_path / "gold.tsv", russian + english)

    def examples(index, ru, en):
        sources = annotations(tmp_path / "ru.tsv", ru), annotations(tmp_path / "en.tsv", en)
        load(index, SAMPLE, *sources)
        with opened(index) as store:
            release = live_release(store)
            assert bool(Holdout(release).labels(parallel_key("1_ru"))) == bool(en)
            return make_examples(release, read_gold([gold], None, False))

    hidden = examples(tmp_path / "a", russian + rest, english)
    truth = examples(tmp_path / "b", rest, [])
    assert len(hidden) == len(truth) == 4
    ours, theirs = (e.release.table.concepts(e.ranking.top(3).concept) for e in (hidden, truth))
    assert [concept.cui for concept in ours] == [concept.cui for concept in theirs]
    ours, theirs = (e.ranking.runs.at(e.ranking.features, 0, 0.0) for e in (hidden, truth))
    assert ours == pytest.approx(theirs, abs=0.01)


def test_new_weights_are_judged_in_the_order_that_linking_would_give(tmp_path):
    load(index := tmp_path / "index", ROOT / "examples/meddra/1.0")
    gold = annotations(tmp_path / "gold.tsv", [("1", "Nausea", "DISO", "MDR:90000007")])
    with opened(index) as store:
        examples = make_examples(live_release(store), read_gold([gold], None, False))
        usual = Model.unfitted(examples.release.manifest).weights
        reversed_weights = {lang: -weights for lang, weights in usual.items()}
        assert not replace(
            examples, ranking=examples.ranking.scored_by(reversed_weights)
        ).accuracy()
        assert examples.scored_by(reversed_weights).accuracy() == 1


def test_too_little_gold_is_refused(tmp_path):
    load(tmp_path / "i", SAMPLE)
    few = annotations(tmp_path / "few.tsv", [("1", "cough", "DISO", "C0010200")])
    with opened(tmp_path / "i") as store, pytest.raises(InputError, match="these files have 1"):
        fit(store, [few], None, None, None)


@pytest.mark.slow
def test_a_flat_list_that_teaches_no_better_ranking_fits_only_confidence(tmp_path):
    index, mention = tmp_path / "index", "сильные боли в голове"
    load(index, SAMPLE)
    terms = write_table(tmp_path / "t.tsv", ("term", "CUI"), [(r[3], r[0]) for r in sample_rows()])
    before = top(index, mention)
    printed = invoke("loader", "fit", terms, "--index", index).stdout
    assert "the built-in ranking stays" in printed
    assert top(index, mention) == before
    for text in (printed, invoke("linker", "evaluate", terms, "--index", index).stdout):
        assert re.search(r"--min-confidence +answered +precision\n0.00 +1.000 +[01]\.\d+", text)
    assert (
        "ingested as a vocabulary"
        in invoke("loader", "fit", SAMPLE, "--index", index, status=2).stderr
    )


@pytest.mark.slow
def test_ranking_weights_are_kept_when_they_gain_on_unseen_terms(tmp_path):
    """Here each name belongs to two concepts, and the gold always means the wordier one."""
    names = {name: (cui, group) for cui, lang, group, name in sample_rows() if lang == "ENG"}
    rows, gold = [], []
    for number, (name, (_, group)) in enumerate(names.items()):
        plain, wordy = f"C8{number:06}", f"C9{number:06}"
        rows += [(plain, "ENG", group, f"{name} a"), (plain, "ENG", group, name)]
        rows += [(wordy, "ENG", group, f"{name} of no stated kind"), (wordy, "ENG", group, name)]
        gold.append((name, wordy))
    load(tmp_path / "index", vocabulary(tmp_path / "v.tsv", rows))
    terms = write_table(tmp_path / "terms.tsv", ("text", "CUI"), gold)
    report = invoke_json("loader", "fit", terms, "--index", tmp_path / "index")
    assert report["ranking_kept"]
    assert report["accuracy_cross_validated"] > 0.8 > 0.2 > report["accuracy_before"]
