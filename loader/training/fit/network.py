"""Training the tagger's classifier, with AdamW and dropout."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from linker.annotating.detection.features import SpanFeatures
from linker.annotating.detection.tagger import SpanClassifier
from linker.system.progress import progress
from linker.types import Ints, Vectors

_HIDDEN = 192
_EPOCHS = 8
_FEWEST_STEPS = 1500
_WARM_UP_STEPS = 100
_BATCH = 256
_DOCUMENTS_MIXED = 64
_RATE = 2e-3
_KEPT = 0.7
_NEGATIVES_USED = 0.4


def trained(texts: Sequence[SpanFeatures], labels: Sequence[Ints], classes: int) -> SpanClassifier:
    """All that is random comes from one seeded generator, so a fit can be repeated."""
    rng, width = np.random.default_rng(0), texts[0].of_runs(np.array([0])).shape[1]
    start = rng.normal(0, width**-0.5, (width, _HIDDEN))
    arrays = start, np.zeros(_HIDDEN), np.zeros((_HIDDEN, classes)), np.zeros(classes)
    weights = [torch.tensor(array, dtype=torch.float32, requires_grad=True) for array in arrays]
    hidden, hidden_bias, output, output_bias = weights
    steps = max(int(_EPOCHS * _NEGATIVES_USED * sum(map(len, labels)) / _BATCH), _FEWEST_STEPS)
    optimiser = torch.optim.AdamW(weights, _RATE, betas=(0.9, 0.99), eps=1e-7, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda done: min((done + 1) / _WARM_UP_STEPS, 1 - done / steps)
    )
    with progress("learning spans", "steps", steps) as bar:
        for features, answers in islice(_batches(texts, labels, rng), steps):
            kept = torch.from_numpy(rng.random((len(answers), _HIDDEN)) < _KEPT) / _KEPT
            active = torch.relu(torch.from_numpy(features).float() @ hidden + hidden_bias) * kept
            loss = cross_entropy(active @ output + output_bias, torch.from_numpy(answers).long())
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
            bar.update()
    classifier = SpanClassifier(*(weight.detach().numpy() for weight in weights))
    # Training saw only a share of the runs that are no mention.
    classifier.output_bias[0] -= np.log(_NEGATIVES_USED)
    return classifier


def _batches(
    texts: Sequence[SpanFeatures], labels: Sequence[Ints], rng: np.random.Generator
) -> Iterator[tuple[Vectors, Ints]]:
    """Endless batches. Features are made for a few documents at a time, which bounds memory."""
    while True:
        for part in np.array_split(rng.permutation(len(texts)), len(texts) // _DOCUMENTS_MIXED + 1):
            runs = {
                text: np.flatnonzero(
                    (labels[text] > 0) | (rng.random(len(labels[text])) < _NEGATIVES_USED)
                )
                for text in part
            }
            features = np.vstack(
                [texts[text].of_runs(rows_used) for text, rows_used in runs.items()]
            )
            answers = np.concatenate([labels[text][rows_used] for text, rows_used in runs.items()])
            for rows in np.array_split(rng.permutation(len(answers)), len(answers) // _BATCH + 1):
                yield features[rows], answers[rows]
