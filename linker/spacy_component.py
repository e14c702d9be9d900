"""A spaCy component: `nlp.add_pipe("biomedical_linker", config={"index": ...})`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from typing import Any

from spacy.language import Language
from spacy.tokens import Span
from spacy.util import filter_spans

from linker.annotating.flow import DEFAULT_MIN_CONFIDENCE
from linker.api import Linker
from linker.errors import InputError
from linker.tables.reading.standoff import USUAL_LABELS
from linker.terminology.umls import parse_group
from linker.text.assertion.reading import Assertion
from linker.text.spans import parse_spans
from linker.types import Mention, Result

_SHARED_PLACE = "#mention"
_COPIED = ("confidence", "nested", *Assertion._fields)


class Component:
    """With `find` unset, it links a document's entities if an earlier step has looked for any."""

    def __init__(
        self,
        index: str | None,
        find: bool | None,
        labels: Mapping[str, str],
        options: Mapping[str, Any],
        cues: str | None = None,
    ) -> None:
        self._cues = cues
        self._index, self._find, self._options = index, find, options
        self._labels = USUAL_LABELS | {label.lower(): group for label, group in labels.items()}
        defaults: dict[str, Any] = {"kb_ents": [], **dict.fromkeys(_COPIED)}
        for name, default in defaults.items():
            if not Span.has_extension(name) or Span.get_extension(name)[1:3] == (None, None):
                getter, setter = partial(_get, name, default), partial(_set, name)
                Span.set_extension(name, getter=getter, setter=setter, force=True)

    def __call__(self, doc: Any) -> Any:
        find = not doc.has_annotation("ENT_IOB") if self._find is None else self._find
        if find:
            results = self._linker.annotate(doc.text, **self._options)
            spans = [self._span(doc, result, result.type or "") for result in results]
            _annotate(spans, results)
            doc.spans["mentions"] = spans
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
            results = self._linker.link_many(mentions, **self._options)
            spans = [self._span(doc, r, e.label_) for e, r in zip(entities, results, strict=True)]
            _annotate(spans, results)
            doc.set_ents(spans, default="unmodified")
        return doc

    def __getstate__(self) -> dict[str, Any]:
        """A pickled pipeline keeps `index` as it was configured, and opens it on first use."""
        return {name: value for name, value in vars(self).items() if name != "_linker"}

    @cached_property
    def _linker(self) -> Linker:
        return Linker.open(self._index, cues=self._cues)

    def _group(self, label: str) -> str | None:
        with suppress(InputError):
            return parse_group(self._labels.get(label.lower(), label))
        return None

    @staticmethod
    def _span(doc: Any, result: Result, label: str) -> Any:
        [(start, end)] = parse_spans(result.spans or "")
        cui = result.candidates[0].cui if result.candidates and not result.abstained else ""
        return doc.char_span(start, end, label, cui, alignment_mode="expand")


def _annotate(spans: Sequence[Any], results: Sequence[Result]) -> None:
    """spaCy keeps a span's extensions under its offsets, which two mentions in one token share.

    So each mention after the first in a place gets an id, and its extensions are kept under that.
    """
    seen: Counter[tuple[int, int]] = Counter()
    for span, result in zip(spans, results, strict=True):
        if earlier := seen[span.start, span.end]:
            span.id_ = f"{_SHARED_PLACE}{earlier}"
        seen[span.start, span.end] += 1
        candidates = () if result.abstained else result.candidates
        span._.kb_ents = [(candidate.cui, candidate.similarity) for candidate in candidates]
        for name in _COPIED:
            span._.set(name, getattr(result, name))


def _key(name: str, span: Any) -> tuple[str, str, int, int]:
    """The form of spaCy's own keys, which it moves when documents are joined or cut."""
    suffix = span.id_ if span.id_.startswith(_SHARED_PLACE) else ""
    return "._.", name + suffix, span.start_char, span.end_char


def _get(name: str, default: Any, span: Any) -> Any:
    return span.doc.user_data.setdefault(_key(name, span), copy(default))


def _set(name: str, span: Any, value: Any) -> None:
    span.doc.user_data[_key(name, span)] = value


def make_component(
    nlp: Any,
    name: str,
    index: str | None,
    find: bool | None,
    labels: dict[str, str],
    options: dict[str, Any],
    cues: str | None,
) -> Component:
    return Component(
        index, find, labels, {"min_confidence": DEFAULT_MIN_CONFIDENCE, **options}, cues
    )


Language.factory(
    "biomedical_linker",
    default_config={"index": None, "find": None, "labels": {}, "options": {}, "cues": None},
    assigns=["doc.ents", "token.ent_kb_id"],
    func=make_component,
)
