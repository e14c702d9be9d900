"""The cells of `--codes` and `--levels`."""

from collections import Counter
from collections.abc import Sequence

from linker.index.release import Release
from linker.index.terms import Levels
from linker.linking.policy.rules import GROUPING, SUBCODES
from linker.terminology.hierarchy import has_subcodes
from linker.terminology.levels import MEDDRA, MEDDRA_TERM_TYPES, Leveller, LevelPath
from linker.types import Candidate

_SEVERAL_CODES = "the concept has several codes in {}, and the term does not choose one"
_NO_TERM = "the concept has no current {} term, so it needs review; --source {} avoids that"
_NO_PT = (
    "the release does not tell the PT of the MedDRA term, so it needs review; update it by "
    "running `loader ingest` on UMLS with MRREL.RRF, or on MedDRA's own files"
)
_NO_PATH = (
    "the release does not tell the whole primary path in MedDRA, so those levels are blank; it "
    "needs MRREL.RRF and MRSAT.RRF from UMLS, or MedDRA's own files"
)


class CodeCells:
    """`gaps` counts the terms for which the release lacks something, by the remark to make."""

    def __init__(
        self,
        release: Release,
        sources: Sequence[str],
        levels: Sequence[Levels],
        lang: str,
        gaps: Counter[str],
    ) -> None:
        self._release = release
        self._sources = [source.upper() for source in sources]
        self._levellers = [Leveller(release, scheme, lang) for scheme in levels]
        self._meddra = Leveller(release, MEDDRA)
        self._gaps = gaps

    def of(self, concept: Candidate | None, text: str) -> tuple[list[str | None], str | None]:
        """Also says why the codes cannot be filed as they are, if they cannot."""
        cells: list[str | None] = []
        gaps: set[str] = set()
        faults = [GROUPING] if concept and concept.cui in self._release.terms.groupings else []
        for source in self._sources:
            codes, levels = _codes(concept, source)
            if concept and codes and source.startswith(MEDDRA.source):
                level = MEDDRA_TERM_TYPES.get(levels[0], levels[0])
                place = _place(self._meddra, concept, text)
                if "PT" in place.path or (level in MEDDRA.names and level != "PT"):
                    codes = [place.path["PT"].code, *place.rivals] if "PT" in place.path else []
                    faults += [] if codes else [_NO_PT if level == "LLT" else GROUPING]
                    gaps |= {_NO_PT} if level == "LLT" and not codes else set()
            if concept and codes:
                faults += [_SEVERAL_CODES.format(source)] * (len(codes) > 1)
                is_category = source.startswith("ICD") and has_subcodes(
                    self._release, concept.cui, source
                )
                faults += [SUBCODES] * is_category
            cells.append("; ".join(codes) or None)
        for leveller in self._levellers:
            place = _place(leveller, concept, text) if concept else LevelPath({})
            for term in map(place.path.get, leveller.levels.names):
                cells += [term.code, term.text] if term else [None, None]
            gap = _gap(leveller.levels, place) if concept else None
            faults += [GROUPING] * place.is_grouping + ([gap] if gap and gap != _NO_PATH else [])
            faults += [_SEVERAL_CODES.format(leveller.levels.source)] * bool(place.rivals)
            gaps |= {gap} if gap else set()
        self._gaps.update(sorted(gaps))
        return cells, next(iter(faults), None)


def _place(leveller: Leveller, concept: Candidate, text: str) -> LevelPath:
    names = [concept.name] if concept.match == "search" else [text, concept.name]
    return leveller.place(concept.cui, names, concept.chosen_code)


def _codes(concept: Candidate | None, source: str) -> tuple[list[str], list[str]]:
    """A source's codes of the same term type as its first, and the term types of all its codes.

    For MedDRA, this is the PT's code without those of its LLTs.
    """
    for name, codes in concept.codes.items() if concept else ():
        if concept and name.upper() == source:
            levels = [concept.term_types.get(name, {}).get(code, "") for code in codes]
            chosen_source, _, chosen = (concept.chosen_code or "").partition(":")
            if chosen_source.upper() == source and not source.startswith(MEDDRA.source):
                return [chosen], levels
            return [c for c, level in zip(codes, levels, strict=True) if level == levels[0]], levels
    return [], []


def _gap(levels: Levels, place: LevelPath) -> str | None:
    if not place.path:
        return _NO_TERM.format(levels.source, levels.source)
    if levels.source != MEDDRA.source or "PT" not in levels.names or place.is_grouping:
        return None
    if "PT" not in place.path:
        return _NO_PT
    return _NO_PATH if len(place.path) < len(levels.names) else None
