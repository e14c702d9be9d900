"""A SNOMED CT snapshot in RF2, with its extensions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
import pyarrow

from linker.errors import InputError
from linker.index.manifest import PREFIXES
from linker.terminology.umls import parse_language
from loader.sources.batches import BatchReader, ints, is_one_of, rows
from loader.sources.downloads import Member
from loader.sources.records import Name, Record, Relation, Retirement, Selection, Skip

SOURCE = PREFIXES["rf2"]
_FILES = {
    "Concept": r"x?sct2_concept_",
    "Description": r"x?sct2_description_",
    "Relationship": r"x?sct2_relationship_",
    "Language": r"x?der2_crefset_.*language",
    "Association": r"x?der2_crefset_.*association",
}
_FULL_NAME, _SYNONYM = 900000000000003001, 900000000000013009
_PREFERRED, _US_ENGLISH = 900000000000548007, 900000000000509007
_SUCCESSIONS = 900000000000527005, 900000000000526001
_IS_A = 116680003
_TAG = re.compile(r"\s*\(([^()]*)\)$")
_TAGS = {
    "DISO": "disorder, finding, situation, morphologic abnormality",
    "ANATOMY": "body structure, cell, cell structure",
    "CHEM": "substance, product, medicinal product, medicinal product form, clinical drug",
    "PROC": "procedure, regime/therapy",
    "LIVB": "organism",
    "DEVI": "physical object",
    "PHEN": "event",
    "PHYS": "observable entity",
    "": "core metadata concept, foundation metadata concept, metadata, attribute, link assertion, "
    "linkage concept, namespace concept, OWL metadata concept, special concept, "
    "navigational concept, inactive concept, SNOMED RT+CTV3",
}
_GROUP_OF_TAG = {tag: group for group, tags in _TAGS.items() for tag in tags.split(", ")}
_USUAL_GROUPS = frozenset({"DISO", "ANATOMY", "CHEM", "PROC", "LIVB"})
_BATCH = 32_768


def holds(members: Sequence[Member]) -> bool:
    return any(re.match(_FILES["Concept"], member.name) for member in members)


def read(members: Sequence[Member], selection: Selection) -> tuple[str, Iterator[Record]]:
    """The version is the date in the name of each file of concepts."""
    snapshots = [member for member in members if "snapshot" in member.name]
    files = {
        kind: [m for m in snapshots if re.match(pattern, m.name)]
        for kind, pattern in _FILES.items()
    }
    for kind in ("Concept", "Description"):
        if not files[kind]:
            folder = next(m.folder for m in members if holds([m]))
            raise InputError(
                f"{folder}: found no sct2_{kind}_Snapshot file; give the release's Snapshot "
                "folder, since Full and Delta are not read"
            )
    dates = {date for m in files["Concept"] for date in re.findall("[0-9]{8}", m.name)[-1:]}
    return " + ".join(sorted(dates)), _Snapshot(files, selection).records()


class _Snapshot:
    def __init__(self, files: Mapping[str, Sequence[Member]], selection: Selection) -> None:
        self._files = files
        self._groups = selection.groups or _USUAL_GROUPS
        self._reader = BatchReader(selection.files.encoding)

    def records(self) -> Iterator[Record]:
        concepts = self._latest("Concept")
        active = dict(rows(concepts, "id", "active"))
        names = self._active("Description", ["conceptId", "typeId"], ["languageCode", "term"])
        groups = self._groups_of(names, active)
        successors: dict[int, int] = {}
        yield from self._retirements(active, successors)
        yield from self._names(names, groups, successors)
        del names
        relations = self._active("Relationship", ["sourceId", "destinationId", "typeId"])
        for batch in relations.filter(is_one_of(relations, "typeId", _IS_A)).to_batches(_BATCH):
            for child, parent in rows(batch, "sourceId", "destinationId"):
                if child in groups and parent in groups:
                    yield Relation(f"{SOURCE}:{child}", f"{SOURCE}:{parent}", SOURCE)
        yield from self._reader.skipped
        pyarrow.default_memory_pool().release_unused()

    def _latest(
        self, kind: str, numbers: Sequence[str] = (), texts: Sequence[str] = ()
    ) -> pyarrow.Table:
        """The latest row of each id, whichever file it is in."""
        numbers = ["effectiveTime", "active", *numbers]
        # The members of a reference set have UUIDs.
        is_set = kind in ("Language", "Association")
        numbers, texts = (numbers, ["id", *texts]) if is_set else (["id", *numbers], texts)
        schema = dict.fromkeys(numbers, pyarrow.int64()) | dict.fromkeys(texts, pyarrow.string())
        batches = (b for f in self._files[kind] for b in self._reader.batches(f, numbers, texts))
        table = pyarrow.Table.from_batches(batches, pyarrow.schema(schema))
        if not len(table):
            return table
        ids = np.asarray(table["id"].dictionary_encode().combine_chunks().indices)
        order = np.lexsort((ints(table, "effectiveTime"), ids))
        is_latest = np.zeros(len(ids), bool)
        is_latest[order[np.diff(ids[order], append=-1) != 0]] = True
        return table.filter(is_latest)

    def _active(
        self, kind: str, numbers: Sequence[str], texts: Sequence[str] = ()
    ) -> pyarrow.Table:
        table = self._latest(kind, numbers, texts)
        return table.filter(is_one_of(table, "active", 1))

    def _groups_of(self, names: pyarrow.Table, active: Mapping[int, int]) -> dict[int, str]:
        """The chosen concepts, by the tags of their English fully specified names."""
        full = names.filter(is_one_of(names, "typeId", _FULL_NAME))
        groups: dict[int, str] = {}
        for concept, lang, term in rows(full, "conceptId", "languageCode", "term"):
            if active.get(concept) and (lang == "en" or concept not in groups):
                tag = _TAG.search(term[-80:])
                groups[concept] = _GROUP_OF_TAG.get(tag[1] if tag else "", "CONC")
        return {concept: group for concept, group in groups.items() if group in self._groups}

    def _retirements(
        self, active: Mapping[int, int], successors: dict[int, int]
    ) -> Iterator[Record]:
        """Fills `successors`. A concept that is said to be the same as several has none."""
        columns = "referencedComponentId", "refsetId", "targetComponentId"
        same, related = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
        for concept, kind, target in rows(self._active("Association", columns), *columns):
            (same if kind in _SUCCESSIONS else related)[concept].add(target)
        for concept in (concept for concept, is_active in active.items() if not is_active):
            cui, targets = f"{SOURCE}:{concept}", same.get(concept, set())
            if len(targets) == 1:
                successors[concept] = min(targets)
                yield Retirement(cui, "SY", f"{SOURCE}:{successors[concept]}")
            else:
                yield Retirement(cui, "DEL", "")
                for other in sorted(targets | related.get(concept, set())):
                    yield Retirement(cui, "RO", f"{SOURCE}:{other}")

    def _names(
        self, names: pyarrow.Table, groups: Mapping[int, str], successors: Mapping[int, int]
    ) -> Iterator[Record]:
        names = names.filter(is_one_of(names, "typeId", _FULL_NAME, _SYNONYM))
        columns = ["refsetId", "referencedComponentId", "acceptabilityId"]
        uses = self._active("Language", columns).select(columns)
        uses = uses.filter(is_one_of(uses, "acceptabilityId", _PREFERRED))
        ids, preferred_ids = ints(names, "id"), ints(uses, "referencedComponentId")
        in_us = np.isin(ids, preferred_ids[is_one_of(uses, "refsetId", _US_ENGLISH)])
        # US English's preferred term, then any other, then other synonyms, then the full name.
        rank = 2 - in_us.astype(int) - np.isin(ids, preferred_ids)
        rank[is_one_of(names, "typeId", _FULL_NAME)] = 3
        order = np.lexsort((ids, rank, ints(names, "conceptId")))
        previous, seen = None, set[tuple[str, str]]()
        for start in range(0, len(order), _BATCH):
            chosen = order[start : start + _BATCH]
            batch = rows(names.take(chosen), "conceptId", "languageCode", "term")
            for (concept, code, term), name_rank in zip(batch, rank[chosen].tolist(), strict=True):
                if concept != previous:
                    previous, seen, current = concept, set(), _last_successor(concept, successors)
                text = (_TAG.sub("", term) if name_rank == 3 else term).strip()
                if current not in groups or not text or (code, text) in seen:
                    continue
                if not (lang := _language(code)):
                    yield Skip(f"SNOMED CT {concept}", f"the language {code} is not known", False)
                    continue
                is_replaced = current != concept
                preferred = not is_replaced and all(code != other for other, _ in seen)
                seen.add((code, text))
                cui, codes = f"{SOURCE}:{current}", ((SOURCE, str(concept)),)
                yield Name(
                    cui, groups[current], text, lang, preferred, SOURCE, codes, obsolete=is_replaced
                )


def _last_successor(concept: int, successors: Mapping[int, int]) -> int:
    passed = set()
    while concept in successors and concept not in passed:
        passed.add(concept)
        concept = successors[concept]
    return concept


@cache
def _language(code: str) -> str | None:
    with suppress(InputError):
        return parse_language(code)
    return None
