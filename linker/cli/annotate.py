"""`linker annotate`: texts in, their linked mentions out."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linker.api import on_release
from linker.assistance import Assistance
from linker.bulk.prunes import outlasting_prunes
from linker.bulk.source import Source
from linker.cli.conventions import PATH, file_options, options
from linker.cli.flags import (
    assistance_options,
    check_output,
    columns_option,
    corrections_option,
    detection_options,
    filter_options,
    linker_options,
    top_k_option,
)
from linker.coding.omop import check_is_athena
from linker.errors import InputError
from linker.formats.cells import FileOptions, guarded
from linker.formats.corpora.notes import Corpus, Note, Place, Unread, corpus_files
from linker.formats.outputs import replacing
from linker.formats.results.annotated import ANNOTATED_SUFFIXES, write_annotated
from linker.formats.results.flat import FLAT_SUFFIXES, note_id, write_flat, write_note_nlp
from linker.types import Mode

if TYPE_CHECKING:
    from linker.bulk.corpus import Piece, Run

log = logging.getLogger(__name__)

_UNREAD_SHOWN = 20


def _shard(_context: click.Context, _option: object, text: str) -> tuple[int, int]:
    found = re.fullmatch("([0-9]{1,6})/([0-9]{1,6})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--shard is {text[:40]!r}; write I/N with I from 1 to N, such as 2/8")
    return int(found[1]) - 1, int(found[2])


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
    help="Processes that annotate.  [default: up to 8, for a large input on a CPU]",
)
@click.option("--resume", is_flag=True, help="Keep the progress, and go on from any that is there.")
@click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Do only this share.")
@click.option("--min-confidence", type=float, help="Abstain below this.  [default: 0.3]")
@options(detection_options, columns_option, file_options, top_k_option, filter_options)
@options(corrections_option, linker_options, assistance_options)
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
    index: str | None,
    mode: Mode,
    encoder: str | None,
    release: str | None,
    corrections: bool | None,
    assistance: Assistance,
    **settings: Any,
) -> None:
    """Find and link the mentions in text files, tables of texts, or folders of either."""
    from linker.bulk.corpus import Run  # It imports Arrow, which the other commands do without.

    flat = _is_flat(output, omop, keep)
    files = list(corpus_files(paths))
    check_output(output, [path for path, _ in files], None, index, encoder)
    corpus = Corpus(files, FileOptions(encoding, sheet, columns), tuple(dict.fromkeys(keep)), shard)
    if flat:
        del settings["top_k"]

    def run() -> None:
        source = Source.of(index, mode, encoder, release, corrections, assistance)
        _annotate(Run(source, corpus, settings, flat, bool(omop), workers), output, resume)

    outlasting_prunes(index, release, run)


def _is_flat(output: Path, omop: str | None, keep: tuple[str, ...]) -> bool:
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
    return suffix in FLAT_SUFFIXES


def _annotate(run: "Run", output: Path, resume: bool) -> None:
    from linker.bulk.journal import journal_of

    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        linker = stack.enter_context(run.source.open())
        linker.annotate_many([], **run.settings)  # refuses wrong options before any work
        if run.snippets:
            on_release(linker, None, check_is_athena)
            for _, first in islice(run.corpus.read(Place(0, 0)), 100):
                note_id(first.id if isinstance(first, Note) else "0")
        if resume:
            pieces = run.resumed(linker, stack.enter_context(journal_of(output)))
        else:
            pieces = stack.enter_context(closing(run.pieces(linker)))
        pieces = stack.enter_context(closing(_reported(pieces, output, counts)))
        batches = (batch for piece in pieces for batch in piece.batches())
        if run.snippets:
            write_note_nlp(output, batches, run.corpus.shard)
        elif run.flat:
            write_flat(output, batches)
        else:
            write_annotated(output, (own for piece in pieces for own in piece.annotated()))
    log.info(
        "found %d mentions in %d documents: %s", counts["mentions"], counts["documents"], output
    )


def _reported(
    pieces: Iterable["Piece"], output: Path, counts: Counter[str]
) -> Generator["Piece", None, None]:
    """Names the documents that could not be read. Past the first few, they all go to a file."""
    listing = output.absolute().with_name(f"{output.absolute().name}.skipped.tsv")
    waiting: list[Unread] = []
    with ExitStack() as stack:
        writer = None
        for piece in pieces:
            for unread in piece.unread[: max(_UNREAD_SHOWN - counts["unread"], 0)]:
                log.warning("skipped %s: %s", *unread)
            counts.update(
                documents=piece.documents, mentions=piece.mentions, unread=len(piece.unread)
            )
            waiting += piece.unread
            if counts["unread"] > _UNREAD_SHOWN:
                if writer is None:
                    writer = csv.writer(stack.enter_context(replacing(listing)), "excel-tab")
                    writer.writerow(Unread._fields)
                writer.writerows([*map(guarded, unread)] for unread in waiting)
                waiting = []
            yield piece
    if counts["unread"]:
        listed = f"; {listing} lists them" if writer else ""
        log.warning("%d documents were not annotated%s", counts["unread"], listed)
