"""`loader ingest`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from linker.cli.conventions import PATH, index_option, json_option, options
from linker.cli.flags import check_output
from linker.tables.writing.grids import check_suffix
from loader.cli import display
from loader.cli.config import config_option
from loader.cli.conventions import opened, show
from loader.cli.flags import (
    building_options,
    explicit_options,
    release_option,
    selection_from,
    source_options,
)
from loader.sources.opening import source_name


@click.command("ingest")
@options(config_option, source_options, release_option)
@click.option(
    "--preprocess-version",
    type=click.IntRange(1),
    metavar="N",
    help="Fail unless the normaliser has this version.",
)
@building_options
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option(
    "--drop",
    multiple=True,
    metavar="SOURCE",
    callback=lambda _context, _option, names: (*names, *(source_name(Path(n)) for n in names)),
    help="Give up this source of the live release.",
)
@click.option(
    "--force", is_flag=True, help="Go on despite unreadable rows, or what it would remove."
)
@click.option("--rebuild", is_flag=True, help="Build every collection anew, reusing only vectors.")
@click.option("--conflicts", type=PATH, help="List the annotations that disagree, as a table.")
@options(json_option, index_option)
def ingest_command(
    sources: tuple[Path, ...], index: str | None, as_json: bool, no_publish: bool, **settings: Any
) -> None:
    """Publish SOURCES as the whole new release.

    A source is a table of names, mentions or aliases, a UMLS release, an OBO file, or a download of
    MedDRA, SNOMED CT or Athena. An update keeps the live release's options, such as its
    encoder and its choice of languages and groups, unless told otherwise.
    """
    from loader.building.flow import ingest
    from loader.building.settings import Options

    if conflicts := settings["conflicts"]:
        check_suffix(conflicts, (".csv", ".tsv", ".xlsx"))
        check_output(conflicts, [*sources, *settings["check"]], None, index, None)
    selection = selection_from(settings)
    chosen = Options(selection, explicit_options(), publish=not no_publish, **settings)
    with opened(index) as store:
        report = ingest(store, sources, chosen)
    show(as_json, asdict(report), display.ingested(report, settings["dry_run"]))
