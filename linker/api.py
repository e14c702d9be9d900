"""`Linker`: the Python interface. It gathers its arguments, and an `OpenIndex` does the work."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self, TypeVar

from linker.annotating.flow import AnnotateOptions
from linker.errors import InputError
from linker.linking.options import LinkOptions
from linker.opening.index import OpenIndex
from linker.opening.options import File, OpenOptions
from linker.terminology.concepts import concepts_by_code
from linker.terminology.hierarchy import Subsumption, descendants, path_above, subsumption
from linker.terminology.search import Search
from linker.types import Concept, Embedding, Mention, Mode, Page, Result

Frame = TypeVar("Frame")


class Linker:
    """Get one from `Linker.open`. Threads may share it, and their calls run side by side.

    Every call first reads which release is live, and is answered from that release alone.
    A `release` given to `open`, or to a call, names a kept release to answer from instead. Unless
    that is the live one, the user's `corrections` are then left out, if they are not asked for.

    A forked child opens the index for itself, and so does a copy that was pickled.
    """

    def __init__(self, index: OpenIndex) -> None:
        self._index = index

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str] | None = None,
        *,
        mode: Mode = "best",
        api_key: str | None = None,
        encoder: str | os.PathLike[str] | None = None,
        release: str | None = None,
        corrections: bool | None = None,
        cues: File = None,
        rewrites: File = None,
        llm: str | None = None,
        llm_model: str | None = None,
        llm_sentence: bool = False,
        llm_timeout: float | None = None,
    ) -> Self:
        """Open a folder or a Qdrant URL. `encoder` is this machine's copy of the index's model.

        `cues` and the arguments after it are as the commands' options of the same names.
        """
        options = OpenOptions.of(
            index=location,
            mode=mode,
            encoder=encoder,
            release=release,
            corrections=corrections,
            cues=cues,
            rewrites=rewrites,
            llm=llm,
            llm_model=llm_model,
            llm_sentence=llm_sentence,
            llm_timeout=llm_timeout,
        )
        return cls(OpenIndex.open(options, api_key))

    @property
    def release(self) -> str:
        """The name of the release that answers."""
        return self._index.release_name()

    def link(
        self,
        text: str,
        type: str | None = None,
        *,
        lang: str | None = None,
        context: str | None = None,
        top_k: int = 5,
        min_confidence: float | None = None,
        max_entropy: float | None = None,
        source: Iterable[str] | None = None,
        tui: Iterable[str] | None = None,
        release: str | None = None,
        corrections: bool | None = None,
        quick: bool = False,
        under: Iterable[str] | None = None,
    ) -> Result:
        """The concepts of one mention. `Mention` and `link_many` explain the arguments."""
        mention = Mention(text, type, lang=lang, context=context)
        return self.link_many(
            [mention],
            top_k=top_k,
            min_confidence=min_confidence,
            max_entropy=max_entropy,
            source=source,
            tui=tui,
            release=release,
            corrections=corrections,
            quick=quick,
            under=under,
        )[0]

    def link_many(
        self,
        mentions: Iterable[Mention | str],
        *,
        top_k: int = 5,
        min_confidence: float | None = None,
        max_entropy: float | None = None,
        entropy_percentile: float | None = None,
        source: Iterable[str] | None = None,
        tui: Iterable[str] | None = None,
        release: str | None = None,
        corrections: bool | None = None,
        quick: bool = False,
        under: Iterable[str] | None = None,
    ) -> list[Result]:
        """One result a mention, in order, each with up to `top_k` distinct concepts.

        `source` keeps the concepts that have a current code in that vocabulary, `tui` those of
        that semantic type, and `under` that concept's descendants. Each takes one value or several.

        `quick` needs `top_k=1`. A mention that is the name of just one concept is then not searched
        for, and its `entropy` is None.
        """
        if isinstance(mentions, str) or not isinstance(mentions, Iterable):
            raise InputError("link_many takes a list of mentions; use link for one")
        options = LinkOptions(
            top_k=top_k,
            min_confidence=min_confidence,
            max_entropy=max_entropy,
            entropy_percentile=entropy_percentile,
            source=source,
            tui=tui,
            under=under,
            release=release,
            corrections=corrections,
            quick=quick,
        )
        batch = (Mention(item) if isinstance(item, str) else item for item in mentions)
        return self._index.link(batch, options)

    def annotate(
        self,
        text: str,
        *,
        types: Iterable[str] | None = None,
        longest: bool = False,
        **options: Any,
    ) -> list[Result]:
        """The mentions in a text, in order, each linked and with its `spans`.

        With `longest`, none overlap. The other `options` are those of `annotate_many`.
        """
        return self.annotate_many([text], types=types, longest=longest, **options)[0]

    def annotate_many(
        self,
        texts: Iterable[str],
        *,
        types: Iterable[str] | None = None,
        longest: bool = False,
        top_k: int = 5,
        min_confidence: float | None = None,
        max_entropy: float | None = None,
        source: Iterable[str] | None = None,
        tui: Iterable[str] | None = None,
        release: str | None = None,
        corrections: bool | None = None,
        under: Iterable[str] | None = None,
    ) -> list[list[Result]]:
        """The same for several texts at once. Without `min_confidence`, it abstains below 0.3."""
        options = AnnotateOptions(
            types=types,
            longest=longest,
            top_k=top_k,
            min_confidence=min_confidence,
            max_entropy=max_entropy,
            source=source,
            tui=tui,
            under=under,
            release=release,
            corrections=corrections,
        )
        return self._index.annotate(texts, options)

    def annotate_frame(
        self,
        frame: Frame,
        column: str,
        *,
        keep: Iterable[str] = (),
        id_column: str | None = None,
        **options: Any,
    ) -> Frame:
        """A table with a row for each mention in a column of a pandas or an Arrow table.

        The columns in `keep` are copied to each mention. The ids come from `id_column`, or else
        from `document_id`, `id` or `note_id`. The other `options` are those of `annotate_many`.
        """
        from linker.annotating.formats.mention_table import (
            MentionTable,  # It imports Arrow, which takes time.
        )

        chosen = self._index.on_one_release(replace(AnnotateOptions(**options), top_k=1))
        table = MentionTable.of(column, keep, id_column)
        mentions: Frame = table.of_frame(frame, lambda texts: self._index.annotate(texts, chosen))
        return mentions

    def link_frame(
        self,
        frame: Frame,
        column: str,
        *,
        type: str | None = None,
        codes: Iterable[str] | None = None,
        min_confidence: float | None = None,
        **options: Any,
    ) -> Frame:
        """A pandas or Arrow table with the columns of a coded sheet added. It is not changed.

        `codes`, `levels`, `levels_lang`, `split` and `audit` are as the options of `linker link`.
        The other `options` are those of `link_many`.
        """
        from linker.coding.answers import Coder, report_and_options
        from linker.coding.frames import code_frame

        given = options | {"codes": codes, "min_confidence": min_confidence}
        coder = Coder(self._index, *report_and_options(given))
        coded: Frame = code_frame(coder, frame, column, type)
        return coded

    def concept(self, cui: str, *, release: str | None = None) -> Concept | None:
        """A concept's names and codes, or what became of it; None if the release never knew it."""
        if not isinstance(cui, str):
            raise InputError(f"a CUI is a string, not {type(cui).__name__}")
        return self._index.concept(cui, release)

    def concepts_by_code(self, code: str, *, release: str | None = None) -> list[Concept]:
        """The concepts with a code such as `MSH:D006261`; first those for which it is current."""
        if not isinstance(code, str):
            raise InputError(f"a code is a string, not {type(code).__name__}")
        return self._index.read(lambda chosen: concepts_by_code(chosen, code), release)

    def descendants(self, id: str, *, release: str | None = None) -> set[str]:
        """A concept and all that are a kind of it, along every path. `id` may be a code too."""
        if not isinstance(id, str):
            raise InputError(f"an id is a string, not {type(id).__name__}")
        return self._index.read(lambda chosen: descendants(chosen, id), release)

    def search(
        self,
        text: str,
        *,
        offset: int = 0,
        limit: int = 20,
        by_concept: bool = True,
        source: Iterable[str] | None = None,
        under: Iterable[str] | None = None,
        release: str | None = None,
    ) -> Page:
        """A page of the names with these words or starts of words, or of the concepts with a code.

        If no name has them, it holds the concepts that linking finds for the text.
        """
        options = LinkOptions(source=source, under=under, release=release)
        return self._index.search(Search(text, offset, limit, by_concept), options)

    def above(self, id: str, *, release: str | None = None) -> list[str]:
        """The names above a concept, nearest first, on its primary or its first path."""
        return self._index.read(lambda chosen: path_above(chosen, id), release)

    def subsumes(self, id: str, other: str, *, release: str | None = None) -> Subsumption:
        """Whether one concept is `equivalent` to another, `subsumes` it, or is `subsumed-by` it."""
        return self._index.read(lambda chosen: subsumption(chosen, id, other), release)

    def embed(self, text: str, *, release: str | None = None) -> Embedding:
        """A text's exact key and vector, for querying the collections directly."""
        return self._index.embed([text], release)[0]

    def check(self) -> str:
        """The name of the release, once its collections have been found whole."""
        return self._index.check()

    def close(self) -> None:
        """Waits for the calls that have begun, and then frees the index and the model."""
        self._index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
