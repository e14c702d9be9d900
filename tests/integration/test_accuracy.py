"""A floor under accuracy on real data, so that a change that costs a point fails.

The index is small enough for every run: the training files, and the wide vocabulary's first names
for each concept that the scored files use. Its scores compare with nothing but themselves.
"""

from collections import Counter

from support import live_release, load, opened, vocabulary

from linker.evaluation.metrics import summarise
from linker.evaluation.outcomes import link_gold
from linker.formats.mentions import read_gold
from linker.formats.tables.roles import read_table
from linker.pipeline import Pipeline
from linker.ranking.abstention import Abstention

NAMES_A_CONCEPT = 3
MARGIN = 0.005

# Acc@1 and Acc@5. Raise them when a change gains.
REACHED = {
    ("bionnel/ru_dev", "paper"): (0.5824, 0.6577),
    ("bionnel/ru_dev", "best"): (0.6467, 0.7649),
    ("bionnel/en_dev", "paper"): (0.5370, 0.6656),
    ("bionnel/en_dev", "best"): (0.6163, 0.7453),
    ("domains/ru_rudrec", "best"): (0.4901, 0.6197),
}


def test_no_score_is_half_a_point_under_what_was_reached(shared, tmp_path):
    data = shared / "data"
    files = {name: data / f"{name}.tsv" for name, _ in REACHED}
    gold = {n: read_gold([path], path.with_name("texts"), False) for n, path in files.items()}
    used, taken, rows = {g.cui for part in gold.values() for g in part}, Counter(), []
    for _, cells, _ in read_table(data / "wide_vocab.tsv.gz").rows("cui", "lang", "type", "name"):
        taken[key := (cells["cui"], cells["lang"])] += 1
        if cells["cui"] in used and taken[key] <= NAMES_A_CONCEPT:
            rows.append([cells[column] for column in ("cui", "lang", "type", "name")])
    training = data.glob("bionnel/*_train.tsv")
    load(tmp_path / "index", vocabulary(tmp_path / "v.tsv", rows), *sorted(training, reverse=True))
    scores = {}
    with opened(tmp_path / "index") as store:
        for name, mode in REACHED:
            pipeline = Pipeline(live_release(store), mode)
            summary = summarise(link_gold(pipeline, gold[name], Abstention(), cosines=False))
            scores[name, mode] = summary["acc@1"], summary["acc@5"]
    print(scores)
    assert all(
        score >= floor - MARGIN
        for key, floors in REACHED.items()
        for score, floor in zip(scores[key], floors, strict=True)
    ), scores
