"""`linker evaluate`."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import click

from linker.annotating.flow import AnnotateOptions
from linker.cli import display
from linker.cli.conventions import (
    PATH,
    echo_json,
    file_options,
    gathered,
    json_option,
    labels_option,
    options,
    texts_option,
)
from linker.cli.flags import (
    abstention_options,
    check_linker_output,
    detection_options,
    filter_options,
    opening_options,
)
from linker.errors import InputError
from linker.evaluation.flow import compared_with_paper, score_finding, score_linking
from linker.linking.ranking.abstention import Abstention
from linker.opening.index import OpenIndex
from linker.opening.options import OpenOptions
from linker.tables.cells import FileOptions
from linker.tables.reading.mentions import Gold, read_gold
from linker.tables.writing.outputs import replacing


@click.command()
@click.argument("gold", type=PATH, nargs=-1, required=True)
@click.option("--report", type=PATH, help="Write the analysis of errors as one HTML page.")
@click.option("--detect", is_flag=True, help="Score finding the mentions in their texts too.")
@click.option("--compare", is_flag=True, help="Show mode paper beside mode best.")
@options(labels_option, texts_option, file_options, json_option)
@gathered("chosen", AnnotateOptions, detection_options, filter_options, abstention_options)
@opening_options
def evaluate(
    gold: tuple[Path, ...],
    report: Path | None,
    detect: bool,
    compare: bool,
    labels: dict[str, str],
    texts: Path | None,
    encoding: str | None,
    sheet: str | None,
    as_json: bool,
    chosen: AnnotateOptions,
    opening: OpenOptions,
) -> None:
    """Score the linker on mentions whose concepts are known."""
    if (chosen.types or chosen.longest) and not detect:
        raise InputError("--type and --longest choose among found mentions; add --detect")
    if compare and opening.mode == "paper":
        raise InputError("--compare runs both modes; leave out --mode")
    if report:
        check_linker_output(report, gold, texts, opening)
    pinned = replace(opening, corrections=bool(opening.corrections)).pinned()
    with OpenIndex.open(pinned) as index, replacing(report) if report else nullcontext() as page:
        manifest = index.read(lambda release: release.manifest)
        files = FileOptions(encoding, sheet, labels=labels)
        labelled = read_gold(gold, texts, manifest.ontology_ids, files, manifest.only_prefix)
        _check_can_be_scored(labelled, gold, chosen, detect)
        outcomes, summary = score_linking(index, labelled, chosen, cosines=page is not None)
        if compare:
            summary["paper"] = compared_with_paper(index, labelled, chosen, outcomes)
        if detect:
            summary["detection"] = score_finding(index, labelled, chosen)
        if page:
            from linker.evaluation.report import render

            page.write(render(outcomes, summary, [path.name for path in gold]))
    if as_json:
        echo_json(summary)
    else:
        click.echo(display.evaluation(summary))


def _check_can_be_scored(
    labelled: list[Gold], files: tuple[Path, ...], chosen: AnnotateOptions, detect: bool
) -> None:
    if detect and not all(row.mention.context and row.mention.spans for row in labelled):
        raise InputError("--detect needs each gold mention's spans and text; give --texts")
    # CUILESS rows alone can still score a rule for abstaining.
    abstains = chosen.abstention != Abstention()
    if not any(row.cui or abstains or detect for row in labelled):
        raise InputError(
            f"{', '.join(map(str, files))}: no row has a concept to score against; "
            "give mentions with their CUIs in a UMLS_CUI column"
        )
