"""A sheet in, the same sheet out with codes. It is read twice, and only its terms are held."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

from linker.coding.answers import Answer, Coder
from linker.coding.deciding import with_decisions
from linker.coding.decisions import Decision
from linker.coding.terms import Terms
from linker.errors import InputError
from linker.tables.cells import Values
from linker.tables.reading.mentions import Texts
from linker.tables.reading.sheets import Sheet
from linker.tables.writing.extending import check_output_kind, write_extended
from linker.types import Mention

_SPLIT_WRONGLY = "more cells than the header has; if a cell holds the delimiter, put it in quotes"


class CodedSheet:
    def __init__(
        self,
        coder: Coder,
        sheet: Sheet,
        group: str | None,
        named: Mapping[str, str],
        texts: Texts | None = None,
        decisions: Sequence[Decision] = (),
    ) -> None:
        self.coder = coder
        self.sheet = sheet
        self._decisions, cases = decisions, {decision.case for decision in decisions} - {""}
        try:
            self.terms = Terms(sheet.header, sheet.term, group, named, texts, cases)
        except InputError as error:
            raise InputError(f"{sheet.path}: {error}") from None
        if cases and self.terms.case_column is None:
            raise InputError(f"{sheet.path}: name the column of cases with --column case=HEADER")
        self.terms.read(self._values())
        self.terms.remarks.warn(sheet.path)
        sheet.remarks.warn(sheet.path)
        self.answers: dict[Mention | None, Answer] = {}

    def _values(self) -> Iterator[Values]:
        for number, values in self.sheet.rows():
            if self.sheet.is_split_wrongly(values):
                raise InputError(f"{self.sheet.path}, row {number}: {_SPLIT_WRONGLY}")
            yield values

    def check(self, suffix: str) -> None:
        columns = self.terms.width + len(self.coder.columns(self.sheet.header))
        check_output_kind(self.sheet, suffix, self.terms.rows.total(), columns)

    def link(self) -> None:
        self.answers = self.coder.answers(self.terms.mentions)

    def decide(self) -> None:
        """Put the run's own decisions in place of the answers."""
        if self._decisions:
            self.answers = with_decisions(self.coder, self.answers, self._decisions)

    def rows_by_mention(self, most: int) -> dict[Mention | None, list[Values]]:
        """The first few rows of each term."""
        rows: dict[Mention | None, list[Values]] = {}
        for _, values in self.sheet.rows():
            if len(of_term := rows.setdefault(self.terms.of_row(values), [])) < most:
                of_term.append(values)
        return rows

    def counts(self) -> dict[str, int]:
        """The rows that are written, by status."""
        counts: Counter[str] = Counter(auto=0, review=0, none=0)
        for mention, rows in self.terms.rows.items():
            for answer in self.coder.rows(self.answers[mention]):
                counts[answer.status] += rows
        return dict(counts)

    def write(self, file: IO[bytes], suffix: str) -> None:
        self.coder.warn()
        cells = {m: [row.cells for row in self.coder.rows(a)] for m, a in self.answers.items()}
        columns, rows = self.coder.columns(self.sheet.header), sum(self.counts().values())
        check_output_kind(self.sheet, suffix, rows, self.terms.width + len(columns))
        write_extended(
            file,
            suffix,
            self.sheet,
            self.terms.width,
            columns,
            lambda values: cells[self.terms.of_row(values)],
            repeats=rows > self.terms.rows.total(),
        )
