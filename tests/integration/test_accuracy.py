"""A floor under accuracy on real data, so that a change that costs a point fails.

The index is small: the training files, and the wide vocabulary's first names
for each concept that the scored files use. Its scores compare with nothing but themselves.
"""

from collections import Counter

import pytest
from support import invoke_json, load, vocabulary

from linker.tables.reading.mentions import read_gold
from linker.tables.reading.roles import read_table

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


def small_vocabulary(path, wide_vocabulary, cuis):
    columns, taken, rows = ("cui", "lang", "type", "name"), Counter(), []
    for _, cells, _ in read_table(wide_vocabulary).rows(*columns):
        taken[key := (cells["cui"], cells["lang"])] += 1
        if cells["cui"] in cuis and taken[key] <= NAMES_A_CONCEPT:
            rows.append([cells[column] for column in columns])
    return vocabulary(path, rows)


@pytest.mark.slow
def test_no_score_is_half_a_point_under_what_was_reached(shared, tmp_path):
    data, index = shared / "data", tmp_path / "index"
    files = {name: data / f"{name}.tsv" for name, _ in REACHED}
    cuis = {gold.cui for path in files.values() for gold in read_gold([path], None, False)}
    names = small_vocabulary(tmp_path / "v.tsv", data / "wide_vocab.tsv.gz", cuis)
    load(index, names, *sorted(data.glob("bionnel/*_train.tsv"), reverse=True))
    scores = {}
    for name, mode in REACHED:
        options = "--texts", files[name].with_name("texts"), "--mode", mode, "--index", index
        # Vectors in int8 differ between processors, and the floors should not.
        summary = invoke_json(
            "linker", "evaluate", files[name], *options, LINKER_BACKEND="onnx-float"
        )
        scores[name, mode] = summary["acc@1"], summary["acc@5"]
    print(scores)
    assert all(
        score >= floor - MARGIN
        for key, floors in REACHED.items()
        for score, floor in zip(scores[key], floors, strict=True)
    ), scores
