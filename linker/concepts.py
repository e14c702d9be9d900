"""Looking a concept up by its identifier."""

from collections.abc import Iterable

from linker.store.base import Store
from linker.store.manifest import Manifest
from linker.store.schema import ENTRY_FIELDS, Entry
from linker.types import Concept


def successors(store: Store, manifest: Manifest, cuis: Iterable[str]) -> dict[str, str]:
    """The current identifier of each of `cuis` that has been merged into another."""
    if manifest.retired is None:
        return {}
    points = store.find(manifest.retired.name, "cui", sorted(set(cuis)), ["cui", "successor"])
    return {p.payload["cui"]: p.payload["successor"] for p in points if "successor" in p.payload}


def describe(store: Store, manifest: Manifest, cui: str) -> Concept | None:
    retired = manifest.retired
    fates = store.find(retired.name, "cui", [cui], ["successor", "related"]) if retired else []
    fate = fates[0].payload if fates else {}
    found = [
        (group, Entry(**point.payload))
        for group, collection in manifest.groups.items()
        for point in store.find(collection.name, "cui", [fate.get("successor", cui)], ENTRY_FIELDS)
    ]
    if not found and not fates:
        return None
    names: dict[str, set[str]] = {}
    for _, entry in found:
        names.setdefault(entry.lang, set()).update(entry.names)
    first = found[0][1] if found else Entry(cui, "", "", [])
    return Concept(
        cui=cui,
        status="merged" if "successor" in fate else "retired" if fates else "current",
        release=manifest.release,
        types=sorted({group for group, _ in found}),
        semantic_types=first.semantic_types,
        preferred=first.preferred,
        names={lang: sorted(names[lang]) for lang in sorted(names)},
        codes=first.codes,
        successor=fate.get("successor"),
        related=fate.get("related", []),
    )
