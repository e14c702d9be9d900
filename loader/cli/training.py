"""`loader fit` and `loader tune`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from linker.cli.conventions import (
    PATH,
    encoder_copy_option,
    file_options,
    index_option,
    json_option,
    labels_option,
    options,
    texts_option,
)
from linker.tables.cells import FileOptions
from loader.cli import display
from loader.cli.conventions import opened, show
from loader.cli.flags import columns_option, release_option, selection_from, source_options


@click.command("fit")
@click.argument("gold", type=PATH, nargs=-1, required=True)
@click.option(
    "--detection/--no-detection",
    default=True,
    help="Also learn which spans are mentions, if the gold has texts. It must mark them all.",
)
@options(encoder_copy_option, texts_option, labels_option, columns_option, file_options)
@options(release_option, json_option, index_option)
def fit_command(
    gold: tuple[Path, ...],
    texts: Path | None,
    encoding: str | None,
    sheet: str | None,
    labels: dict[str, str],
    columns: dict[str, str],
    detection: bool,
    encoder: str | None,
    release: str | None,
    index: str | None,
    as_json: bool,
) -> None:
    """Learn ranking and confidence from GOLD, and publish them as a new release.

    GOLD holds labelled mentions, or just terms and their CUIs.
    """
    from loader.training.fit.flow import fit

    with opened(index) as store:
        report = fit(
            store,
            gold,
            texts,
            release,
            encoder,
            FileOptions(encoding, sheet, columns, labels),
            detection,
        )
    show(as_json, asdict(report), display.fitted(report))


@click.command("tune")
@source_options
@click.option("-o", "--output", type=PATH, required=True, help="A new or empty folder.")
@click.option(
    "--max-minutes",
    type=click.FloatRange(0, min_open=True),
    default=30,
    show_default=True,
    help="The time budget.",
)
@click.option("--max-steps", type=click.IntRange(1), help="Stop by steps, for a repeatable run.")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="For the validation split, the batches and dropout.",
)
@click.option(
    "--fit-share",
    type=click.FloatRange(0, 0.9),
    default=0.2,
    show_default=True,
    help="The share of annotated documents left unseen, for validation and `loader fit`.",
)
@click.option("--resume", is_flag=True, help="Go on from the checkpoint in the output folder.")
@json_option
def tune_command(sources: tuple[Path, ...], as_json: bool, **settings: Any) -> None:
    """Adapt an encoder to the synonyms in SOURCES."""
    from loader.training.tune.flow import tune
    from loader.training.tune.settings import TuneOptions

    selection = selection_from(settings)
    report = tune(sources, TuneOptions(selection, **settings))
    show(as_json, asdict(report), display.tuned(report))
