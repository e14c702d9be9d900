"""BRAT standoff and PubTator files in, as tables of mentions."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from linker.errors import InputError
from linker.tables import charsets, streams
from linker.tables.cells import FileOptions, Records
from linker.terminology.umls import CUILESS, GROUP_OF_TYPE, parse_group

HEADER = ("document_id", "text", "entity_type", "spans", "UMLS_CUI", "context")
USUAL_LABELS = {
    **dict.fromkeys(("disease", "disorder", "diseaseorphenotypicfeature"), "DISO"),
    **dict.fromkeys(("chemical", "drug", "chemicalentity"), "CHEM"),
}
_NCBI_LABELS = ("specificdisease", "diseaseclass", "modifier", "compositemention")
_MOST_LABELS_SHOWN = 30

_PASSAGE = re.compile(r"([^|\t]{1,200})\|([ta])\|(.*)", re.DOTALL)
_ENTITY = re.compile(r"(T\w+)\t(\S+) (\d+ \d+(?:;\d+ \d+)*)(?:\t(.*))?")
_REFERENCE = re.compile(r"N\w+\t\S+ (T\w+) (\S+)")
_CUI = r"(C[0-9]{7})"
_NOTE = re.compile(rf"#\w*\tAnnotatorNotes (T\w+)\t.*?\b{_CUI}\b")


class _Entity(NamedTuple):
    file: Path
    number: int
    document: str
    text: str
    label: str
    spans: str
    concept: str
    context: str


class _Malformed(NamedTuple):
    number: int
    problem: str


def is_brat(path: Path) -> bool:
    return path.suffix == ".ann" or (path.is_dir() and any(streams.visible_paths(path, "*.ann")))


def is_pubtator(path: Path) -> bool:
    """A note may start with `Date|t|BP`, so a title alone counts only after a PubMed id."""
    head = streams.head(path)
    if not (title := re.match(rb"(?:\xef\xbb\xbf)?\s*([^|\t\n]{1,200})\|t\|.*\s*", head)):
        return False
    name, rest = title[1], head[title.end() :]
    is_alone = name.isdigit() and (not rest or re.match(rb"[0-9]+\|t\|", rest) is not None)
    return is_alone or rest.startswith((name + b"|a|", name + b"\t")) or ".pubtator" in path.name


def reader(path: Path, options: FileOptions) -> Callable[[object], Records] | None:
    """A function that reads rows with the columns of `HEADER`, if the path is of either format."""
    if not (brat := is_brat(path)) and not is_pubtator(path):
        return None
    return lambda _: _records((_brat if brat else _pubtator)(path, options.encoding), options)


def _brat(path: Path, encoding: str | None) -> Iterator[_Entity | _Malformed]:
    """An entity's concept is its first normalisation, or else a CUI in its note."""
    files = sorted(streams.visible_paths(path, "*.ann")) if path.is_dir() else [path]
    stems = Counter(file.stem for file in files)
    for file in files:
        name = file.stem if stems[file.stem] == 1 else file.relative_to(path).as_posix()[:-4]
        name = streams.spelt(name)
        lines = re.split(r"\r\n?|\n", charsets.text_of(file, encoding))
        text = charsets.text_of(file.with_suffix(".txt"), encoding)
        has_bom = streams.head(file.with_suffix(".txt")).startswith(codecs.BOM_UTF8)
        # The last match for an entity wins, hence this order.
        matches = (kind.match(line) for kind in (_NOTE, _REFERENCE) for line in reversed(lines))
        concepts = {match[1]: match[2] for match in matches if match}
        for number, line in enumerate(lines, 1):
            if entity := _ENTITY.fullmatch(line):
                mention, concept = entity[4] or "", concepts.get(entity[1], "")
                spans = _brat_spans(entity[3], mention, text, has_bom)
                yield _Entity(file, number, name, mention, entity[2], spans, concept, text)
            elif line.startswith("T"):
                problem = f"{file.name} has no entity here; write T1, LABEL START END, text"
                yield _Malformed(number, problem)


