"""The report's plots, as data URLs."""

import base64
import io
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linker.evaluation.analysis import Analysis, risk_by_coverage
from linker.evaluation.metrics import reliability
from linker.evaluation.outcomes import Outcome

_BLUE, _ORANGE, _GREY = "#1f63a8", "#d9730d", "#999999"


def entropy_plots(analysis: Analysis) -> Iterator[tuple[str, str]]:
    axes = _axes("entropy quintile, lowest first", "Acc@1", ylim=(0, 1.05))
    accuracy = {
        name: np.mean([o.right for o in part]) for name, part in analysis.quintiles().items()
    }
    axes.bar_label(axes.bar(list(accuracy), list(accuracy.values()), color=_BLUE), fmt="%.2f")
    yield "Accuracy by entropy quintile", _url(axes)

    axes = _axes("right answers lost", "errors removed", diagonal=True)
    removed, lost = analysis.losses()
    axes.plot(lost, removed, color=_BLUE)
    axes.plot(*analysis.top_quintile_losses()[::-1], "o", color=_ORANGE, label="top quintile")
    yield "Dropping the highest entropies", _url(axes)

    axes = _axes("cosine to the gold concept", "entropy")
    for members, colour, label in (
        (analysis.right, _BLUE, "right"),
        (~analysis.right, _ORANGE, "wrong"),
    ):
        points = analysis.gold_similarity[members], analysis.entropy[members]
        axes.scatter(*points, s=7, alpha=0.5, color=colour, label=label, rasterized=True)
    axes.ticklabel_format(useOffset=False)
    yield "Entropy against cosine to gold", _url(axes)


def confidence_plots(answered: Sequence[Outcome]) -> Iterator[tuple[str, str]]:
    right = np.array([outcome.right for outcome in answered])
    entropy = np.array([outcome.result.entropy for outcome in answered], dtype=float)
    confidence = np.array([outcome.result.confidence for outcome in answered], dtype=float)
    fitted = not np.isnan(confidence).any()

    axes = _axes("coverage: share answered", "risk: share of answers wrong", ylim=(0, 1))
    axes.plot(*risk_by_coverage(-entropy, right), color=_ORANGE, label="by entropy")
    if fitted:
        axes.plot(*risk_by_coverage(confidence, right), color=_BLUE, label="by confidence")
    yield "Risk against coverage", _url(axes)

    if fitted:
        axes = _axes("confidence (labels: mentions in the bin)", "share right", diagonal=True)
        bins = reliability(confidence, right)
        axes.plot([b[0] for b in bins], [b[1] for b in bins], "o-", color=_BLUE)
        for stated, actual, size in bins:
            axes.annotate(str(size), (stated, actual), (4, -10), textcoords="offset points", size=7)
        yield "Reliability", _url(axes)


def _axes(x: str, y: str, diagonal: bool = False, ylim: tuple[float, float] | None = None) -> Axes:
    axes = Figure(figsize=(4.2, 3.3), layout="constrained").add_subplot(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    if ylim:
        axes.set_ylim(ylim)
    if diagonal:
        axes.plot([0, 1], [0, 1], ":", color=_GREY)
    return axes


def _url(axes: Axes) -> str:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False)
    image = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(image, format="png", dpi=160, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
