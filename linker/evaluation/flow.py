"""The flow of `linker evaluate`: link the gold mentions, and score finding them too if asked."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from linker.annotating.flow import AnnotateOptions
from linker.evaluation.detection import score_detection
from linker.evaluation.metrics import difference, summarise
from linker.evaluation.outcomes import Outcome, follow_merges, link_gold, with_types
from linker.linking.flow import Pipeline
from linker.opening.index import OpenIndex
from linker.opening.releases import OpenRelease
from linker.tables.reading.mentions import Gold


def score_linking(
    index: OpenIndex, gold: Sequence[Gold], options: AnnotateOptions, cosines: bool
) -> tuple[list[Outcome], dict[str, Any]]:
    """Each mention's outcome, and their summary."""

    def link(release: OpenRelease) -> list[Outcome]:
        return link_gold(release.linking, gold, options, cosines, index.corrections_for(options))

    outcomes = index.run(link)
    return outcomes, {"release": index.release_name(), "mode": index.options.mode} | summarise(
        outcomes
    )


def score_finding(
    index: OpenIndex, gold: Sequence[Gold], options: AnnotateOptions
) -> dict[str, dict[str, float]]:
    """Unless the options name some, only the types that the gold has are looked for."""
    typed = index.read(lambda release: with_types(release, follow_merges(release, gold)))
    groups = set(options.types or ()) or {row.mention.type for row in typed if row.mention.type}
    options = replace(options, types=groups, max_entropy=None, entropy_percentile=None)
    return score_detection(typed, groups, lambda texts: index.annotate(texts, options))


def compared_with_paper(
    index: OpenIndex, gold: Sequence[Gold], options: AnnotateOptions, outcomes: Sequence[Outcome]
) -> dict[str, Any]:
    """Mode paper's scores on the same mentions, and the lead of mode best's `outcomes`."""
    options = replace(options, min_confidence=None)
    paper = index.read(lambda release: link_gold(Pipeline(release, "paper"), gold, options))
    summary = summarise(paper)
    scores = {name: summary[name] for name in ("acc@1", "acc@5", "mrr")}
    return scores | {"difference": difference(outcomes, paper)}
