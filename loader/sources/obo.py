"""OBO ontologies: each term's name, exact synonyms and parents.

Published ontologies often break the grammar, so only the clauses that linking needs are parsed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from linker.errors import InputError
from linker.tables import charsets, streams
from linker.text.stored.script import language
from linker.types import MAX_NAME_LENGTH
from loader.sources.records import Name, Record, Relation, Selection, Skip, too_long

_UMLS_XREF = re.compile(r"UMLS(?:_CUI)?:(C[0-9]{7})", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"\s*(\w*)')
_TRAILER = re.compile(r'(?:^|\s)(?:\{\s*[\w:.-]+="[^{}]*\}\s*(?:!.*)?|!(?:\s.*)?)$')
_REFERENCE = re.compile(r'(?:[^\s"{\\]|\\.)+')
_ESCAPES = {"n": " ", "t": " ", "W": " "}
# Mondo's relations start with a small letter. Its other sources say who supplied a reference.
_RELATION = re.compile(r'"(?:MONDO:([a-z]\w+)|(?:skos:)?(\w+Match))"')
_EQUIVALENT = {"equivalentTo", "equivalentObsolete", "obsoleteEquivalent", "exactMatch"}


@dataclass
class _Stanza:
    """What a `[Term]` says. `names` pairs each text with whether it is the preferred one."""

    row: int
    id: str = ""
    obsolete: bool = False
    names: list[tuple[str, bool]] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    former_ids: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    bad_rows: list[int] = field(default_factory=list)

    def add(self, row: int, tag: str, value: str) -> None:
        if tag == "id":
            self.id = _unquoted(value)
        elif tag == "is_obsolete":
            self.obsolete = _unquoted(value).lower() == "true"
        elif tag == "name" and (name := _unquoted(value)):
            self.names.insert(0, (name, True))
        elif tag in ("synonym", "exact_synonym"):
            if not (quoted := _QUOTED.match(value)):
                self.bad_rows.append(row)
            elif tag == "exact_synonym" or quoted[2].upper() == "EXACT":
                self.names.append((_unescaped(quoted[1]), False))
        elif tag in ("is_a", "alt_id") and (reference := _REFERENCE.match(value)):
            (self.parents if tag == "is_a" else self.former_ids).append(_unescaped(reference[0]))
        elif tag in ("xref", "xref_analog") and (reference := _REFERENCE.match(value)):
            relations = {mondo or skos for mondo, skos in _RELATION.findall(value)}
            if not relations or relations & _EQUIVALENT:
                self.references.append(_unescaped(reference[0]))


def looks_like(head: bytes) -> bool:
    text = head[:65536].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
    return re.search(rb"\A\s*format-version:|(?:^|\r)\[Term\]\s*(?:$|\r)", text, re.M) is not None


def read(path: Path, selection: Selection) -> Iterator[Record]:
    encoding = charsets.of_file(path, selection.files.encoding)
    concepts: dict[str, list[str]] = {}
    links = []
    for stanza in _stanzas(path, streams.lines(streams.blocks(path), path, encoding)):
        if not stanza.obsolete:
            concepts[stanza.id] = _concepts(stanza, selection)
            links += [(stanza.id, parent) for parent in stanza.parents]
            yield from _records(stanza, concepts[stanza.id], path, selection.obo_group)
    for child, parent in links:
        for pair in product(concepts[child], concepts.get(parent, ())):
            yield Relation(*pair, child.partition(":")[0])


def _concepts(stanza: _Stanza, selection: Selection) -> list[str]:
    references = map(_UMLS_XREF.fullmatch, [stanza.id, *stanza.references])
    cuis = dict.fromkeys(xref[1].upper() for xref in references if xref)
    return [stanza.id] if selection.obo_ids else list(cuis)


def _stanzas(path: Path, lines: Iterator[str]) -> Iterator[_Stanza]:
    stanza = None
    for row, line in enumerate(lines, 1):
        text = line.strip().lstrip("\ufeff")
        tag, _, value = text.partition(":")
        if text.startswith("["):
            yield from [stanza] if stanza else []
            stanza = _Stanza(row) if text.lower().startswith("[term]") else None
        elif stanza:
            stanza.add(row, tag.strip(), value.strip())
        unfinished = (stanza and stanza.bad_rows[-1:] == [row]) or (
            tag.isidentifier() and not value
        )
        if unfinished and not line.endswith("\n"):
            raise InputError(
                f"{path}, row {row}: not valid OBO, since the file ends in the middle of a "
                "clause; it looks truncated, so copy it again"
            )
    yield from [stanza] if stanza else []


def _unquoted(value: str) -> str:
    return _unescaped(_TRAILER.sub("", value))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text).strip()


def _records(stanza: _Stanza, concepts: list[str], path: Path, group: str) -> Iterator[Record]:
    where = f"{path}, row {stanza.row}, term {stanza.id}"
    for row in stanza.bad_rows:
        yield Skip(f"{path}, row {row}", "a synonym is not in quotes; mend the line")
    names = [(text, preferred) for text, preferred in stanza.names if text]
    if not (stanza.id and names):
        yield Skip(where, "it has no id or no name; add it, or remove the term")
        return
    if not concepts:
        reason = "no equivalent UMLS cross-reference; --obo-ids keeps such terms"
        yield Skip(where, reason, unreadable=False)
    codes = _codes([stanza.id, *stanza.references], concepts)
    coded: set[str] = set()
    for text, preferred in names:
        if len(text) > MAX_NAME_LENGTH:
            raise too_long(where)
        # Codes are the concept's, so only the first name of each language carries them.
        name_codes = () if (lang := language(text)) in coded else codes
        coded.add(lang)
        for cui in concepts:
            yield Name(cui, group, text, lang, preferred, codes=name_codes)
    if former := _codes(stanza.former_ids, concepts):
        text, preferred = names[0]
        for cui in concepts:
            yield Name(cui, group, text, language(text), preferred, codes=former, obsolete=True)


def _codes(references: list[str], concepts: list[str]) -> tuple[tuple[str, str], ...]:
    return tuple(
        (prefix, code)
        for prefix, _, code in (reference.partition(":") for reference in references)
        if code and not code.startswith("//") and code not in concepts
    )
