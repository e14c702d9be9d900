"""`linker link` and `linker recheck`: a table of mentions or terms in, a file of results out."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import click

from linker.batch.prunes import on_pinned_release
from linker.batch.runner import Runner
from linker.batch.spool import spooled
from linker.cli.conventions import (
    PATH,
    echo_json,
    file_options,
    gathered,
    json_option,
    options,
    texts_option,
)
from linker.cli.display import table
from linker.cli.flags import (
    abstention_options,
    check_linker_output,
    columns_option,
    filter_options,
    opening_options,
    quick_option,
    top_k_option,
)
from linker.coding.answers import Coder, Report
from linker.coding.decisions import read_decisions
from linker.coding.flow import code_sheet
from linker.coding.omop import FORMATS, LONGEST_VOCABULARY, MappingFile
from linker.coding.recheck import RECHECK_HEADER, changed_rows
from linker.coding.review import earlier_work
from linker.coding.sheets import CodedSheet
from linker.coding.sssom import SSSOM
from linker.errors import InputError
from linker.linking.options import LinkOptions
from linker.opening.options import OpenOptions
from linker.tables import streams
from linker.tables.cells import FileOptions
from linker.tables.reading.mentions import Texts, read_mentions
from linker.tables.reading.sheets import read_sheet
from linker.tables.writing.extending import CODED_SUFFIXES
from linker.tables.writing.grids import SHEET_SUFFIXES, check_suffix, write_table
from linker.tables.writing.linked import write_json_lines, write_submission
from linker.tables.writing.outputs import refuse_overwriting, replacing, replacing_bytes
from linker.terminology.umls import parse_group
from linker.types import Mention

log = logging.getLogger(__name__)

_REVIEW_SUFFIXES = (".xlsx", ".csv")


@dataclass(frozen=True)
class _InputTable:
    """The file to read, and how."""

    file: Path
    columns: dict[str, str]
    group: str | None
    texts: Path | None
    decisions: Path | None
    encoding: str | None
    sheet: str | None

    @property
    def file_options(self) -> FileOptions:
        return FileOptions(self.encoding, self.sheet, self.columns)

    def check_output(self, output: Path, suffixes: tuple[str, ...], opening: OpenOptions) -> None:
        check_suffix(output, suffixes)
        check_linker_output(output, [self.file], self.texts, opening)

    def for_coding(self, coder: Coder) -> CodedSheet:
        texts = Texts(self.texts, self.encoding) if self.texts else None
        sheet = read_sheet(self.file, self.file_options)
        decisions = list(read_decisions(self.decisions, FileOptions())) if self.decisions else []
        return CodedSheet(coder, sheet, self.group, self.columns, texts, decisions)

    def mentions(self, for_submission: bool) -> Iterator[Mention]:
        group = None if self.group is None else parse_group(self.group)
        for mention in read_mentions(self.file, self.texts, for_submission, self.file_options):
            yield mention if mention.type or not group else replace(mention, type=group)


_table_options = options(
    gathered(
        "given",
        _InputTable,
        click.argument("file", type=PATH),
        columns_option,
        click.option("--type", "group", metavar="T", help="The type of the rows that have none."),
        texts_option,
        click.option("--decisions", type=PATH, help="Apply these to this run, a case's own too."),
        file_options,
    ),
    gathered(
        "report",
        Report,
        click.option("--codes", metavar="SAB,...", multiple=True, help="Add these sources' codes."),
        click.option(
            "--levels", metavar="SAB", multiple=True, help="Add each level of this source."
        ),
        click.option(
            "--levels-lang",
            metavar="L",
            default="ENG",
            show_default=True,
            help="Of the levels' names.",
        ),
        click.option("--split", is_flag=True, help="A row for each thing that a cell lists."),
        click.option("--audit", is_flag=True, help="Add the release, and who decided when."),
    ),
    gathered(
        "linking", LinkOptions, top_k_option, quick_option, filter_options, abstention_options
    ),
    click.option(
        "--workers",
        type=click.IntRange(1, 64),
        help="Processes that link.  [default: up to 4, for a long file]",
    ),
    opening_options,
)


@click.command()
@click.option(
    "-o",
    "--output",
    type=PATH,
    required=True,
    help="The sheet with codes, as .xlsx, .xlsm, .csv or .parquet; .jsonl; or a .tsv submission.",
)
@click.option("--review", type=PATH, help="Also write the doubtful terms, as .xlsx or .csv.")
@click.option(
    "--format",
    "kind",
    type=click.Choice([*FORMATS, SSSOM]),
    help="Write this OMOP file as .csv, or SSSOM as .tsv.",
)
@click.option(
    "--source-vocabulary",
    metavar="NAME",
    help="The map's source_vocabulary_id, or SSSOM's prefix.  [default: the file's name]",
)
@_table_options
def link(
    given: _InputTable,
    output: Path,
    review: Path | None,
    kind: str | None,
    source_vocabulary: str | None,
    report: Report,
    linking: LinkOptions,
    workers: int | None,
    opening: OpenOptions,
) -> None:
    """Code a sheet of terms, or link a table of mentions."""
    suffixes = (
        (".tsv" if kind == SSSOM else ".csv",) if kind else (*CODED_SUFFIXES, ".jsonl", ".tsv")
    )
    given.check_output(output, suffixes, opening)
    refuse_overwriting(output, [given.decisions] if given.decisions else [])
    vocabulary = source_vocabulary or streams.spelt(given.file.stem)[:LONGEST_VOCABULARY]
    if len(vocabulary) > LONGEST_VOCABULARY:
        raise InputError(f"--source-vocabulary takes up to {LONGEST_VOCABULARY} characters")
    mapping = MappingFile(kind, vocabulary, given.columns.get("code")) if kind else None
    report = replace(report, split=True) if kind else report  # They have a row for each concept.
    if review:
        given.check_output(review, _REVIEW_SUFFIXES, opening)
        if review.resolve() == output.resolve():
            raise InputError(f"{review} is also the output; choose another name for --review")
        earlier_work(review)  # refuses a file that must not be replaced, before any work

    def code(pinned: OpenOptions) -> None:
        with Runner(pinned, workers) as runner:
            code_sheet(given.for_coding(Coder(runner, report, linking)), output, review, mapping)

    if kind or output.suffix.lower() in CODED_SUFFIXES:
        on_pinned_release(opening, code)
    elif review or report.codes or given.decisions:
        raise InputError(
            "--decisions, --review and --codes go with a sheet; write .xlsx, .csv or .parquet"
        )
    elif report.levels or report.split or report.audit:
        raise InputError("--levels, --split and --audit go with a sheet; write .xlsx or .csv")
    else:
        on_pinned_release(opening, partial(_link_mentions, given, output, linking, workers))


def _link_mentions(
    given: _InputTable, output: Path, linking: LinkOptions, workers: int | None, pinned: OpenOptions
) -> None:
    is_submission = output.suffix.lower() == ".tsv"
    with (
        spooled(given.mentions(is_submission)) as spool,
        Runner(pinned, workers) as runner,
        replacing(output) as file,
    ):
        linked = spool.linked(runner, linking)
        if is_submission:
            write_submission(file, linked, linking.top_k)
        else:
            write_json_lines(file, linked)
    log.info("linked %d mentions into %s", spool.count, output)


@click.command()
@click.option("-o", "--output", type=PATH, help="Write the rows as .xlsx, .csv or .parquet.")
@options(json_option, _table_options)
def recheck(
    given: _InputTable,
    output: Path | None,
    as_json: bool,
    report: Report,
    linking: LinkOptions,
    workers: int | None,
    opening: OpenOptions,
) -> None:
    """List the rows of a coded FILE whose concept is gone, or whose answer would now differ."""
    if output:
        given.check_output(output, (*SHEET_SUFFIXES, ".tsv"), opening)

    def compare(pinned: OpenOptions) -> tuple[list[list[object]], int]:
        with Runner(pinned, workers) as runner:
            coded = given.for_coding(Coder(runner, report, linking))
            return list(changed_rows(coded, runner.index.concept)), coded.terms.rows.total()

    rows, total = on_pinned_release(opening, compare)
    if output:
        with replacing_bytes(output) as file:
            write_table(file, output.suffix, RECHECK_HEADER, rows)
    if as_json:
        for row in rows:
            echo_json(dict(zip(RECHECK_HEADER, row, strict=True)))
    elif rows and not output:
        click.echo(table([RECHECK_HEADER, *rows]))
    log.info("%d of %d rows have changed", len(rows), total)