def _brat_spans(offsets: str, mention: str, text: str, has_bom: bool) -> str:
    """brat counts a byte-order mark in its offsets, though other tools that write it do not."""
    pairs = [[*map(int, pair.split())] for pair in offsets.split(";")]
    shifted = " ".join(text[start - 1 : end - 1] for start, end in pairs)
    shift = has_bom and pairs[0][0] > 0 and shifted == mention
    return ",".join(f"{start - shift}-{end - shift}" for start, end in pairs)


def _pubtator(path: Path, encoding: str | None) -> Iterator[_Entity | _Malformed]:
    """Of a composite mention's ids, the first is taken. Relations are passed over."""
    for name, text, lines in pubtator_documents(path, encoding):
        for number, line in lines:
            _, *cells = line.split("\t")
            if len(cells) >= 4 and cells[0].isdecimal() and cells[1].isdecimal():
                concept = re.split("[|,;+]", "".join(cells[4:5]))[0].strip()
                concept = re.sub(r"^(?=C[0-9]{6}(?:[0-9]{3})?$)", "MSH:", concept)
                spans = f"{cells[0]}-{cells[1]}"
                yield _Entity(path, number, name, cells[2], cells[3], spans, concept, text)
            elif not cells or cells[0].isdecimal():
                problem = "not a PubTator line; write id, start, end, text, label, concept"
                yield _Malformed(number, problem)


def pubtator_documents(
    path: Path, encoding: str | None
) -> Iterator[tuple[str, str, list[tuple[int, str]]]]:
    """Each document's id, its title and abstract as one text, and its other lines by number."""
    name, text, others = "", "", list[tuple[int, str]]()
    lines = streams.lines(streams.blocks(path), path, charsets.of_file(path, encoding))
    for number, line in enumerate(lines, 1):
        passage = _PASSAGE.fullmatch(line := line.strip("\n\ufeff"))
        if passage and passage[2] == "t":
            if name:
                yield name, text, others
            name, text, others = passage[1], passage[3], []
        elif passage and passage[1] == name:
            text += f"\n{passage[3]}"
        elif line.strip():
            others.append((number, line))
    if name:
        yield name, text, others


def _records(entities: Iterable[_Entity | _Malformed], options: FileOptions) -> Records:
    """Labels that have no type are refused at the end, so that all of them can be named."""
    labels = USUAL_LABELS | dict.fromkeys(_NCBI_LABELS, "DISO") | dict(options.labels)
    unknown: dict[str, _Entity] = {}
    for entity in entities:
        if isinstance(entity, _Malformed):
            yield entity.number, [], entity.problem
            continue
        label, concept = entity.label.strip(), entity.concept
        try:
            group = labels[label.lower()] if label.lower() in labels else _group(label)
        except InputError:
            unknown.setdefault(label[:40], entity)
            continue
        if concept in ("", "-1", "-"):
            concept = label if re.fullmatch(_CUI, label) else CUILESS
        if group != "":  # `--label NAME=none` gives the empty group
            cells = entity.document, entity.text, group or "", entity.spans, concept, entity.context
            yield entity.number, cells, None
    if unknown:
        label, first = next(iter(unknown.items()))
        listed = ", ".join(map(repr, [*unknown][:_MOST_LABELS_SHOWN]))
        which = f"labels {listed} have" if len(unknown) > 1 else f"label {listed} has"
        raise InputError(
            f"{first.file}, row {first.number}: the {which} no type; give --label {label}=DISO or "
            "the like, or =none to leave it out"
        )


def _group(label: str) -> str | None:
    """A label may be semantic types, of which the first decides. A CUI gives no type."""
    if re.fullmatch(f"{_CUI}|UnknownType", label):
        return None
    return GROUP_OF_TYPE.get(re.split(r"\W", label)[0].upper()) or parse_group(label)
