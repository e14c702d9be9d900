"""`linker cohort`."""

import logging
from pathlib import Path
from typing import Any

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
from linker.terminology.concepts import one_concept
from linker.terminology.hierarchy import descendants

log = logging.getLogger(__name__)


@click.command("cohort")
@click.argument("mentions", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="As .csv, .xlsx or .parquet.")
@click.option("--by", metavar="COLUMN", required=True, help="The column that names the patient.")
@click.option("--has", metavar="ID", multiple=True, help="Has this, or has had it.")
@click.option("--takes", metavar="ID", multiple=True, help="Takes this drug, or was prescribed it.")
@click.option("--allergic-to", metavar="ID", multiple=True, help="Is allergic to this drug.")
@click.option("--without", metavar="ID", multiple=True, help="Neither has nor takes this.")
@click.option("--exact", is_flag=True, help="Leave out the concepts' descendants.")
@options(file_options, index_option)
def cohort_command(
    mentions: Path,
    output: Path,
    by: str,
    exact: bool,
    encoding: str | None,
    sheet: str | None,
    index: str | None,
    **named: Any,
) -> None:
    """List the patients who meet every criterion, from the table that `annotate` wrote.

    An ID stands for its descendants too. Of several with commas between them, any one will do.
    """
    from linker.annotating.cohort import EVIDENCE, Criterion, cohort

    check_suffix(output, (*SHEET_SUFFIXES, ".tsv"))
    check_output(output, [mentions], None, index, None)
    if not any(named.values()):
        raise InputError("give a criterion: --has, --takes, --allergic-to or --without")

    def concepts(release: Release, ids: str) -> frozenset[str]:
        each = (identifier.strip() for identifier in ids.split(","))
        branches = ({one_concept(release, i)} if exact else descendants(release, i) for i in each)
        return frozenset[str]().union(*branches)

    def criteria(release: Release) -> list[Criterion]:
        kinds: dict[Any, Any] = {name.replace("_", "-"): ids for name, ids in named.items()}
        return [
            Criterion(kind, ids, concepts(release, ids)) for kind in kinds for ids in kinds[kind]
        ]

    with OpenIndex.open(OpenOptions.of(index)) as opened:
        patients = cohort(mentions, by, opened.read(criteria), FileOptions(encoding, sheet))
    header = [by if by not in EVIDENCE else f"by_{by}", "criterion", *EVIDENCE]
    rows = (
        [*row, *[None] * (len(header) - len(row))] for rows in patients.values() for row in rows
    )
    with replacing_bytes(output) as file:
        write_table(file, output.suffix, header, rows)
    log.info("%d patients meet the criteria; their evidence is in %s", len(patients), output)
