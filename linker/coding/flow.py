"""The flow of coding a sheet into files: check, link, write the sheet, and queue the doubts."""

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from linker.coding.omop import MappingFile, check_is_athena, write_mapping
from linker.coding.review import earlier_work, queue_with_cases, unapplied, write_queue
from linker.coding.sheets import CodedSheet
from linker.coding.sssom import SSSOM, write_mapping_set
from linker.tables.writing.outputs import replacing_bytes

log = logging.getLogger(__name__)


def code_sheet(
    coded: CodedSheet, output: Path, review: Path | None, mapping: MappingFile | None
) -> None:
    """With a `mapping`, the output is that file of OMOP or SSSOM in place of the sheet."""
    if mapping and mapping.format != SSSOM:
        coded.coder.read(check_is_athena)
    coded.check(".csv" if mapping else output.suffix)
    with ExitStack() as files:
        # Both files are opened first, so that a folder that cannot be written shows at once.
        sheet_file = files.enter_context(replacing_bytes(output))
        review_file = review and files.enter_context(replacing_bytes(review))
        coded.link()
        coded.decide()
        if mapping and mapping.format == SSSOM:
            write_mapping_set(sheet_file, coded, mapping)
        elif mapping:
            write_mapping(sheet_file, coded, mapping)
        else:
            coded.write(sheet_file, output.suffix)
        queued = review and review_file and _write_review(coded, review, review_file)
    _summarise(coded, output, mapping)
    if review:
        log.info("%d terms to review in %s", queued, review)


def _write_review(coded: CodedSheet, review: Path, file: IO[bytes]) -> int:
    """Returns the number of terms in the queue."""
    queue = queue_with_cases(coded)
    # The earlier file is read last, since a person may have saved it during the run.
    work = unapplied(earlier_work(review), coded.coder)
    write_queue(file, review.suffix, coded.sheet.delimiter, queue, coded.coder.sources, work)
    if kept := sum(bool(row.decision.choice) for row in work):
        log.info("%s keeps %d decisions that are not applied yet", review, kept)
    return len(queue)


def _summarise(coded: CodedSheet, output: Path, mapping: MappingFile | None) -> None:
    counts = coded.counts()
    by_status = ", ".join(f"{count} {status}" for status, count in counts.items())
    rows, terms = coded.terms.rows.total(), len(coded.terms.mentions)
    split = f" as {events} rows" if (events := sum(counts.values())) != rows else ""
    log.info(
        "coded %d rows (%d distinct terms) into %s%s: %s", rows, terms, output, split, by_status
    )
    if mapping and mapping.format == "source-to-concept-map" and counts["review"]:
        log.warning("%d rows need review, and are mapped to concept 0 until then", counts["review"])
