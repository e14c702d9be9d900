"""`Linker`: opens an index and follows its live release."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from linker.assertion.cues import Cues
from linker.assistance import NO_ASSISTANCE, Assistance, File
from linker.corrections.matching import Corrections, FollowedCorrections
from linker.document import checked, checked_texts
from linker.encoder.presets import PRESETS
from linker.errors import InputError
from linker.index.release import Release
from linker.options import LinkOptions
from linker.pipeline import Pipeline
from linker.ranking.abstention import Abstention
from linker.releases import CLOSED, OpenReleases
from linker.rewriting.rewriter import Rewriter
from linker.store import open_reader
from linker.store.protocol import Address, Reader
from linker.terminology.concepts import concept_of, concepts_by_code
from linker.terminology.hierarchy import descendants, filter_of
from linker.terminology.umls import parse_cui, parse_group
from linker.types import Concept, Embedding, Mention, Mode, Result

T = TypeVar("T")
L = TypeVar("L", bound="Linker")

ANNOTATING_MIN_CONFIDENCE = 0.3


class _Opened(NamedTuple):
    """What a `Linker` has open in one process."""

    store: Reader
    releases: OpenReleases
    corrections: FollowedCorrections
    help: tuple[Cues | None, Rewriter | None]


class Linker:
    """Get one from `Linker.open`. Threads may share it, and their calls run side by side.

    Every call first reads which release is live, and is answered from that release alone.
    A `release` given to `open`, or to a call, names a kept release to answer from instead. The
    user's `corrections` are then left out, unless they are asked for.

    A forked child opens the index for itself, and so does a copy that was pickled.
    """

    def __init__(
        self,
        store: Reader,
        mode: Mode,
        encoder: str | None,
        release: str | None = None,
        corrections: bool | None = None,
        assistance: Assistance = NO_ASSISTANCE,
        fixed_corrections: tuple[str, ...] | None = None,
    ) -> None:
        if mode not in ("best", "paper"):
            raise InputError(f"unknown mode {mode!r}; use best or paper")
        is_folder = encoder and encoder not in PRESETS and Path(encoder).is_dir()
        self._encoder = str(Path(encoder).absolute()) if encoder and is_folder else encoder
        self._address = store.address
        self._release = release
        self._with_corrections = corrections
        self._mode = mode
        self._assistance = assistance
        self._fixed_corrections = fixed_corrections
        self._closed = False
        self._by_process = {os.getpid(): self._opened_on(store)}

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
        copy = os.fspath(encoder) if encoder else None
        assistance = Assistance.of(cues, rewrites, llm, llm_model, llm_sentence, llm_timeout)
        return opened(
            cls(open_reader(location, api_key), mode, copy, release, corrections, assistance)
        )

    @property
    def release(self) -> str:
        """The name of the release that answers."""
        return self._run(lambda pipeline: pipeline.release.name)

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
        abstention = Abstention(min_confidence, max_entropy, entropy_percentile)
        batch = checked(Mention(m) if isinstance(m, str) else m for m in mentions)

        def link(pipeline: Pipeline) -> list[Result]:
            only = filter_of(pipeline.release, source, tui, under)
            decided = self._corrections_for(release, corrections)
            options = LinkOptions(top_k, abstention, only, decided, bool(quick), *self._opened.help)
            return pipeline.link(batch, options)

        return self._run(link, release)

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
        batch = checked_texts(texts)
        groups = [parse_group(str(t)) for t in ([types] if isinstance(types, str) else types or ())]
        if min_confidence is None and self._mode == "best":
            min_confidence = ANNOTATING_MIN_CONFIDENCE
        abstention = Abstention(min_confidence, max_entropy)

        def annotate(pipeline: Pipeline) -> list[list[Result]]:
            only = filter_of(pipeline.release, source, tui, under)
            decided = self._corrections_for(release, corrections)
            options = LinkOptions(top_k, abstention, only, decided, False, *self._opened.help)
            return pipeline.annotate(batch, groups, longest, options)

        return self._run(annotate, release)

    def annotate_frame(
        self,
        frame: T,
        column: str,
        *,
        keep: Iterable[str] = (),
        id_column: str | None = None,
        **options: Any,
    ) -> T:
        """A table with a row for each mention in a column of a pandas or an Arrow table.

        The columns in `keep` are copied to each mention. The ids come from `id_column`, or else
        from `document_id`, `id` or `note_id`. The other `options` are those of `annotate_many`.
        """
        from linker.mention_table import MentionTable, annotate_frame

        # One release answers for the whole table.
        named = options.get("release")
        if options.get("corrections") is None:
            options["corrections"] = applies_corrections(self, named)
        options |= {"release": named or self.release, "top_k": 1}
        table = MentionTable(column, (keep,) if isinstance(keep, str) else tuple(keep), id_column)
        found: T = annotate_frame(table, partial(self.annotate_many, **options), frame)
        return found

    def link_frame(
        self,
        frame: T,
        column: str,
        *,
        type: str | None = None,
        codes: Iterable[str] | None = None,
        min_confidence: float | None = None,
        **options: Any,
    ) -> T:
        """A pandas or Arrow table with the columns of a coded sheet added. It is not changed.

        `codes`, `levels`, `levels_lang`, `split` and `audit` are as the options of `linker link`.
        The other `options` are those of `link_many`.
        """
        from linker.coding.answers import Coder, Report
        from linker.coding.frames import code_frame

        shown = options.keys() & {"levels", "levels_lang", "split", "audit"}
        report = Report(codes, min_confidence=min_confidence, **{k: options.pop(k) for k in shown})
        reading = partial(on_release, self, options.get("release"))
        coder = Coder(partial(self.link_many, **options), reading, report, cues_of(self))
        coded: T = code_frame(coder, frame, column, type)
        return coded

    def concept(self, cui: str, *, release: str | None = None) -> Concept | None:
        """A concept's names and codes, or what became of it; None if the release never knew it."""
        if not isinstance(cui, str):
            raise InputError(f"a CUI is a string, not {type(cui).__name__}")

        def look_up(pipeline: Pipeline) -> Concept | None:
            own_ids = pipeline.release.manifest.ontology_ids
            return concept_of(pipeline.release, parse_cui(cui, ontology_ids=own_ids))

        return self._run(look_up, release)

    def concepts_by_code(self, code: str, *, release: str | None = None) -> list[Concept]:
        """The concepts with a code such as `MSH:D006261`; first those for which it is current."""
        if not isinstance(code, str):
            raise InputError(f"a code is a string, not {type(code).__name__}")
        return self._run(lambda pipeline: concepts_by_code(pipeline.release, code), release)

    def descendants(self, id: str, *, release: str | None = None) -> set[str]:
        """A concept and all that are a kind of it, along every path. `id` may be a code too."""
        if not isinstance(id, str):
            raise InputError(f"an id is a string, not {type(id).__name__}")
        return self._run(lambda pipeline: descendants(pipeline.release, id), release)

    def embed(self, text: str, *, release: str | None = None) -> Embedding:
        """A text's exact key and vector, for querying the collections directly."""
        checked([Mention(text)])

        def embed(pipeline: Pipeline) -> Embedding:
            own = pipeline.release
            norm = own.normaliser.norm(text)
            collections = {group: c.name for group, c in own.manifest.groups.items()}
            return Embedding(text, norm, own.encode([norm])[0].tolist(), own.name, collections)

        return self._run(embed, release)

    def check(self) -> str:
        """The name of the release, once its collections have been found whole."""

        def check(pipeline: Pipeline) -> str:
            pipeline.release.check()
            return pipeline.release.name

        return self._run(check)

    def close(self) -> None:
        self._closed = True
        if opened := self._by_process.get(os.getpid()):
            opened.releases.close()
            opened.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        arguments = self._mode, self._encoder, self._release, self._with_corrections
        return _unpickled, (
            type(self),
            self._address,
            *arguments,
            self._assistance,
            self._fixed_corrections,
        )

    @property
    def _opened(self) -> _Opened:
        """A forked child lacks the threads of the inherited engine and model, so it opens anew."""
        if (process := os.getpid()) not in self._by_process:
            if self._closed:
                raise InputError(CLOSED)
            self._by_process.setdefault(process, self._opened_on(_reader_at(self._address)))
        return self._by_process[process]

    def _opened_on(self, store: Reader) -> _Opened:
        releases = OpenReleases(store, self._mode, self._encoder)
        help_ = self._assistance.read_cues(), self._assistance.rewriter(self._mode)
        return _Opened(store, releases, FollowedCorrections(store, self._fixed_corrections), help_)

    def _corrections_for(self, release: str | None, asked: bool | None) -> Corrections | None:
        wanted = applies_corrections(self, release) if asked is None else asked
        return self._opened.corrections.current() if wanted and self._mode == "best" else None

    def _run(self, work: Callable[[Pipeline], T], release: str | None = None) -> T:
        return self._opened.releases.run(self._release if release is None else release, work)


