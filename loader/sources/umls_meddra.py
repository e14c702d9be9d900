"""MedDRA's levels, as far as UMLS tells them. There an LLT may have a concept of its own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from linker.index.terms import Term
from linker.terminology.levels import MEDDRA, MEDDRA_TERM_TYPES
from loader.sources.records import Record, Relation

_HEIGHT = {level: height for height, level in enumerate(MEDDRA.names)}


class _Atom(NamedTuple):
    aui: str
    code: str
    level: str
    lang: str
    text: str
    current: bool


class MeddraInUmls:
    """It is given the rows of MedDRA and its translations from MRCONSO, MRREL and MRSAT."""

    def __init__(self) -> None:
        self._atoms = defaultdict[str, list[_Atom]](list)
        self._parents = defaultdict[tuple[str, str], set[str]](set)
        self._stated_pts: dict[str, str] = {}
        self._primary_socs: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._atoms)

    def add_atom(self, row: Sequence[str], text: str) -> None:
        term_type, code, suppress = row[12], row[13], row[16]
        if level := MEDDRA_TERM_TYPES.get(term_type):
            current = term_type != "OL" and suppress != "O"
            self._atoms[row[0]].append(_Atom(row[7], code, level, row[1], text, current))
            if level == "LLT" and row[10] != code:
                self._stated_pts[code] = row[10]

    def add_relation(self, row: Sequence[str]) -> None:
        """For `RQ` the levels tell which end is the parent, so either direction serves."""
        ends = (self._named(row[0], row[1]), self._named(row[4], row[5]))
        for pair in product(*ends):
            low, high = sorted(pair, key=lambda atom: _HEIGHT[atom.level])
            is_against = row[3] == ("CHD" if low is pair[0] else "PAR")
            if _HEIGHT[high.level] == _HEIGHT[low.level] + 1 and not is_against:
                self._parents[low.level, low.code].add(high.code)

    def add_primary_soc(self, row: Sequence[str]) -> None:
        self._primary_socs[row[5]] = row[10]

    def records(self) -> Iterator[Record]:
        pts = {a.code: cui for cui, atoms in self._atoms.items() for a in atoms if a.level == "PT"}
        yield MEDDRA
        for cui, atoms in self._atoms.items():
            for atom in atoms:
                if atom.level != "LLT":
                    above = self._above(atom.level, atom.code)
                elif pt := self._pt_of(atom.code, pts, atoms):
                    above = {"PT": pt, **self._above("PT", pt)}
                    yield Relation(cui, pts[pt], MEDDRA.source)
                else:
                    above = {}
                code, level, lang, text, current = atom[1:]
                yield Term(MEDDRA.source, code, cui, level, lang, text, current, above)

    def _named(self, cui: str, aui: str) -> list[_Atom]:
        atoms = self._atoms.get(cui, [])
        return [atom for atom in atoms if atom.aui == aui] or atoms

    def _pt_of(self, llt: str, pts: dict[str, str], siblings: Sequence[_Atom]) -> str | None:
        """Failing all else, an LLT belongs to the one PT that shares its concept."""
        claims = (
            {llt},
            {self._stated_pts.get(llt, "")},
            self._parents.get(("LLT", llt), set()),
            {atom.code for atom in siblings if atom.level == "PT"},
        )
        known = ([code for code in codes if code in pts] for codes in claims)
        return next((codes[0] for codes in known if len(codes) == 1), None)

    def _above(self, level: str, code: str) -> dict[str, str]:
        """The code at each higher level, where all paths to the primary organ class agree on it."""
        soc, paths = self._primary_socs.get(code), [{level: code}]
        for low, high in pairwise(MEDDRA.names[_HEIGHT[level] :]):
            paths = [
                path | {high: parent}
                for path in paths
                for parent in self._parents.get((low, path.get(low, ""))) or [""]
            ]
        paths = [path for path in paths if soc in (None, path["SOC"])]
        agreed = {}
        for higher in MEDDRA.names[_HEIGHT[level] + 1 :]:
            codes = {path[higher] for path in paths}
            if len(codes) == 1 and any(codes):
                agreed[higher] = min(codes)
        return agreed | ({"SOC": soc} if soc else {})
