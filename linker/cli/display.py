"""Results as text for a terminal."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from linker.terminal import printable
from linker.types import Candidate, Concept, Result

_CODES_SHOWN = 3


def table(rows: Iterable[Sequence[object]], indent: str = "") -> str:
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def result(found: Result, sources: Sequence[str] = ()) -> str:
    """Confidence comes first and cosines are labelled, so that readers do not confuse them."""
    notes = [found.type or "any type"]
    if found.confidence is not None:
        notes.append(f"confidence {found.confidence:.2f}")
    if found.corrected and not found.candidates:
        notes[1:] = ["corrected to no concept"]
    elif found.abstained:
        notes.append("not sure" if found.candidates else "no names to search")
    if found.gloss and any(map(_by_gloss, found.candidates)):
        notes.append(f"gloss: {_cell(found.gloss)}")
    if found.rewrite:
        notes.append(f"rewrite: {_cell(found.rewrite)}")
    rows = [
        (
            c.cui,
            "search, by gloss" if _by_gloss(c) else c.match,
            f"cosine {c.similarity:.2f}",
            *([] if found.type else [c.type]),
            _names(c, ",".join(sources).upper().replace(" ", "").split(",")),
        )
        for c in found.candidates
    ]
    whole = f"{_cell(found.text)}  ({', '.join(notes)})\n{table(rows, '  ')}".rstrip()
    parts = (textwrap.indent(f"part: {result(part, sources)}", "  ") for part in found.parts)
    return "\n".join([whole, *parts])


def _by_gloss(candidate: Candidate) -> bool:
    searched = candidate.match == "search" and candidate.lang == "ENG"
    return searched and "gloss" in candidate.found_by


def concept(found: Concept, names: Mapping[str, str]) -> str:
    """`names` are those of its parents and children."""
    fate = {
        "current": "",
        "merged": f" was merged into {found.successor}",
        "retired": " was retired, with no successor",
    }[found.status]
    rows = [
        ("types", ", ".join(found.types + found.semantic_types)),
        ("related", ", ".join(found.related)),
        *((f"preferred {lang}", name) for lang, name in sorted(found.preferred.items())),
        *((f"names {lang}", "; ".join(names)) for lang, names in found.names.items()),
        *((source, ", ".join(_with_levels(found, source))) for source in sorted(found.codes)),
        *((f"obsolete {s}", ", ".join(codes)) for s, codes in sorted(found.obsolete_codes.items())),
        *(
            (f"{title} {source}", "; ".join(f"{cui} {names.get(cui, '')}" for cui in cuis))
            for title, relatives in (("parents", found.parents), ("children", found.children))
            for source, cuis in sorted(relatives.items())
        ),
    ]
    return f"{found.cui}{fate}\n{table([row for row in rows if row[1]], '  ')}".rstrip()


def evaluation(summary: dict[str, Any]) -> str:
    columns = ["mentions", "acc@1", "acc@5", "mrr", "coverage"]
    parts = {"all": summary, **summary["by_type"], **summary["by_lang"], **summary["by_seen"]}
    scores = [
        ["", "mentions", "Acc@1", "Acc@5", "MRR", "gold in index"],
        *([name, *(part[column] for column in columns)] for name, part in parts.items()),
    ]
    bounds = summary["intervals"].get("acc@1")
    notes = [
        ("Acc@1, 95% interval over documents", bounds and f"{bounds[0]:.3f}-{bounds[1]:.3f}"),
        ("distinct gold concepts in the index", summary["concept_coverage"]),
        ("CUILESS mentions, left out above", summary["cuiless"]),
        ("AUROC of confidence", summary["uncertainty"].get("auroc")),
        ("calibration error", summary["uncertainty"].get("ece")),
        ("AUROC of entropy", summary["uncertainty"]["entropy_auroc"]),
    ]
    if summary["abstention"]["answered"] != 1:
        notes += [
            ("answered", summary["abstention"]["answered"]),
            ("right among the answered", summary["abstention"]["precision"]),
            ("CUILESS mentions declined", summary["abstention"]["cuiless_declined"]),
        ]
    figures = table(note for note in notes if note[1] is not None)
    found = [
        (f"span and {kind}", *row.values()) for kind, row in summary.get("detection", {}).items()
    ]
    detection = found and table([("", "gold", "found", "precision", "recall", "F1"), *found])
    sections = table(scores), figures, threshold_table(summary["thresholds"]), detection or ""
    return "\n\n".join(filter(None, sections))


def threshold_table(rows: Sequence[dict[str, float | None]]) -> str:
    cells = [(f"{row['min_confidence']:.2f}", row["answered"], row["precision"]) for row in rows]
    return table([("--min-confidence", "answered", "precision"), *cells]) if rows else ""


def _with_levels(found: Concept | Candidate, source: str) -> list[str]:
    levels = found.term_types.get(source, {})
    return [f"{code} ({levels[code]})" if code in levels else code for code in found.codes[source]]


def _names(candidate: Candidate, wanted: Sequence[str]) -> str:
    """The codes of the `wanted` sources come first."""
    preferred = [candidate.preferred.get(lang) for lang in ("ENG", "RUS")]
    names = {name.lower(): name for name in [candidate.name, *preferred] if name}
    sources = sorted(candidate.codes, key=lambda source: source.upper() not in wanted)
    codes = [f"{source}:{_with_levels(candidate, source)[0]}" for source in sources]
    more = ["..."] if len(codes) > _CODES_SHOWN else []
    return " | ".join(names.values()) + (
        f"  [{' '.join(codes[:_CODES_SHOWN] + more)}]" if codes else ""
    )


def _cell(value: object) -> str:
    text = "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    return printable(text)
