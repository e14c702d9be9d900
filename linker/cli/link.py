"""`linker link` and `linker recheck`: a table of mentions or terms in, a file of results out."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from linker.api import on_release
from linker.assistance import Assistance
from linker.bulk.pool import Pool
from linker.bulk.prunes import outlasting_prunes
from linker.bulk.spool import spooled
from linker.cli.conventions import PATH, echo_json, file_options, json_option, options, texts_option
from linker.cli.display import table
from linker.cli.flags import (
    abstention_options,
    assistance_options,
    check_output,
    columns_option,
    corrections_option,
    filter_options,
    linker_options,
    quick_option,
    top_k_option,
)
from linker.coding.answers import Coder, Report
from linker.coding.omop import FORMATS, LONGEST_VOCABULARY, check_is_athena, write_mapping
from linker.coding.recheck import RECHECK_HEADER, changed_rows
from linker.coding.review import earlier_work, queue_of, unapplied, write_queue
from linker.coding.sheets import CodedSheet
from linker.errors import InputError
from linker.formats import streams
from linker.formats.cells import FileOptions
from linker.formats.mentions import Texts, read_mentions
from linker.formats.outputs import replacing, replacing_bytes
from linker.formats.results.extending import CODED_SUFFIXES
from linker.formats.results.grids import SHEET_SUFFIXES, check_suffix, write_table
from linker.formats.results.linked import write_json_lines, write_submission
from linker.formats.tables.sheets import read_sheet
from linker.terminology.umls import parse_group
from linker.types import Mode

log = logging.getLogger(__name__)
T = TypeVar("T")

_REVIEW_SUFFIXES = (".xlsx", ".csv")


_table_options = options(
    columns_option,
    click.option("--type", "group", metavar="T", help="The type of the rows that have none."),
    click.option("--codes", metavar="SAB,...", multiple=True, help="Add these sources' codes."),
    click.option("--levels", metavar="SAB", multiple=True, help="Add each level of this source."),
    click.option(
        "--levels-lang", metavar="L", default="ENG", show_default=True, help="Of the levels' names."
    ),
    click.option("--split", is_flag=True, help="A row for each thing that a cell lists."),
    click.option("--audit", is_flag=True, help="Add the release, and who decided when."),
    texts_option,
    file_options,
    top_k_option,
    quick_option,
    filter_options,
    abstention_options,
    corrections_option,
    click.option(
        "--workers",
        type=click.IntRange(1, 64),
        help="Processes that link.  [default: up to 4, for a long file on a CPU]",
    ),
    linker_options,
    assistance_options,
)


@dataclass
class _Task:
    """What both commands are told. `settings` are the arguments of `Linker.link_many`."""

    file: Path
    columns: dict[str, str]
    group: str | None
    codes: tuple[str, ...]
    levels: tuple[str, ...]
    levels_lang: str
    split: bool
    audit: bool
    texts: Path | None
    encoding: str | None
    sheet: str | None
    index: str | None
    mode: Mode
    encoder: str | None
    workers: int | None
    assistance: Assistance
    settings: dict[str, Any]

    @classmethod
    def of(cls, given: dict[str, Any]) -> "_Task":
        own = {name: given.pop(name) for name in cls.__dataclass_fields__ if name in given}
        return cls(**own, settings=given)

    @property
    def files(self) -> FileOptions:
        return FileOptions(self.encoding, self.sheet, self.columns)

    def check(self, output: Path, suffixes: tuple[str, ...]) -> None:
        check_suffix(output, suffixes)
        check_output(output, [self.file], self.texts, self.index, self.encoder)

    def run(self, work: Callable[[], T]) -> T:
        return outlasting_prunes(self.index, self.settings["release"], work)

    def open(self, **settings: Any) -> closing[Pool]:
        place = self.index, self.mode, self.encoder, self.assistance
        return closing(Pool(*place, self.workers, self.settings | settings))

    @contextmanager
    def coding(self) -> Iterator[tuple[Pool, Coder, CodedSheet]]:
        sheet = read_sheet(self.file, self.files)
        texts = Texts(self.texts, self.encoding) if self.texts else None
        with self.open(min_confidence=None) as pool:
            shown = self.codes, self.levels, self.levels_lang, self.split, self.audit
            reading = partial(on_release, pool.linker, pool.release)
            report = Report(*shown, self.settings["min_confidence"])
            coder = Coder(pool.link_many, reading, report, self.assistance.read_cues())
            coded = CodedSheet(sheet, self.group, self.columns, texts)
            for note in coded.terms.notes:
                log.warning("%s: %s", self.file, note)
            yield pool, coder, coded


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "-o",
    "--output",
    type=PATH,
    required=True,
    help="The sheet with codes, as .xlsx, .xlsm, .csv or .parquet; .jsonl; or a .tsv submission.",
)
@click.option("--review", type=PATH, help="Also write the doubtful terms, as .xlsx or .csv.")
@click.option("--format", "omop", type=click.Choice(FORMATS), help="Write this OMOP file as .csv.")
@click.option(
    "--source-vocabulary",
    metavar="NAME",
    help="The map's source_vocabulary_id.  [default: the file's name]",
)
@_table_options
def link(
    output: Path, review: Path | None, omop: str | None, source_vocabulary: str | None, **given: Any
) -> None:
    """Code a sheet of terms, or link a table of mentions."""
    task = _Task.of(given)
    task.check(output, (".csv",) if omop else (*CODED_SUFFIXES, ".jsonl", ".tsv"))
    vocabulary = source_vocabulary or streams.spelt(task.file.stem)[:LONGEST_VOCABULARY]
    if len(vocabulary) > LONGEST_VOCABULARY:
        raise InputError(f"--source-vocabulary takes up to {LONGEST_VOCABULARY} characters")
    if review:
        task.check(review, _REVIEW_SUFFIXES)
        if review.resolve() == output.resolve():
            raise InputError(f"{review} is also the output; choose another name for --review")
        earlier_work(review)  # refuses a file that must not be replaced, before any work
    if output.suffix.lower() in CODED_SUFFIXES:
        task.run(partial(_code_sheet, task, output, review, omop, vocabulary))
    elif review or task.codes:
        raise InputError("--review and --codes go with a sheet; write .xlsx, .csv or .parquet")
    elif task.levels or task.split or task.audit:
        raise InputError("--levels, --split and --audit go with a sheet; write .xlsx or .csv")
    else:
        task.run(partial(_link_mentions, task, output))


def _code_sheet(
    task: _Task, output: Path, review: Path | None, omop: str | None, vocabulary: str
) -> None:
    with task.coding() as (_, coder, coded), ExitStack() as files:
        if omop:
            coder.reading(check_is_athena)
        coded.check(output.suffix, coder)
        sheet_file = files.enter_context(replacing_bytes(output))
        review_file = review and files.enter_context(replacing_bytes(review))
        coded.link(coder)
        if omop:
            write_mapping(sheet_file, omop, coded, coder, task.columns.get("code"), vocabulary)
        else:
            coded.write(sheet_file, output.suffix, coder)
            for remark in coder.remarks(coded.answers.values()):
                log.warning("%s", remark)
        if review and review_file:
            queue = queue_of(coded.terms.rows, coded.answers)
            # It is read last, since a person may have saved it during the run.
            work = unapplied(earlier_work(review), coder)
            delimiter = coded.sheet.delimiter
            write_queue(review_file, review.suffix, delimiter, queue, coder.sources, work)
            if kept := sum(bool(own.decision.choice) for own in work):
                log.info("%s keeps %d decisions that are not applied yet", review, kept)
    counts = ", ".join(f"{count} {status}" for status, count in coded.counts(coder).items())
    rows, terms = coded.terms.rows.total(), len(coded.terms.mentions)
    log.info("coded %d rows (%d distinct terms) into %s: %s", rows, terms, output, counts)
    if omop == "source-to-concept-map" and (doubtful := coded.counts(coder)["review"]):
        log.warning("%d rows need review, and are mapped to concept 0 until then", doubtful)
    if review:
        log.info("%d terms to review in %s", len(queue), review)


def _link_mentions(task: _Task, output: Path) -> None:
    submission = output.suffix.lower() == ".tsv"
    mentions = read_mentions(task.file, task.texts, submission, task.files)
    if task.group is not None:
        group = parse_group(task.group)
        mentions = (m if m.type else replace(m, type=group) for m in mentions)
    with spooled(mentions) as spool, task.open() as pool, replacing(output) as out:
        linked = spool.linked(pool)
        if submission:
            write_submission(out, linked, task.settings["top_k"])
        else:
            write_json_lines(out, linked)
    log.info("linked %d mentions into %s", spool.count, output)


@click.command()
@click.argument("file", type=PATH)
@click.option("-o", "--output", type=PATH, help="Write the rows as .xlsx, .csv or .parquet.")
@options(json_option, _table_options)
def recheck(output: Path | None, as_json: bool, **given: Any) -> None:
    """List the rows of a coded FILE whose concept is gone, or whose answer would now differ."""
    task = _Task.of(given)
    if output:
        task.check(output, (*SHEET_SUFFIXES, ".tsv"))

    def compare() -> tuple[list[list[object]], int]:
        with task.coding() as (pool, coder, coded):
            return list(changed_rows(coded, coder, pool.linker.concept)), coded.terms.rows.total()

    rows, total = task.run(compare)
    if output:
        with replacing_bytes(output) as file:
            write_table(file, output.suffix, RECHECK_HEADER, rows)
    if as_json:
        for row in rows:
            echo_json(dict(zip(RECHECK_HEADER, row, strict=True)))
    elif rows and not output:
        click.echo(table([RECHECK_HEADER, *rows]))
    log.info("%d of %d rows have changed", len(rows), total)
