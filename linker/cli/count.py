"""`linker count`."""

import logging
from pathlib import Path

import click

from linker.cli.conventions import PATH, file_options, index_option, options
from linker.cli.flags import check_output
from linker.errors import InputError
from linker.index.release import Release
from linker.opening.index import OpenIndex
from linker.opening.options import OpenOptions
from linker.tables.cells import FileOptions
from linker.tables.writing.grids import SHEET_SUFFIXES, check_suffix, write_table
from linker.tables.writing.outputs import replacing_bytes

log = logging.getLogger(__name__)


@click.command("count")
@click.argument("coded", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="As .xlsx, .csv, .parquet or .html.")
@click.option(
    "--column", "columns", metavar="case=HEADER", multiple=True, help="The column of cases."
)
@click.option(
    "--levels", metavar="SAB", help="Count by this source's levels.  [default: the only one]"
)
@click.option("--smq", metavar="NAME_OR_CODE", multiple=True, help="Count this SMQ too.")
@click.option("--broad", is_flag=True, help="With the SMQs' broad terms.")
@click.option("--list", "as_list", is_flag=True, help="List the SMQs' events and cases instead.")
@click.option("--release", metavar="NAME", help="A kept release.  [default: the live one]")
@options(file_options, index_option)
def count_command(
    coded: Path,
    output: Path,
    columns: tuple[str, ...],
    levels: str | None,
    smq: tuple[str, ...],
    broad: bool,
    as_list: bool,
    release: str | None,
    encoding: str | None,
    sheet: str | None,
    index: str | None,
) -> None:
    """Count the events and the distinct cases of a sheet that `link` has CODED."""
    from linker.coding import counts
    from linker.coding.events import events_of

    check_suffix(output, SHEET_SUFFIXES if as_list else (*SHEET_SUFFIXES, ".html"))
    check_output(output, [coded], None, index, None)
    named = dict(column.partition("=")[::2] for column in columns)
    if not named.keys() <= {"case", "cui"}:
        raise InputError(
            "--column takes case=HEADER, or cui=HEADER in a sheet that was coded twice"
        )
    if (broad or as_list) and not smq:
        raise InputError("--broad and --list are about SMQs; add --smq")

    def count(chosen: Release) -> None:
        scheme = counts.levels_to_count(chosen, levels, bool(smq))
        queries = counts.searches(chosen, smq, broad)
        events = events_of(coded, FileOptions(encoding, sheet, named), chosen, scheme)
        with replacing_bytes(output) as file:
            if as_list:
                write_table(file, output.suffix, counts.LIST_HEADER, counts.listed(events, queries))
                return
            rows = counts.counted(events, scheme, queries)
            counts.write_counts(file, output.suffix, rows, f"Counts of {coded.name}")
        log.info(
            "counted %d events, and %d that are in review", rows[0].events, rows[0].review_events
        )

    with OpenIndex.open(OpenOptions.of(index, release=release)) as opened:
        opened.read(count)
