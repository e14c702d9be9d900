"""Restricting answers to concepts that have a code in a source, or a semantic type."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from linker.errors import InputError
from linker.index.manifest import Manifest
from linker.index.schema import IndexedName
from linker.store import Where

_TITLES = {"sources": "source", "semantic_types": "semantic type"}


class Filter(NamedTuple):
    """A concept passes with one of the `sources` and one of the types. Empty allows all."""

    sources: tuple[str, ...] = ()
    semantic_types: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        manifest: Manifest,
        sources: Iterable[str] | None,
        semantic_types: Iterable[str] | None = None,
    ) -> Self:
        return cls(
            tuple(sorted(known_values(manifest, "sources", sources))),
            tuple(sorted(known_values(manifest, "semantic_types", semantic_types))),
        )

    def keeps(self, concept: IndexedName) -> bool:
        pairs = (self.sources, concept.sources), (self.semantic_types, concept.semantic_types)
        return all(any(value in own for value in wanted) for wanted, own in pairs if wanted)

    def where(self, lang: str | None) -> Where:
        wanted = {**self._asdict(), "langs": (lang,) if lang else ()}
        return {field: values for field, values in wanted.items() if values}


NO_FILTER = Filter()


def known_values(manifest: Manifest, field: str, given: Iterable[str] | None) -> list[str]:
    """The values as the release spells them. A string may list several, between commas."""
    texts = [given] if not isinstance(given, Iterable | None) or isinstance(given, str) else given
    values = [part.strip() for text in texts or () for part in str(text).split(",")]
    if not values:
        return []
    if manifest.filters is None:
        raise manifest.lacks(f"index of {_TITLES[field]}s")
    known = sorted(manifest.filters.get(field, ()))
    spelt = {value.upper(): value for value in known} | {value: value for value in known}
    for value in values:
        if value.upper() not in spelt:
            raise InputError(
                f"release {manifest.release} has no {_TITLES[field]} {value[:40]!r}; "
                + (f"use one of {', '.join(known)}" if known else "its sources give none")
            )
    return list(dict.fromkeys(spelt.get(value) or spelt[value.upper()] for value in values))
