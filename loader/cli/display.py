"""The loader's reports as text for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from linker.cli.display import table, threshold_table
from linker.index.manifest import Manifest, Source
from linker.system.terminal import printable
from loader.releases.verify import CollectionCheck

if TYPE_CHECKING:
    from loader.building.report import IngestReport
    from loader.training.fit.flow import FitReport
    from loader.training.tune.settings import TuneReport
    from loader.upgrade.flow import UpgradeReport


def ingested(report: IngestReport, dry_run: bool) -> str:
    rows = [(g, c.names, c.added, c.removed, c.changed) for g, c in report.groups.items()]
    if dry_run:
        outcome = "dry run: nothing was written"
    elif report.published:
        outcome = (
            f"published {report.release}: {report.names} names; {report.embedded} strings "
            f"embedded, {report.reused} reused"
        )
    elif report.staged:
        outcome = (
            f"staged {report.release}: {report.names} names; {report.embedded} strings embedded; "
            f"`loader publish {report.release}` makes it live"
        )
    else:
        outcome = f"nothing changed: {report.release} stays live"
    if report.corrections_copied:
        outcome += f"\ncopied {report.corrections_copied} corrections"
    groups = table([("group", "names", "added", "removed", "changed"), *rows])
    return "\n".join([groups, *agreement(report.sources), outcome])


def agreement(sources: Sequence[Source]) -> list[str]:
    return [
        f"{printable(s.name)}: "
        + (
            "shares no name with the other sources"
            if s.agreement is None
            else f"disagrees with the other sources on {1 - s.agreement:.0%} of {s.compared} names"
        )
        + f"; trust {s.trust:.2f}{' (given)' * s.trust_given}{', doubted' * s.doubted}"
        for s in sources
        if s.kind == "annotations"
    ]


def status(live: Manifest, facts: dict[str, Any]) -> str:
    encoder = live.encoder
    rows = [
        ("release", f"{live.release}, published {live.created}"),
        ("names", live.names),
        *((f"  {group}", f"{c.points} in {c.name}") for group, c in live.groups.items()),
        ("encoder", f"{encoder.name}, {encoder.dim}-d, {encoder.pooling} pooling"),
        ("preprocess", live.preprocess),
        ("sources", ", ".join(map(_source, live.sources))),
        ("fit", f"on {live.fit.get('mentions')} mentions" if live.fit else "none"),
        ("unpublished", ", ".join(facts["unpublished"])),
        ("stale aliases", ", ".join(facts["stale_aliases"])),
    ]
    return table(row for row in rows if row[1])


def _source(source: Source) -> str:
    return " ".join(filter(None, (source.name, source.version, "(doubted)" * source.doubted)))


def releases(rows: Sequence[dict[str, Any]]) -> str:
    lines = [
        (
            "*" * r["live"] + "staged" * r["staged"],
            r["release"],
            r["created"],
            r["names"],
            "yes" if r["fit"] else "no",
        )
        for r in rows
    ]
    return table([("", "release", "published", "names", "fit"), *lines])


def checks(results: Sequence[CollectionCheck]) -> str:
    rows = [(c.collection, c.points, c.recall, "; ".join(c.faults) or "ok") for c in results]
    return table([("collection", "points", "recall@20", "state"), *rows])


def upgraded(report: UpgradeReport, dry_run: bool) -> str:
    if not (report.upgraded or report.dropped):
        return "nothing to upgrade: the index is in this version's format"
    rows = [
        ("would upgrade" if dry_run else "upgraded", ", ".join(report.upgraded)),
        ("would drop" if dry_run else "dropped", ", ".join(report.dropped)),
        ("already current", ", ".join(report.current)),
    ]
    if dry_run:
        outcome = "dry run: nothing was written"
    else:
        outcome = f"{report.embedded} strings embedded; `loader prune` removes the old collections"
    return "\n".join([table(row for row in rows if row[1]), outcome])


def fitted(report: FitReport) -> str:
    outcome = (
        "that is a gain, so the new ranking weights are kept"
        if report.ranking_kept
        else "that is no clear gain, so the built-in ranking stays and only confidence is fitted"
    )
    return (
        f"fitted on {report.mentions} mentions of {report.documents} documents "
        f"({report.left_out} left out)\nAcc@1, each document hidden from the index: "
        f"{report.accuracy_before:.3f} built in, {report.accuracy_cross_validated:.3f} "
        f"cross-validated with new weights\n{outcome}\n\n{threshold_table(report.thresholds)}\n\n"
        + f"learned to find mentions of {', '.join(report.tagged_types)}\n"
        * bool(report.tagged_types)
        + f"published {report.release}"
    )


def tuned(report: TuneReport) -> str:
    lines = [
        f"MRR on held-out {kind}: {report.before[kind]:.3f} before, {score:.3f} after"
        for kind, score in report.after.items()
    ]
    steps, output = report.steps, report.output
    outcome = (
        f"kept step {report.best_step} of {steps}; next, ingest with --encoder {output}"
        if report.improved
        else f"no better than the start after {steps} steps: {output} holds the starting weights"
    )
    return "\n".join([*lines, outcome])
