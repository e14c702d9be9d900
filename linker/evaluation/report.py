"""`linker evaluate --report`: one HTML page that needs no other file."""

from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2

from linker.evaluation import metrics, plots
from linker.evaluation.analysis import Analysis, worst_errors
from linker.evaluation.outcomes import Outcome

_WORST_ERRORS = 40

_FACETS: dict[str, Callable[[Outcome], str]] = {
    "Token count": lambda o: str(n) if (n := len(o.result.norm.split())) < 5 else "5 or more",
    "Type": lambda o: o.result.type or "any",
    "Language of the top name": lambda o: f"{o.lang} mention, {o.result.candidates[0].lang} name",
}


def render(outcomes: Sequence[Outcome], summary: Mapping[str, Any], gold: Sequence[str]) -> str:
    analysis = Analysis.of(outcomes)
    answered = [outcome for outcome in outcomes if outcome.result.candidates]
    facets = {"Entropy quintile": analysis.quintiles()} | {
        title: metrics.grouped(analysis.outcomes, key) for title, key in _FACETS.items()
    }
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["figure"] = lambda v, digits=3: "–" if v is None else f"{v:.{digits}f}"
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        gold=gold,
        summary=summary,
        analysis=analysis,
        facets={
            t: {name: _row(part) for name, part in parts.items()} for t, parts in facets.items()
        },
        entropy_plots=list(plots.entropy_plots(analysis)) if analysis.outcomes else [],
        confidence_plots=list(plots.confidence_plots(answered)) if answered else [],
        errors=worst_errors(outcomes, _WORST_ERRORS),
    )


def _row(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    cosines = [o.gold_similarity for o in outcomes if o.gold_similarity is not None]
    return metrics.ranking(outcomes) | {
        "entropy": metrics.mean([outcome.result.entropy or 0.0 for outcome in outcomes]),
        "cosine": metrics.mean(cosines),
    }