def opened(linker: L) -> L:
    """The linker, once its release has been found."""
    try:
        linker._run(lambda _: None)
    except BaseException:
        linker.close()
        raise
    return linker


def correction_records(linker: Linker) -> tuple[str, ...]:
    return tuple(linker._opened.corrections.current().records)


def cues_of(linker: Linker) -> Cues | None:
    return linker._opened.help[0]


def warm_up(linker: Linker, texts: Iterable[str]) -> None:
    """Link texts that are no user's, so no language model is asked about them."""
    linker._run(lambda pipeline: pipeline.link([*map(Mention, texts)], LinkOptions()))


def applies_corrections(linker: Linker, release: str | None) -> bool:
    """In a call that does not say."""
    is_live = release is None and linker._release is None
    return is_live if linker._with_corrections is None else linker._with_corrections


def on_release(
    linker: Linker, default: str | None, work: Callable[[Release], T], name: str | None = None
) -> T:
    """Do some work on the release of that name, else on the default one, else on the live one."""
    return linker._run(lambda pipeline: work(pipeline.release), name or default)


def _reader_at(address: Address) -> Reader:
    return open_reader(address.location, address.api_key, address.patience)


def _unpickled(cls: type[Linker], address: Address, *arguments: Any) -> Linker:
    return cls(_reader_at(address), *arguments)
