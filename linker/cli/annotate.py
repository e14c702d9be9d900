"""`linker annotate`: texts in, their linked mentions out."""

import re
from pathlib import Path

import click

from linker.annotating.flow import AnnotateOptions
from linker.annotating.formats.annotated import ANNOTATED_SUFFIXES
from linker.annotating.formats.corpus import Corpus
from linker.annotating.formats.flat import FLAT_SUFFIXES
from linker.annotating.formats.folders import corpus_files
from linker.batch.prunes import on_pinned_release
from linker.cli.conventions import PATH, file_options, gathered, options
from linker.cli.flags import (
    check_linker_output,
    columns_option,
    detection_options,
    filter_options,
    opening_options,
    top_k_option,
)
from linker.errors import InputError
from linker.opening.options import OpenOptions
from linker.tables.cells import FileOptions


def _shard(_context: click.Context, _option: object, text: str) -> tuple[int, int]:
    numbers = re.fullmatch("([0-9]{1,6})/([0-9]{1,6})", text.strip())
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise InputError(f"--shard is {text[:40]!r}; write I/N with I from 1 to N, such as 2/8")
    return int(numbers[1]) - 1, int(numbers[2])


@click.command()
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=PATH,
    required=True,
    help="A .parquet, .csv, .jsonl, .html or .pubtator file; or a folder, for BRAT.",
)
@click.option("--format", "omop", type=click.Choice(["note-nlp"]), help="OMOP's table, as .csv.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy this column to each mention.")
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    help="Processes that annotate.  [default: up to 8, for a large input]",
)
@click.option("--resume", is_flag=True, help="Keep the progress, and go on from any that is there.")
@click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Do only this share.")
@options(columns_option, file_options)
@gathered(
    "annotating",
    AnnotateOptions,
    click.option("--min-confidence", type=float, help="Abstain below this.  [default: 0.3]"),
    detection_options,
    top_k_option,
    filter_options,
)
@opening_options
def annotate(
    paths: tuple[Path, ...],
    output: Path,
    omop: str | None,
    keep: tuple[str, ...],
    workers: int | None,
    resume: bool,
    shard: tuple[int, int],
    columns: dict[str, str],
    encoding: str | None,
    sheet: str | None,
    annotating: AnnotateOptions,
    opening: OpenOptions,
) -> None:
    """Find and link the mentions in text files, tables of texts, or folders of either."""
    from linker.batch.corpus import CorpusJob  # It imports Arrow, which takes time.

    _check_format(output, omop, keep)
    files, folders = corpus_files(paths)
    check_linker_output(output, [file.path for file in files], None, opening)
    if {output.resolve(), *output.resolve().parents} & {*folders}:
        raise InputError(
            f"{output} is inside an input folder, and would be read as notes; write it elsewhere"
        )
    reading = FileOptions(encoding, sheet, columns)
    corpus = Corpus(files, reading, tuple(dict.fromkeys(keep)), shard, prefers_note_id=bool(omop))
    job = CorpusJob(corpus, annotating, output, bool(omop), workers, resume)
    on_pinned_release(opening, job.run)


def _check_format(output: Path, omop: str | None, keep: tuple[str, ...]) -> None:
    suffix = output.suffix.lower()
    if suffix and suffix not in (*FLAT_SUFFIXES, *ANNOTATED_SUFFIXES):
        raise InputError(
            f"{output}: name the output .parquet, .csv, .jsonl, .html, .pubtator, or a folder "
            "for BRAT"
        )
    if omop and (suffix != ".csv" or keep):
        raise InputError("--format note-nlp has its own columns; write .csv, and leave out --keep")
    if keep and suffix not in FLAT_SUFFIXES:
        raise InputError("--keep adds columns to a table; name the output .parquet or .csv")
