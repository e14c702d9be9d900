"""What every source yields, and the options that choose among its rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from linker.errors import InputError
from linker.index.manifest import PREFIXES
from linker.index.terms import Heading, Levels, StandardQuery, Term
from linker.tables.cells import FileOptions
from linker.tables.reading.roles import AS_FOUND
from linker.types import MAX_NAME_LENGTH
from loader.sources import checksums
from loader.sources.downloads import Member

Kind = Literal["vocabulary", "annotations", "aliases", "umls", "obo", "meddra", "rf2", "athena"]


class Name(NamedTuple):
    """A name of a concept. `document` is the parallel key of the document that annotated it.

    `term_type` and `obsolete` are what this row says of its `codes`.
    """

    cui: str
    group: str
    text: str
    lang: str
    preferred: bool = False
    vocabulary: str = ""
    codes: tuple[tuple[str, str], ...] = ()
    semantic_types: tuple[str, ...] = ()
    document: str | None = None
    term_type: str = ""
    obsolete: bool = False


class Relation(NamedTuple):
    """In the hierarchy of `vocabulary`, `cui` is directly below `parent`."""

    cui: str
    parent: str
    vocabulary: str


class Retirement(NamedTuple):
    """A row of MRCUI. Only the relation `SY` makes `other` a successor."""

    cui: str
    relation: str
    other: str


class Skip(NamedTuple):
    """A row that is left out. Either it is `unreadable`, or it names no concept."""

    where: str
    reason: str
    unreadable: bool = True


class HeadingKind(NamedTuple):
    cui: str
    kind: Heading


class Grouping(NamedTuple):
    """A concept that only stands above others, as a class of drugs does."""

    cui: str


Record = (
    Grouping | HeadingKind | Name | Relation | Retirement | Term | Levels | Skip | StandardQuery
)


@dataclass(frozen=True)
class Selection:
    """An empty set selects everything, except that UMLS then gives only the task's three groups.

    `prefixes` holds, by source name, the prefix of a table's own ids; under "" that of the only
    vocabulary table. `default_group` serves a table's rows that have no type. `terminologies` holds
    the prefixes of the whole terminologies among the sources, and `carried` names the options that
    come from the live release. These two are no options of the user's.
    """

    languages: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    vocabularies: frozenset[str] = frozenset()
    without_vocabularies: frozenset[str] = frozenset()
    suppressed: frozenset[str] = frozenset("OEY")
    obo_ids: bool = False
    obo_group: str = "DISO"
    files: FileOptions = AS_FOUND
    prefixes: Mapping[str, str] = field(default_factory=dict)
    default_group: str | None = None
    terminologies: tuple[str, ...] = ()
    carried: frozenset[str] = frozenset()

    @property
    def own_ids(self) -> bool:
        return self.obo_ids or bool(self.prefixes or self.terminologies)

    def takes_vocabulary(self, vocabulary: str) -> bool:
        wanted = not self.vocabularies or vocabulary.upper() in self.vocabularies
        return wanted and vocabulary.upper() not in self.without_vocabularies

    def takes_lang(self, lang: str) -> bool:
        return not self.languages or lang in self.languages

    def takes(self, name: Name) -> bool:
        """An alias may have no group yet."""
        in_groups = not self.groups or not name.group or name.group in self.groups
        return in_groups and self.takes_lang(name.lang)


@dataclass(frozen=True)
class OpenSource:
    name: str
    path: Path
    kind: Kind
    records: Iterator[Record]
    named_roles: frozenset[str] = frozenset()
    version: str | None = None
    files: Sequence[Member] = ()

    @cached_property
    def checksum(self) -> str | None:
        return checksums.checksum(self.files) if self.files else None


def too_long(where: str) -> InputError:
    return InputError(
        f"{where}: a name is over {MAX_NAME_LENGTH:,} characters long; shorten or remove it"
    )


def with_terminologies(selection: Selection, kinds: Iterable[str]) -> Selection:
    return replace(selection, terminologies=tuple(PREFIXES[k] for k in kinds if k in PREFIXES))
