"""A download from OHDSI's Athena. Every name leads to standard concepts or a class of drugs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute

from linker.errors import InputError
from linker.index.manifest import PREFIXES
from linker.index.runs import Runs
from linker.index.terms import Term
from linker.terminology.umls import parse_language
from linker.text.stored.script import language
from linker.types import Flags, Ints
from loader.sources.batches import BatchReader, ints, is_one_of, rows
from loader.sources.downloads import Member
from loader.sources.records import Grouping, Name, Record, Relation, Retirement, Selection, Skip

SOURCE = PREFIXES["athena"]
_CONCEPTS, _RELATIONSHIPS = "concept.csv", "concept_relationship.csv"
_SYNONYMS, _VOCABULARIES = "concept_synonym.csv", "vocabulary.csv"
_FILES = _CONCEPTS, _RELATIONSHIPS, _SYNONYMS, _VOCABULARIES
_GROUP_OF_DOMAIN = {
    "Condition": "DISO", "Drug": "CHEM", "Procedure": "PROC", "Measurement": "PROC",
    "Device": "DEVI", "Spec Anatomic Site": "ANATOMY",
}  # fmt: skip
_GROUP_OF_OBSERVATION = {
    "Clinical Finding": "DISO", "Disorder": "DISO", "Context-dependent": "DISO", "Event": "DISO",
    "Morph Abnormality": "DISO", "Procedure": "PROC", "Substance": "CHEM", "Organism": "LIVB",
}  # fmt: skip
_OTHER_GROUP = "CONC"
_IS_A = ("Is a", "RxNorm - ATC", "RxNorm - ATC pr lat")
_VALID = "", "NULL", "\\N"
_LONGEST_CHAIN = 8
_BATCH = 32_768


def holds(members: Sequence[Member]) -> bool:
    return any(member.name.removesuffix(".gz") == _CONCEPTS for member in members)


def read(members: Sequence[Member], selection: Selection) -> tuple[str | None, Iterator[Record]]:
    """The download's version and its records."""
    files: dict[str, Member] = {}
    for member in (m for m in members if m.name.removesuffix(".gz") in _FILES):
        if (first := files.setdefault(member.name.removesuffix(".gz"), member)) != member:
            raise InputError(f"found both {first.where} and {member.where}; give one download")
    if _RELATIONSHIPS not in files:
        raise InputError(
            f"{files[_CONCEPTS].folder}: CONCEPT_RELATIONSHIP.csv is missing; give all the files"
        )
    reader, columns = BatchReader(selection.files.encoding), ["vocabulary_id", "vocabulary_version"]
    batches = reader.batches(files[_VOCABULARIES], [], columns) if _VOCABULARIES in files else ()
    versions = dict(row for batch in batches for row in rows(batch, *columns))
    return versions.get("None"), _Download(files, selection, reader).records()


