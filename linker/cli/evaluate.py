"""`linker evaluate`."""

from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

import click

from linker.api import Linker
from linker.assistance import Assistance
from linker.cli import display
from linker.cli.conventions import (
    PATH,
    echo_json,
    file_options,
    json_option,
    labels_option,
    options,
    texts_option,
)
from linker.cli.flags import (
    abstention_options,
    assistance_options,
    check_output,
    corrections_option,
    detection_options,
    filter_options,
    linker_options,
)
from linker.corrections.matching import FollowedCorrections
from linker.errors import InputError
from linker.evaluation.detection import score_detection
from linker.evaluation.metrics import summarise
from linker.evaluation.outcomes import follow_merges, link_gold, with_types
from linker.formats.cells import FileOptions
from linker.formats.mentions import read_gold
from linker.formats.outputs import replacing
from linker.index.release import Release
from linker.pipeline import Pipeline
from linker.ranking.abstention import Abstention
from linker.store import open_reader
from linker.terminology.hierarchy import filter_of
from linker.terminology.umls import parse_group
from linker.types import Mode


@click.command()
@click.argument("gold", type=PATH, nargs=-1, required=True)
@click.option("--report", type=PATH, help="Write the analysis of errors as one HTML page.")
@click.option("--detect", is_flag=True, help="Score finding the mentions in their texts too.")
@options(detection_options, labels_option)
@options(
    texts_option,
    file_options,
    filter_options,
    abstention_options,
    corrections_option,
    json_option,
    linker_options,
    assistance_options,
)
def evaluate(
    assistance: Assistance,
    gold: tuple[Path, ...],
    report: Path | None,
    detect: bool,
    types: tuple[str, ...],
    longest: bool,
    labels: dict[str, str],
    texts: Path | None,
    encoding: str | None,
    sheet: str | None,
    as_json: bool,
    index: str | None,
    mode: Mode,
    encoder: str | None,
    release: str | None,
    source: tuple[str, ...],
    tui: tuple[str, ...],
    under: tuple[str, ...],
    corrections: bool | None,
    **thresholds: float | None,
) -> None:
    """Score the linker on mentions whose concepts are known."""
    if (types or longest) and not detect:
        raise InputError("--type and --longest choose among found mentions; add --detect")
    if report:
        check_output(report, gold, texts, index, encoder)
    with (
        closing(open_reader(index)) as store,
        replacing(report) if report else nullcontext() as page,
    ):
        chosen = Release.live(store, encoder, release)
        only = filter_of(chosen, source, tui, under)
        labelled = read_gold(
            gold,
            texts,
            chosen.manifest.ontology_ids,
            FileOptions(encoding, sheet, labels=labels),
            chosen.manifest.only_prefix,
        )
        placed = (row.mention.context and row.mention.spans for row in labelled)
        if detect and not all(placed):
            raise InputError("--detect needs each gold mention's spans and text; give --texts")
        abstains = any(threshold is not None for threshold in thresholds.values())
        # CUILESS rows alone can still score a rule for abstaining.
        if not any(row.cui or abstains or detect for row in labelled):
            raise InputError(
                f"{', '.join(map(str, gold))}: no row has a concept to score against; "
                "give mentions with their CUIs in a UMLS_CUI column"
            )
        outcomes = link_gold(
            Pipeline(chosen, mode),
            labelled,
            Abstention(**thresholds),
            page is not None,
            only,
            FollowedCorrections(store).current() if corrections else None,
            assistance.rewriter(mode),
        )
        summary = {"release": chosen.name, "mode": mode, **summarise(outcomes)}
        if detect:
            marked = with_types(chosen, follow_merges(chosen, labelled))
            groups = {*map(parse_group, types)} or {
                g.mention.type for g in marked if g.mention.type
            }
            annotate = partial(
                Linker(
                    store, mode, encoder, chosen.name, bool(corrections), assistance
                ).annotate_many,
                types=groups,
                longest=longest,
                source=source,
                tui=tui,
                under=under,
                min_confidence=thresholds["min_confidence"],
            )
            summary["detection"] = score_detection(marked, groups, annotate)
        if page:
            from linker.evaluation.report import render

            page.write(render(outcomes, summary, [path.name for path in gold]))
    if as_json:
        echo_json(summary)
    else:
        click.echo(display.evaluation(summary))
