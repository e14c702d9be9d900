"""What recorded rewrites gain, and the weights by which `rewriting/weighing.py` judges one.

python benchmarks/rewrites.py DATA INDEX

Mentions are linked without their documents. Each file is scored with weights from the other two.
"""

import sys
from pathlib import Path
from statistics import fmean

import numpy as np
from scoring import DOMAINS, Table, gold_of
from sklearn.linear_model import LogisticRegression

from linker import Linker, Mention
from linker.evaluation import metrics
from linker.evaluation.outcomes import Outcome
from linker.linking.rewriting.rewriter import Rewriter
from linker.linking.rewriting.weighing import is_doubtful, signals, weighed


def linked(linker, rewriter, gold):
    """Each row's concept, its result, and its rewrite's result or None."""
    mentions = [Mention(row.mention.text, row.mention.type) for row in gold]
    own, phrases = linker.link_many(mentions), rewriter.rewrites(mentions)
    wanted = [at for at, result in enumerate(own) if phrases[at] and is_doubtful(result)]
    found = linker.link_many([Mention(phrases[at], mentions[at].type) for at in wanted])
    other = dict(zip(wanted, found, strict=True))
    return [(row.cui, own[at], other.get(at)) for at, row in enumerate(gold)]


def learned(files):
    """A term counts once, however often patients repeat it."""
    rows = {
        (own.norm, cui): (cui, own, other) for file in files for cui, own, other in file if other
    }
    inputs = np.array([signals(own, other)[1:] for _, own, other in rows.values()], float)
    right = np.array([[r.candidates[0].cui == cui for r in pair] for cui, *pair in rows.values()])
    agree = np.array([a.candidates[0].cui == b.candidates[0].cui for _, a, b in rows.values()])
    apart = LogisticRegression().fit(inputs[~agree], right[~agree] @ [1, 2])
    together = LogisticRegression().fit(inputs[agree], right[agree, 0])
    neither, *each = np.column_stack([apart.intercept_, apart.coef_])
    return np.array([*(each - neither), [*together.intercept_, *together.coef_[0]]]).round(2)


def cell(rows, weights=None):
    results = [weighed(a, b, weights) if b and weights is not None else a for _, a, b in rows]
    pairs = zip(rows, results, strict=True)
    outcomes = [Outcome(Mention(r.text), row[0], r, "", None, False) for row, r in pairs]
    first, five = (fmean((o.rank or 99) <= k for o in outcomes) for k in (1, 5))
    return f"{first:.3f} / {five:.3f} / {metrics.uncertainty(outcomes)['linkable_ece']:.3f}"


if __name__ == "__main__":
    data = Path(sys.argv[1])
    recorded = Rewriter(data / "domains/rewrites.tsv", None, False, False)
    with Linker.open(sys.argv[2]) as opened:
        gold = {Path(n).stem: [row for row in gold_of(data / n) if row.cui] for n in DOMAINS[:3]}
        files = [linked(opened, recorded, rows) for rows in gold.values()]
    Table.print("Acc@1 / Acc@5 / calibration error", gold)
    Table.print("Without rewrites", map(cell, files))
    others = (learned([other for other in files if other is not file]) for file in files)
    Table.print("With them, the file left out", map(cell, files, others))
    Table.print("With them, as it ships", (cell(file, learned(files)) for file in files))
    print(learned(files).tolist())
