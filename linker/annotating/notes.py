"""One note's mentions: which spans are linked, which results are kept, and what is said of each."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from linker.annotating.context import asserted
from linker.annotating.detection.detector import longest_only
from linker.annotating.nesting import Nesting, nestings
from linker.linking.documents import Span, Text
from linker.text.assertion.cues import FLAGS
from linker.text.assertion.reading import Reading
from linker.types import Result

_LEAST_CONFIDENCE_OF_A_GUESS = 0.5


class AnnotatedNote:
    """`linked` holds the spans to link. The others only show what lies inside what."""

    def __init__(
        self,
        given: str,
        text: Text,
        reading: Reading,
        spans: Sequence[Span],
        groups: Container[str],
        longest: bool,
    ) -> None:
        self.text = text
        self._given, self._reading, self._spans, self._longest = given, reading, spans, longest
        self.linked = [span for span in spans if span.group in groups]
        if longest:
            kept = set(longest_only([span for span in self.linked if not span.guess]))
            self.linked = [span for span in self.linked if span.guess or span in kept]

    def mentions(self, results: Iterable[Result]) -> list[Result]:
        """From a result for each of the `linked` spans."""
        pairs = zip(self.linked, results, strict=True)
        kept = {span: r for span, r in pairs if span.guess != "finding" or _is_sure(r)}
        shown = set(longest_only(list(kept))) if self._longest else kept
        spans = [span for span in self._spans if not span.guess or span in kept]
        nested = nestings(self.text.content, spans)
        return [
            self._in_text(span, kept[span], nested.get(at), spans)
            for at, span in enumerate(spans)
            if span in shown
        ]

    def _in_text(
        self, span: Span, result: Result, nesting: Nesting | None, spans: Sequence[Span]
    ) -> Result:
        start, end = self.text.view.given(span.start, span.end) if self.text.view else span[:2]
        fields = asserted(self._reading, span.start, span.end, result)
        if nesting:
            outer = self._reading.of(*spans[nesting.outer][:3])
            if not outer.present and fields["present"] and span.group != "ANATOMY":
                fields |= {name: getattr(outer, name) for name in (*FLAGS, "present", "cues")}
            if nesting.blocking is not None:
                longer = self.text.content[slice(*spans[nesting.blocking][:2])]
                cues = "; ".join(
                    filter(None, [fields["cues"], f"nested: {' '.join(longer.split())}"])
                )
                status = fields["drug_status"] if fields["drug_status"] == "allergy" else None
                fields |= {"present": False, "cues": cues, "drug_status": status, "dosing": None}
        if span.guess == "drug" and not _is_sure(result):
            fields["abstained"] = True
        fields |= {"text": self._given[start:end], "spans": f"{start}-{end}"}
        return replace(result, nested=bool(nesting), **fields)


def _is_sure(result: Result) -> bool:
    """A guess counts only if its concept's names account for its words."""
    is_likely = (result.confidence or 0) >= _LEAST_CONFIDENCE_OF_A_GUESS
    return is_likely and not (result.abstained or result.review_reason)
