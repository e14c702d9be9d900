"""UMLS's tables: names (MRCONSO), groups (MRSTY), parents (MRREL), retired concepts (MRCUI)."""

import re
from array import array
from collections.abc import Callable, Generator, Iterator
from functools import cache

from linker.errors import InputError
from linker.terminology.levels import MEDDRA
from linker.terminology.umls import GROUP_OF_TYPE
from linker.types import MAX_NAME_LENGTH
from loader.sources.records import Name, Record, Relation, Retirement, Selection, Skip, too_long
from loader.sources.umls_files import RrfFiles
from loader.sources.umls_meddra import MeddraInUmls

_DEFAULT_GROUPS = frozenset({"DISO", "CHEM", "ANATOMY"})

_WIDTHS = {"MRCONSO": 18, "MRSTY": 6, "MRCUI": 7, "MRREL": 16, "MRSAT": 13}
_IS_HIERARCHY = re.compile(r"[^|]+\|[^|]*\|[^|]*\|(?:PAR|CHD|RQ(?=.*\|classifie))\|").match
_IS_LEFT_OUT = re.compile(r"[^|]+\|[^|]*\|SUBX\|").match
_IS_PRIMARY_SOC = re.compile(r"\|(?:MPS|PRIMARY_SOC)\|MDR").search
_CUI = re.compile("C[0-9]{7}")


class _SemanticTypes:
    """Every concept's types in 40 MB: an array, by CUI number, of positions in a short list."""

    def __init__(self) -> None:
        self._positions = array("I", [0]) * 10_000_000
        self._combinations: list[tuple[str, ...]] = [()]
        self._position_of: dict[tuple[str, ...], int] = {}

    def add(self, cui: str, semantic_type: str) -> None:
        types = tuple(sorted({*self.of(cui), semantic_type}))
        if types not in self._position_of:
            self._position_of[types] = len(self._combinations)
            self._combinations.append(types)
        self._positions[int(cui[1:])] = self._position_of[types]

    def of(self, cui: str) -> tuple[str, ...]:
        return self._combinations[self._positions[int(cui[1:])]]


def read(files: RrfFiles, selection: Selection) -> Iterator[Record]:
    types = _SemanticTypes()
    for _, row in _rows(files, "MRSTY"):
        if isinstance(row, Skip):
            yield row
        else:
            types.add(row[0], row[1])
    meddra = MeddraInUmls()
    seen = yield from _names(files, types, selection, meddra)
    # Beside Athena, a chosen source may be one of its vocabularies.
    if "OMOP" not in selection.terminologies and (unknown := sorted(selection.vocabularies - seen)):
        raise InputError(
            f"{files.name('MRCONSO')}: no row comes from {', '.join(unknown)}; "
            f"--source takes {', '.join(sorted(seen))}"
        )
    # SUBX says only that a current concept is not in this subset, and millions of rows may say so.
    for _, row in _rows(files, "MRCUI", lambda line: _IS_LEFT_OUT(line) is None):
        yield row if isinstance(row, Skip) else Retirement(row[0], row[2], row[5])
    yield from _relations(files, selection, meddra)
    # If MedDRA's own files are among the sources, the levels come from those, which have more.
    if meddra and MEDDRA.source not in selection.terminologies:
        for _, row in _rows(files, "MRSAT", lambda line: _IS_PRIMARY_SOC(line) is not None):
            if isinstance(row, Skip):
                yield row
            else:
                meddra.add_primary_soc(row)
        yield from meddra.records()


def _relations(files: RrfFiles, selection: Selection, meddra: MeddraInUmls) -> Iterator[Record]:
    """Most rows are of other relations, and are passed over unparsed. Some name no concept."""
    for _, row in _rows(files, "MRREL", lambda line: _IS_HIERARCHY(line) is not None):
        if isinstance(row, Skip):
            yield row
        elif row[14] != "O" and selection.takes_vocabulary(row[10]):
            if row[10].startswith(MEDDRA.source):
                meddra.add_relation(row)
            if row[3] != "RQ":
                child, parent = (row[0], row[4]) if row[3] == "PAR" else (row[4], row[0])
                yield Relation(child, parent, row[10])


def _names(
    files: RrfFiles, types: _SemanticTypes, selection: Selection, meddra: MeddraInUmls
) -> Generator[Record, None, set[str]]:
    """Returns the source vocabularies that the release has."""
    wanted, file = selection.groups or _DEFAULT_GROUPS, files.name("MRCONSO")

    @cache
    def groups(semantic_types: tuple[str, ...]) -> list[str]:
        return sorted(wanted & {GROUP_OF_TYPE.get(t) for t in semantic_types})

    seen, kept = set(), {"N", *selection.suppressed}
    for number, row in _rows(files, "MRCONSO"):
        if isinstance(row, Skip):
            yield row
            continue
        cui, lang, status, _, form, _, atom = row[:7]
        source, term_type, code, text, _, suppress = row[11:17]
        seen.add(source.upper())
        if len(text) > MAX_NAME_LENGTH:
            raise too_long(f"{file}, row {number}")
        semantic_types = types.of(cui)
        if not semantic_types:
            yield Skip(f"{file}, row {number}", f"MRSTY lacks {cui}; check that it is complete")
        elif not text.strip():
            yield Skip(f"{file}, row {number}", "the name is empty; fill it in or remove the row")
        elif suppress in kept and selection.takes_vocabulary(source):
            text = text.strip().replace("&#x7C;", "|")
            # Levels are shown in English by default, so its terms are kept whatever is chosen.
            if source.startswith(MEDDRA.source) and (lang == "ENG" or selection.takes_lang(lang)):
                meddra.add_atom(row, text)
            preferred = (status, form, atom) == ("P", "PF", "Y")
            codes = ((source, code),) if code and code != "NOCODE" else ()
            facts = preferred, source, codes, semantic_types
            obsolete = suppress == "O"
            for group in groups(semantic_types):
                yield Name(cui, group, text, lang, *facts, term_type=term_type, obsolete=obsolete)
    return seen


def _rows(
    files: RrfFiles, table: str, wanted: Callable[[str], bool] = bool
) -> Iterator[tuple[int, list[str] | Skip]]:
    width, file = _WIDTHS[table], files.name(table)
    for number, line in enumerate(files.lines(table), 1):
        if line.endswith("\n") and not wanted(line):
            continue
        cells = line.split("|")
        if len(cells) == width + 1 and not wanted(line):
            continue
        if len(cells) == width + 1 and _CUI.fullmatch(cells[0]):
            yield number, cells
        elif not line.endswith("\n"):
            raise InputError(
                f"{file}, row {number}: the file ends in the middle of a row; it is truncated "
                "or its last part is missing, so copy the release again"
            )
        elif line.strip():
            reason = f"not a CUI and {width - 1} more fields, each closed by |; mend the row"
            yield number, Skip(f"{file}, row {number}", reason)
