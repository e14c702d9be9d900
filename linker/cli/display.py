"""Results as text for a terminal."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from linker.system.terminal import printable
from linker.types import Candidate, Concept, Result

_CODES_SHOWN = 3


def table(rows: Iterable[Sequence[object]], indent: str = "") -> str:
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def result(linked: Result, sources: Sequence[str] = ()) -> str:
    """Confidence comes first and cosines are labelled, so that readers do not confuse them."""
    notes = [linked.type or "any type"]
    if linked.confidence is not None:
        notes.append(f"confidence {linked.confidence:.2f}")
    if linked.corrected and not linked.candidates:
        notes[1:] = ["corrected to no concept"]
    elif linked.abstained:
        notes.append("not sure" if linked.candidates else "no names to search")
    if linked.gloss and any(map(_by_gloss, linked.candidates)):
        notes.append(f"gloss: {_cell(linked.gloss)}")
    if linked.rewrite:
        notes.append(f"rewrite: {_cell(linked.rewrite)}")
    if linked.values:
        notes.append("value: " + "; ".join(_cell(f"{v.cui} {v.name}") for v in linked.values))
    rows = [
        (
            c.cui,
            "search, by gloss" if _by_gloss(c) else c.match,
            f"cosine {c.similarity:.2f}",
            *([] if linked.type else [c.type]),
            _names(c, [source.upper() for source in sources]),
        )
        for c in linked.candidates
    ]
    whole = f"{_cell(linked.text)}  ({', '.join(notes)})\n{table(rows, '  ')}".rstrip()
    parts = (textwrap.indent(f"part: {result(part, sources)}", "  ") for part in linked.parts)
    return "\n".join([whole, *parts])


def _by_gloss(candidate: Candidate) -> bool:
    searched = candidate.match == "search" and candidate.lang == "ENG"
    return searched and "gloss" in candidate.found_by


def concept(known: Concept, names: Mapping[str, str]) -> str:
    """`names` are those of its parents and children."""
    fate = {
        "current": "",
        "merged": f" was merged into {known.successor}",
        "retired": " was retired, with no successor",
    }[known.status]
    rows = [
        ("types", ", ".join(known.types + known.semantic_types)),
        ("related", ", ".join(known.related)),
        *((f"preferred {lang}", name) for lang, name in sorted(known.preferred.items())),
        *((f"names {lang}", "; ".join(names)) for lang, names in known.names.items()),
        *((source, ", ".join(_with_levels(known, source))) for source in sorted(known.codes)),
        *((f"obsolete {s}", ", ".join(codes)) for s, codes in sorted(known.obsolete_codes.items())),
        *(
            (f"{title} {source}", "; ".join(f"{cui} {names.get(cui, '')}" for cui in cuis))
            for title, relatives in (("parents", known.parents), ("children", known.children))
            for source, cuis in sorted(relatives.items())
        ),
    ]
    return f"{known.cui}{fate}\n{table([row for row in rows if row[1]], '  ')}".rstrip()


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
    by_kind = [
        (f"span and {kind}", *row.values()) for kind, row in summary.get("detection", {}).items()
    ]
    detection = by_kind and table([("", "gold", "found", "precision", "recall", "F1"), *by_kind])
    sections = (
        table(scores),
        _both_modes(summary),
        figures,
        threshold_table(summary["thresholds"]),
        detection or "",
    )
    return "\n\n".join(filter(None, sections))


def _both_modes(summary: dict[str, Any]) -> str:
    if not (paper := summary.get("paper")):
        return ""
    rows: list[Sequence[object]] = [("", "best", "paper", "difference", "its 95% interval")]
    for name, title in (("acc@1", "Acc@1"), ("acc@5", "Acc@5"), ("mrr", "MRR")):
        lead = paper["difference"].get(name) or {}
        interval = lead and "{:+.3f} to {:+.3f}".format(*lead["interval"])
        rows.append((title, summary[name], paper[name], lead.get("mean"), interval or None))
    return table(rows)


def threshold_table(rows: Sequence[dict[str, float | None]]) -> str:
    cells = [(f"{row['min_confidence']:.2f}", row["answered"], row["precision"]) for row in rows]
    return table([("--min-confidence", "answered", "precision"), *cells]) if rows else ""


def _with_levels(coded: Concept | Candidate, source: str) -> list[str]:
    levels = coded.term_types.get(source, {})
    return [f"{code} ({levels[code]})" if code in levels else code for code in coded.codes[source]]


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
