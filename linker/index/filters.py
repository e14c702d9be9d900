"""Restricting answers to concepts that have a code in a source, a type or an ancestor."""

from collections.abc import Iterable
from typing import NamedTuple

from linker.errors import InputError
from linker.index.manifest import Manifest
from linker.index.name_table import ConceptRecord, NameTable
from linker.store.protocol import Where

_TITLES = {"sources": "source", "semantic_types": "semantic type"}


class Filter(NamedTuple):
    """A concept passes if it has one of the `sources` and `semantic_types`, and lies `under` one
    of those concepts. An empty field allows all.
    """

    sources: tuple[str, ...] = ()
    semantic_types: tuple[str, ...] = ()
    under: tuple[str, ...] = ()

    def keeps(self, concept: ConceptRecord, table: NameTable) -> bool:
        if self.under and not table.branch(self.under)[table.concept_numbers([concept.cui])].any():
            return False
        has_source = not self.sources or any(s in concept.codes for s in self.sources)
        has_type = any(kind in concept.semantic_types for kind in self.semantic_types)
        return has_source and (has_type or not self.semantic_types)

    def where(self, lang: str | None) -> Where:
        wanted = {**self._asdict(), "langs": (lang,) if lang else ()}
        return {field: values for field, values in wanted.items() if values}


NO_FILTER = Filter()


def listed(given: Iterable[str] | None) -> list[str]:
    """One value or several. A string may list several, between commas."""
    texts = [given] if not isinstance(given, Iterable | None) or isinstance(given, str) else given
    return [part.strip() for text in texts or () for part in str(text).split(",")]


def known_values(manifest: Manifest, field: str, given: Iterable[str] | None) -> list[str]:
    """The values as the release spells them."""
    if not (values := listed(given)):
        return []
    known = sorted(manifest.filters.get(field, ()))
    spelt = {value.upper(): value for value in known} | {value: value for value in known}
    for value in values:
        if value.upper() not in spelt:
            raise InputError(
                f"release {manifest.release} has no {_TITLES[field]} {value[:40]!r}; "
                + (f"use one of {', '.join(known)}" if known else "its sources give none")
            )
    return list(dict.fromkeys(spelt.get(value) or spelt[value.upper()] for value in values))
