"""`linker annotate`: texts in, their linked mentions out."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from linker import formats
from linker.api import Linker
from linker.assistance import Assistance
from linker.bulk import outlasting_prunes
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
from linker.errors import InputError
from linker.formats import Note
from linker.progress import progress
from linker.types import Mode, Result

log = logging.getLogger(__name__)

_CHARACTERS_AT_ONCE = 100_000


@click.command()
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=PATH,
    required=True,
    help="A .jsonl, .html or .pubtator file; or a folder, for BRAT.",
)
@click.option("--min-confidence", type=float, help="Abstain below this.  [default: 0.3]")
@options(detection_options, columns_option, file_options, top_k_option, filter_options)
@options(corrections_option, linker_options, assistance_options)
def annotate(
    assistance: Assistance,
    paths: tuple[Path, ...],
    output: Path,
    columns: dict[str, str],
    encoding: str | None,
    sheet: str | None,
    index: str | None,
    mode: Mode,
    encoder: str | None,
    release: str | None,
    corrections: bool | None,
    **settings: Any,
) -> None:
    """Find and link the mentions in text files, folders of them, or a table's text column."""
    if output.suffix and output.suffix.lower() not in formats.ANNOTATED_SUFFIXES:
        raise InputError(
            f"{output}: name the output .jsonl, .html, .pubtator, or a folder for BRAT"
        )
    files = list(formats.corpus_files(paths))
    check_output(output, [path for path, _ in files], None, index, encoder)
    settings["corrections"] = release is None if corrections is None else corrections

    def run() -> None:
        notes = formats.read_corpus(files, formats.FileOptions(encoding, sheet, columns))
        with Linker.open(index, mode=mode, encoder=encoder, release=release) as linker:
            # One release answers for the whole corpus.
            _annotate(linker, notes, output, settings | {"release": linker.release})

    outlasting_prunes(index, release, run)


def _annotate(
    linker: Linker, notes: Iterable[Note], output: Path, settings: dict[str, Any]
) -> None:
    counts: Counter[str] = Counter()

    def annotated() -> Iterator[tuple[Note, Sequence[Result]]]:
        with progress("annotating", "documents") as bar:
            for batch in _batches(notes):
                found = linker.annotate_many([note.text for note in batch], **settings)
                yield from zip(batch, found, strict=True)
                counts.update(documents=len(batch), mentions=sum(map(len, found)))
                bar.update(len(batch))

    formats.write_annotated(output, annotated())
    log.info(
        "found %d mentions in %d documents: %s", counts["mentions"], counts["documents"], output
    )


def _batches(notes: Iterable[Note]) -> Iterator[list[Note]]:
    batch, size = list[Note](), 0
    for note in notes:
        batch.append(note)
        if (size := size + len(note.text)) >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch
