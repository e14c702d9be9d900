"""Annotated documents out: as JSON Lines, BRAT standoff, PubTator or a page."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from itertools import count
from pathlib import Path

from linker.annotating.formats.corpus import Note
from linker.tables.writing.linked import as_json
from linker.tables.writing.outputs import filling, replacing
from linker.terminology.concepts import shown_name
from linker.text.assertion.cues import FLAGS
from linker.text.spans import parse_spans
from linker.types import Result

Annotated = Iterable[tuple[Note, Iterable[Result]]]

ANNOTATED_SUFFIXES = (".jsonl", ".html", ".pubtator")
LEGEND = (
    '<p class="legend"><mark class="DISO">disorder</mark> <mark class="CHEM">chemical</mark> '
    '<mark class="ANATOMY">anatomy</mark> <mark>other</mark> <mark class="negated">negated</mark> '
    '<mark class="uncertain">uncertain</mark> <mark class="hypothetical">hypothetical</mark> '
    '<mark class="historical">historical</mark> <mark class="other_person">another person</mark> '
    '<mark class="unsure">concept unsure</mark> Point at a mention for more.</p>'
)
_LONGEST_NAME_BYTES = 200
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_LINE_BREAKS = re.compile(r"[\t-\r\x1c-\x1e\x85\u2028\u2029]")


def write_annotated(output: Path, documents: Annotated) -> None:
    """The suffix selects the format. Without a suffix, the output is a folder for BRAT."""
    if not output.suffix:
        _write_brat(output, documents)
        return
    lines = {".jsonl": _json_lines, ".pubtator": _pubtator, ".html": _page}[output.suffix.lower()]
    with replacing(output) as file:
        file.writelines(f"{line}\n" for line in lines(documents))


def highlight_style() -> str:
    return files(__package__).joinpath("highlights.css").read_text("utf-8")


def highlighted(text: str, results: Iterable[Result]) -> str:
    """HTML in which marks nest as the mentions do. One that crosses another's end is split."""
    opening: dict[int, list[tuple[int, str]]] = {}
    for result in results:
        start, end = _offsets(result)
        opening.setdefault(start, []).append((end, _mark(result)))
    ends = (end for marks in opening.values() for end, _ in marks)
    parts, previous = [], 0
    open_marks: list[tuple[int, str]] = []
    for edge in sorted({len(text), *opening, *ends}):
        parts.append(escape(text[previous:edge]))
        # Close the outermost mark that ends here and all inside it. Reopen those that go on.
        ending = (depth for depth, (end, _) in enumerate(open_marks) if end <= edge)
        depth = next(ending, len(open_marks))
        starting = [mark for mark in open_marks[depth:] if mark[0] > edge] + opening.get(edge, [])
        starting.sort(key=lambda mark: -mark[0])
        parts += ["</mark>" * (len(open_marks) - depth), *(tag for _, tag in starting)]
        open_marks[depth:] = starting
        previous = edge
    return f'<p class="annotated">{"".join(parts)}</p>'


def _mark(result: Result) -> str:
    flags = [*_flags(result), *["unsure"] * result.abstained]
    concept = [f"{c.cui} {shown_name(c.preferred, c.name)}" for c in result.candidates[:1]]
    confidence = [] if result.confidence is None else [f"confidence {result.confidence:.2f}"]
    title = ", ".join([*concept, result.type or "", *confidence, *flags])
    title += f", section {result.section}" if result.section else ""
    title += "".join(f", {detail}" for detail in (result.dosing, result.cues) if detail)
    label = [shown_name(c.preferred, c.name, result.lang) for c in result.candidates[:1]]
    name = ", ".join(filter(None, [*label[: not result.abstained], result.drug_status]))
    classes = " ".join([result.type or "", *flags])
    return f'<mark class="{classes}" title="{escape(title)}" data-name="{escape(name)}">'


def _page(documents: Annotated) -> Iterator[str]:
    yield '<!doctype html><meta charset="utf-8"><title>Annotated texts</title>'
    yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    yield "<style>body { font: 15px system-ui, sans-serif; max-width: 60rem; margin: 1.5rem auto; }"
    yield f"{highlight_style()}</style>{LEGEND}"
    for note, results in documents:
        yield f"<h2>{escape(note.id)}</h2>{highlighted(note.text, results)}"


def _json_lines(documents: Annotated) -> Iterator[str]:
    for note, results in documents:
        yield from (as_json(result, document_id=note.id, spans=result.spans) for result in results)


def _pubtator(documents: Annotated) -> Iterator[str]:
    """The first line is the title. Other line breaks become spaces, so offsets stay as they are."""
    for note, results in documents:
        name = _one_line(note.id).replace("|", " ")
        # Readers strip the title's line, so its trailing white space moves to the abstract.
        title = note.text.partition("\n")[0].rstrip()
        abstract = note.text[len(title) + 1 :]
        yield from (f"{name}|t|{_one_line(title)}", f"{name}|a|{_one_line(abstract)}")
        for result in results:
            concept = "-1" if result.abstained else result.candidates[0].cui
            cells = name, *_offsets(result), _one_line(result.text), result.type, concept
            yield "\t".join(map(str, cells))
        yield ""


def _write_brat(folder: Path, documents: Annotated) -> None:
    """File names get a number if they would differ only in case, which some systems ignore."""
    repeats: Counter[str] = Counter()
    with filling(folder) as draft:
        for note, results in documents:
            safe_id = re.sub(r"[^\w.-]", "_", note.id).lstrip(".") or "_"
            name = stem = safe_id.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
            while repeats[name.lower()]:
                repeats[stem.lower()] += 1
                name = f"{stem}_{repeats[stem.lower()]}"
            repeats[name.lower()] = 1
            annotations = "".join(f"{line}\n" for line in _brat_lines(results))
            (draft / f"{name}.txt").write_bytes(note.text.encode())
            (draft / f"{name}.ann").write_bytes(annotations.encode())


def _brat_lines(results: Iterable[Result]) -> Iterator[str]:
    attribute_ids = count(1)
    for number, result in enumerate(results, 1):
        start, _ = _offsets(result)
        # BRAT needs a mention that runs over a line break to be given in pieces.
        pieces = list(re.finditer(r"[^\r\n]+", result.text))
        spans = ";".join(f"{start + piece.start()} {start + piece.end()}" for piece in pieces)
        yield f"T{number}\t{result.type} {spans}\t{' '.join(piece[0] for piece in pieces)}"
        if not result.abstained:
            first = result.candidates[0]
            reference = first.cui.replace(" ", "_") if ":" in first.cui else f"UMLS:{first.cui}"
            name = _one_line(shown_name(first.preferred, first.name))
            yield f"N{number}\tReference T{number} {reference}\t{name}"
        for flag in _flags(result):
            yield f"A{next(attribute_ids)}\t{flag.title().replace('_', '')} T{number}"
        if result.section:
            yield f"A{next(attribute_ids)}\tSection T{number} {result.section}"
        if result.drug_status:
            yield f"A{next(attribute_ids)}\tDrugStatus T{number} {result.drug_status}"
        if details := "; ".join(filter(None, (result.cues, result.dosing))):
            yield f"#{number}\tAnnotatorNotes T{number}\t{_one_line(details)}"


def _flags(result: Result) -> list[str]:
    return [flag for flag in FLAGS if getattr(result, flag)]


def _offsets(result: Result) -> tuple[int, int]:
    return parse_spans(result.spans or "")[0]


def _one_line(text: str) -> str:
    return _LINE_BREAKS.sub(" ", text)
