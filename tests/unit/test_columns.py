"""The array arithmetic of ranking equals the plain loops that it stands for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linker.index.runs import Runs
from linker.linking.ranking.confidence import SIGNALS
from linker.linking.ranking.scores import FEATURES
from linker.text.stored.likeness import trigram_overlap

RUNS = st.lists(st.lists(st.integers(-3, 3).map(float), max_size=4), min_size=1, max_size=6)


@given(RUNS)
def test_runs(lists):
    runs, values = Runs(np.array([len(run) for run in lists])), np.concatenate(lists)
    assert runs.sum(values).tolist() == [sum(run) for run in lists]
    assert runs.at(values, 1, 9.0).tolist() == [run[1] if len(run) > 1 else 9 for run in lists]
    assert values[runs.best_first(values)].tolist() == [v for r in lists for v in sorted(r)[::-1]]
    assert runs.sum(runs.softmax(values)) == pytest.approx([min(len(run), 1) for run in lists])
    chosen = [len(lists) - 1, 0, 0]
    assert values[runs.take(np.array(chosen))[1]].tolist() == [v for n in chosen for v in lists[n]]


@given(st.lists(st.permutations("abd 𝔞").map("".join) | st.just("a"), min_size=1, max_size=5))
def test_trigram_overlap(texts):
    sets = [{f" {text} "[i : i + 3] for i in range(len(text))} for text in texts]
    left, right = np.divmod(np.arange(len(texts) ** 2), len(texts))
    expected = [2 * len(a & b) / (len(a) + len(b)) for a in sets for b in sets]
    assert trigram_overlap(texts, texts, left, right) == pytest.approx(expected)


def test_no_two_features_share_the_name_under_which_fits_store_them():
    assert len({signal.name for signal in SIGNALS}) == len(SIGNALS) > len(FEATURES)