class _Download:
    """A concept is known by its position in the sorted `_ids`. Names are read in a second pass."""

    def __init__(
        self, files: Mapping[str, Member], selection: Selection, reader: BatchReader
    ) -> None:
        self._files, self._selection, self._reader = files, selection, reader
        self._languages: dict[int, str] = {}
        self._values: dict[int, list[str]] = {}

    def records(self) -> Iterator[Record]:
        self._read_concepts()
        kinds = ["Maps to"], ["Concept replaced by"], ["Maps to value"], _IS_A
        *mappings, values, is_a = self._read_relationships(*kinds)
        owners, targets = self._targets(*mappings)
        yield from self._retirements(owners, targets)
        self._choose(owners, targets)
        yield from self._value_terms(values)
        for batch in self._reader.batches(self._files[_CONCEPTS], ["concept_id"], ["concept_name"]):
            yield from self._names(batch, "concept_name")
        if synonyms := self._files.get(_SYNONYMS):
            numbers = ["concept_id", "language_concept_id"]
            for batch in self._reader.batches(synonyms, numbers, ["concept_synonym_name"]):
                yield from self._names(batch, "concept_synonym_name")
        is_kept = self._is_standard & (self._runs.sizes > 0)
        is_a = self._through_mapped_classes(is_a)
        classes = np.flatnonzero(self._is_class & (self._runs.sizes > 0) & self._leads_to_itself)
        yield from (Grouping(f"{SOURCE}:{id_}") for id_ in self._ids[classes].tolist())
        is_kept[classes] = True
        for child, parent in self._id_pairs(is_a[:, is_kept[is_a].all(axis=0)]):
            yield Relation(child, parent, SOURCE)
        yield from self._reader.skipped
        del self._facts
        pyarrow.default_memory_pool().release_unused()

    def _read_concepts(self) -> None:
        kinds = ["domain_id", "concept_class_id", "vocabulary_id"]
        texts = [*kinds, "concept_code", "standard_concept", "invalid_reason", "concept_name"]
        known: dict[tuple[str, ...], int] = {}
        batches = []
        for batch in self._reader.batches(self._files[_CONCEPTS], ["concept_id"], texts):
            self._note_languages(batch)
            is_valid = is_one_of(batch, "invalid_reason", *_VALID)
            is_standard = is_one_of(batch, "standard_concept", "S", "s") & is_valid
            facts = {
                "id": batch["concept_id"],
                "kind": pyarrow.array(
                    [known.setdefault(kind, len(known)) for kind in rows(batch, *kinds)], "int32"
                ),
                "code": batch["concept_code"],
                "is_valid": is_valid,
                "is_class": is_valid
                & is_one_of(batch, "standard_concept", "C", "c")
                & is_one_of(batch, "domain_id", "Drug"),
                "is_standard": is_standard & (ints(batch, "concept_id") != 0),
            }
            batches.append(pyarrow.record_batch(facts))
        if not known:
            empty = Skip(self._files[_CONCEPTS].where, "it has no concepts; copy it again")
            raise InputError("{}: {}".format(*next(iter(self._reader.skipped), empty)))
        self._facts = pyarrow.Table.from_batches(batches).sort_by("id").combine_chunks()
        self._ids, self._kind = ints(self._facts, "id"), ints(self._facts, "kind")
        self._is_standard: Flags = np.asarray(self._facts["is_standard"])
        self._is_class: Flags = np.asarray(self._facts["is_class"])
        self._kinds = [(_group(domain, class_), domain, source) for domain, class_, source in known]

    def _note_languages(self, batch: pyarrow.RecordBatch) -> None:
        """A synonym's language is a concept, such as `Russian language`."""
        named = batch.filter(pyarrow.compute.ends_with(batch["concept_name"], " language"))
        for id_, name in rows(named, "concept_id", "concept_name"):
            with suppress(InputError):
                self._languages[id_] = parse_language(name.removesuffix(" language"))

    def _positions(self, ids: Ints) -> tuple[Ints, Flags]:
        """The position of each id, and whether the download has it at all."""
        positions = np.searchsorted(self._ids, ids).clip(max=len(self._ids) - 1)
        return positions, self._ids[positions] == ids

    def _read_relationships(self, *kinds: Sequence[str]) -> list[Ints]:
        """For each kind of relationship, its pairs of concepts as two rows."""
        pieces_by_kind = [[np.empty((2, 0), np.int64)] for _ in kinds]
        numbers, texts = ["concept_id_1", "concept_id_2"], ["relationship_id", "invalid_reason"]
        file, has_rows = self._files[_RELATIONSHIPS], False
        for batch in self._reader.batches(file, numbers, texts):
            has_rows |= len(batch) > 0
            ids = np.stack([ints(batch, title) for title in numbers])
            wanted = is_one_of(batch, "invalid_reason", *_VALID) & (ids[0] != ids[1])
            for kind, pieces in zip(kinds, pieces_by_kind, strict=True):
                positions, known = self._positions(
                    ids[:, wanted & is_one_of(batch, texts[0], *kind)]
                )
                pieces.append(positions[:, known.all(axis=0)])
        if not has_rows:
            raise InputError(
                f"{file.where}: it has no rows, so no name would be mapped; copy it again"
            )
        return [np.concatenate(pieces, axis=1) for pieces in pieces_by_kind]

    def _targets(self, maps: Ints, replacements: Ints) -> tuple[Ints, Ints]:
        """Pairs of a concept and a standard one that it leads to, in order of the first."""
        count = len(self._ids)
        steps = np.concatenate([maps, replacements[:, ~np.isin(replacements[0], maps[0])]], axis=1)
        steps = steps[:, ~self._is_standard[steps[0]]]
        steps = steps[:, np.argsort(steps[0], kind="stable")]
        runs, (owners, targets) = Runs.of(steps[0], count), steps
        # A class of drugs that maps to no drug is a concept of its own, so that it can be a parent.
        self._leads_to_itself = self._is_standard | (self._is_class & (runs.sizes == 0))
        pairs = [np.flatnonzero(self._leads_to_itself) * (count + 1)]
        for _ in range(_LONGEST_CHAIN):
            arrived = self._is_standard[targets]
            pairs.append(owners[arrived] * count + targets[arrived])
            onward, positions = runs.take(targets[~arrived])
            owners, targets = owners[~arrived][onward.owner], steps[1][positions]
        owners, targets = np.divmod(np.unique(np.concatenate(pairs)), count)
        return owners, targets

    def _retirements(self, owners: Ints, targets: Ints) -> Iterator[Record]:
        """Only a vocabulary that has standard concepts can have lost one."""
        with_standard = {self._kinds[kind][2] for kind in np.unique(self._kind[self._is_standard])}
        could_be = np.array([source in with_standard for *_, source in self._kinds])[self._kind]
        is_former = could_be & ~self._leads_to_itself
        sizes, pairs = np.bincount(owners, minlength=len(self._ids)), np.stack([owners, targets])
        for relation, wanted in (("SY", sizes == 1), ("RO", sizes > 1)):
            for cui, other in self._id_pairs(pairs[:, (is_former & wanted)[owners]]):
                yield Retirement(cui, relation, other)
        gone = is_former & (sizes == 0) & ~np.asarray(self._facts["is_valid"])
        yield from (Retirement(f"{SOURCE}:{id_}", "DEL", "") for id_ in self._ids[gone].tolist())

    def _choose(self, owners: Ints, targets: Ints) -> None:
        """A name is taken if its own vocabulary or its target's is chosen."""
        selection, sources = self._selection, [source.upper() for *_, source in self._kinds]
        if selection.vocabularies and not selection.vocabularies & {*sources}:
            raise InputError(
                f"{self._files[_CONCEPTS].where}: no concept comes from the chosen sources; "
                f"--source takes {', '.join(sorted({*sources}))}"
            )
        groups = selection.groups or {group for group, *_ in self._kinds} - {_OTHER_GROUP}
        in_group = np.array([group in groups for group, *_ in self._kinds])[self._kind]
        chosen = np.array(list(map(selection.takes_vocabulary, sources)))[self._kind]
        allowed = ~np.isin(sources, list(selection.without_vocabularies))[self._kind]
        kept = (chosen[owners] | chosen[targets]) & allowed[owners] & allowed[targets]
        kept &= in_group[targets]
        kept |= (owners == targets) & np.isin(targets, targets[kept])
        self._runs, self._kept_targets = Runs.of(owners[kept], len(self._ids)), targets[kept]

    def _through_mapped_classes(self, is_a: Ints) -> Ints:
        """ATC's lowest class maps to an ingredient, which takes its place as a child."""
        mapped = self._is_class[is_a[0]] & ~self._leads_to_itself[is_a[0]]
        runs, places = self._runs.take(is_a[0, mapped])
        single = (
            runs.sizes[runs.owner] == 1
        )  # An ingredient is no member of its combination's class.
        moved = np.stack([self._kept_targets[places], is_a[1, mapped][runs.owner]])[:, single]
        return np.concatenate([is_a[:, ~mapped], moved], axis=1)

    def _value_terms(self, pairs: Ints) -> Iterator[Term]:
        """Notes each chosen concept's values. They may be of a domain that is not ingested."""
        pairs = np.unique(pairs[:, self._runs.sizes[pairs[0]] > 0], axis=1)
        for owner, value in self._ids[pairs].T.tolist():
            self._values.setdefault(owner, []).append(f"{SOURCE}:{value}")
        wanted, file = np.unique(self._ids[pairs[1]]), self._files[_CONCEPTS]
        columns = ["concept_name", "domain_id", "vocabulary_id"]
        reader = BatchReader(self._selection.files.encoding)  # Its bad rows are counted elsewhere.
        for batch in reader.batches(file, ["concept_id"], columns) if len(wanted) else ():
            chosen = batch.filter(np.isin(ints(batch, "concept_id"), wanted))
            for id_, name, domain, source in rows(chosen, "concept_id", *columns):
                cui = f"{SOURCE}:{id_}"
                yield Term(
                    SOURCE, str(id_), cui, text=name.strip(), domain=domain, vocabulary=source
                )

    def _id_pairs(self, pairs: Ints) -> Iterator[tuple[str, str]]:
        for start in range(0, pairs.shape[1], _BATCH):
            for one, other in self._ids[pairs[:, start : start + _BATCH]].T.tolist():
                yield f"{SOURCE}:{one}", f"{SOURCE}:{other}"

    def _names(self, batch: Any, column: str) -> Iterator[Record]:
        positions, known = self._positions(ints(batch, "concept_id"))
        known &= self._runs.sizes[positions] > 0
        batch, positions, is_synonym = (
            batch.filter(known),
            positions[known],
            column != "concept_name",
        )
        runs, chosen = self._runs.take(positions)
        targets = self._kept_targets[chosen]
        ids, kinds = self._ids[targets].tolist(), self._kind[targets].tolist()
        facts = rows(self._facts.take(positions), "id", "kind", "code", "is_valid", "is_standard")
        langs = batch["language_concept_id"].to_pylist() if is_synonym else [0] * len(batch)
        columns = batch[column].to_pylist(), langs, facts, runs.starts.tolist(), runs.sizes.tolist()
        for text, lang_id, concept, start, size in zip(*columns, strict=True):
            if not (text := text.strip()):
                continue
            id_, kind, code, is_valid, is_standard = concept
            _, domain, source = self._kinds[kind]
            lang = self._languages.get(lang_id) or language(text)
            cuis = [f"{SOURCE}:{target}" for target in ids[start : start + size]]
            codes = ((SOURCE, str(id_)),) * is_standard + ((source, code),) * bool(code)
            preferred = cuis == [f"{SOURCE}:{id_}"] and not is_synonym
            if preferred and is_standard:
                yield Term(SOURCE, str(id_), cuis[0], domain=domain, vocabulary=source)
            for cui, target in zip(cuis, kinds[start : start + size], strict=True):
                group = self._kinds[target][0]
                yield Name(cui, group, text, lang, preferred, source, codes, obsolete=not is_valid)
                together, values = cuis if size > 1 else [], self._values.get(id_, [])
                if together or values:
                    yield Term(source, code, cui, text=text, together=together, values=values)


def _group(domain: str, concept_class: str) -> str:
    if domain == "Observation":
        return _GROUP_OF_OBSERVATION.get(concept_class, _OTHER_GROUP)
    return _GROUP_OF_DOMAIN.get(domain, _OTHER_GROUP)
