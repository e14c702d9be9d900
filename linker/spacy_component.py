"""A spaCy component: `nlp.add_pipe("biomedical_linker", config={"index": ...})`."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from spacy.language import Language
from spacy.tokens import Span
from spacy.util import filter_spans

from linker.api import ANNOTATING_MIN_CONFIDENCE, Linker
from linker.document import parse_spans
from linker.errors import InputError
from linker.formats import USUAL_LABELS
from linker.terminology import parse_group
from linker.types import Mention, Result


class Component:
    """With `find` unset, it links a document's entities if an earlier step has looked for any."""

    def __init__(
        self,
        index: str | None,
        find: bool | None,
        labels: Mapping[str, str],
        options: Mapping[str, Any],
    ) -> None:
        self._index, self._find, self._options = index, find, options
        self._labels = USUAL_LABELS | {label.lower(): group for label, group in labels.items()}
        for name, default in (("kb_ents", []), ("negated", None), ("confidence", None)):
            if not Span.has_extension(name):
                Span.set_extension(name, default=default)

    def __call__(self, doc: Any) -> Any:
        find = not doc.has_annotation("ENT_IOB") if self._find is None else self._find
        if find:
            results = self._linker.annotate(doc.text, **self._options)
            doc.spans["mentions"] = spans = [self._span(doc, r, r.type or "") for r in results]
            doc.ents = filter_spans(spans)
        else:
            entities, text = [entity for entity in doc.ents if entity.text.strip()], doc.text
            mentions = [
                Mention(
                    e.text,
                    self._group(e.label_),
                    context=text,
                    spans=f"{e.start_char}-{e.end_char}",
                )
                for e in entities
            ]
            linked = zip(entities, self._linker.link_many(mentions, **self._options), strict=True)
            doc.set_ents([self._span(doc, r, e.label_) for e, r in linked], default="unmodified")
        return doc

    def __getstate__(self) -> dict[str, Any]:
        """A pickled pipeline keeps `index` as it was configured, and opens it on first use."""
        return {name: value for name, value in vars(self).items() if name != "_linker"}

    @cached_property
    def _linker(self) -> Linker:
        return Linker.open(self._index)

    def _group(self, label: str) -> str | None:
        with suppress(InputError):
            return parse_group(self._labels.get(label.lower(), label))
        return None

    @staticmethod
    def _span(doc: Any, result: Result, label: str) -> Any:
        candidates = () if result.abstained else result.candidates
        [(start, end)], cui = (
            parse_spans(result.spans or ""),
            candidates[0].cui if candidates else "",
        )
        span = doc.char_span(start, end, label, cui, alignment_mode="expand")
        span._.kb_ents = [(candidate.cui, candidate.similarity) for candidate in candidates]
        span._.negated, span._.confidence = result.negated, result.confidence
        return span


def make_component(
    nlp: Any,
    name: str,
    index: str | None,
    find: bool | None,
    labels: dict[str, str],
    options: dict[str, Any],
) -> Component:
    return Component(index, find, labels, {"min_confidence": ANNOTATING_MIN_CONFIDENCE, **options})


Language.factory(
    "biomedical_linker",
    default_config={"index": None, "find": None, "labels": {}, "options": {}},
    assigns=["doc.ents", "token.ent_kb_id"],
    func=make_component,
)
