"""`loader correct` and `loader corrections`."""

import logging
from dataclasses import asdict
from pathlib import Path

import click

from linker.cli.conventions import PATH, file_options, index_option, json_option, options
from linker.cli.display import table
from linker.cli.flags import check_output
from linker.coding.decisions import Decision, read_decisions
from linker.corrections.choices import NONE
from linker.corrections.log import (
    entries_of,
    in_force,
    missing_message,
    missing_records,
    read_records,
)
from linker.errors import InputError
from linker.index.release import Release
from linker.system.notices import LEFT_OUT
from linker.tables.cells import FileOptions
from linker.tables.reading.roles import tidy
from linker.tables.writing.grids import check_suffix, write_table
from linker.tables.writing.outputs import replacing_bytes
from loader.cli.conventions import opened, show
from loader.corrections.listing import HEADER, described
from loader.corrections.recording import UNDO, accept_loss, correct

log = logging.getLogger(__name__)

_SHOWN = ("text", "type", "decision", "concept", "state", "who", "when", "replaced", "note")


@click.command("correct")
@click.argument("text", required=False)
@click.argument("concept", metavar="[DECISION]", required=False)
@click.option("--none", is_flag=True, help="The term has no concept.")
@click.option("--undo", is_flag=True, help="End the term's correction.")
@click.option("--from", "review", type=PATH, help="Apply a review file, a Usagi file or SSSOM.")
@click.option("--type", "group", metavar="T", help="Only for mentions of this type, or of none.")
@click.option("--note", default="", help="Why.")
@click.option("--who", metavar="NAME", help="Who decided.  [default: your login]")
@click.option("--overrule", is_flag=True, help="Replace other people's decisions too.")
@options(file_options, json_option, index_option)
def correct_command(
    text: str | None,
    concept: str | None,
    none: bool,
    undo: bool,
    review: Path | None,
    group: str | None,
    note: str,
    who: str | None,
    overrule: bool,
    encoding: str | None,
    sheet: str | None,
    as_json: bool,
    index: str | None,
) -> None:
    """Decide which concept TEXT has, from now on and through every update.

    DECISION is a CUI, SAB:CODE or a concept's exact name; several with ; between them; or `parts`.
    """
    choices = [choice for choice in (concept, NONE * none, UNDO * undo) if choice]
    if review and text is None and not choices:
        read = read_decisions(review, FileOptions(encoding, sheet))
        decisions = [d._replace(type=d.type or group, note=d.note or note) for d in read]
    elif text is not None and len(choices) == 1 and not review:
        decisions = [Decision(repr(text[:40]), tidy(text), group, choices[0], note)]
    else:
        raise InputError("give TEXT with one of a concept, --none and --undo; or only --from FILE")
    with opened(index) as store:
        entries, unchanged = correct(store, decisions, who, overrule)
    report = {"applied": list(map(asdict, entries)), "unchanged": unchanged}
    outcome = f"applied {len(entries)} decision{'s' * (len(entries) != 1)}"
    show(as_json, report, outcome + f"; {unchanged} already in force" * bool(unchanged))


@click.command("corrections")
@click.option("-o", "--output", type=PATH, help="Export them, as .xlsx, .csv or .tsv.")
@click.option("--history", is_flag=True, help="Include those that were replaced or undone.")
@click.option(
    "--accept-loss", "give_up", is_flag=True, help="Give up the records that are missing."
)
@options(json_option, index_option)
def corrections_command(
    output: Path | None, history: bool, give_up: bool, as_json: bool, index: str | None
) -> None:
    """List the corrections, oldest first."""
    if output:
        check_suffix(output, (".xlsx", ".csv", ".tsv"))
        check_output(output, [], None, index, None)
    with opened(index) as store:
        release = Release.live(store)
        if give_up:
            log.info("gave up %d missing records", len(accept_loss(store)))
        records = read_records(store)
        if missing := missing_records(store, records):
            log.warning("%s", missing_message(store, missing), extra=LEFT_OUT)
        entries = entries_of(records)
        rows = described(release, entries if history else in_force(entries))
    if output:
        with replacing_bytes(output) as file:
            write_table(file, output.suffix, HEADER, ([r[c] for c in HEADER] for r in rows))
    listing = table([_SHOWN, *([row[column] for column in _SHOWN] for row in rows)])
    show(as_json, rows, listing if rows and not output else f"{len(rows)} corrections")
