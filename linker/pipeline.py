"""`Linker`: answers from whichever release is live."""

import logging
import os
import threading
from collections.abc import Callable, Iterable
from typing import Self, TypeVar

from linker import concepts, reading
from linker.confidence import Abstention
from linker.encoder import LazyEncoder
from linker.errors import InputError, StoreError, UnavailableError
from linker.release import Release
from linker.store import open_store
from linker.store.base import Store
from linker.store.manifest import Manifest, Pointer
from linker.types import Concept, Embedding, Mention, Mode, Result
from linker.umls import parse_cui

log = logging.getLogger(__name__)
T = TypeVar("T")

MAX_TOP_K = 100


class Linker:
    """Get one from `Linker.open`. Threads may share it; their calls take turns.

    Every call first reads which release is live, and is answered from that release alone.
    """

    def __init__(self, store: Store, mode: Mode, encoder: str | None) -> None:
        self._store = store
        self._mode = mode
        self._encoder_copy = encoder
        self._release: Release | None = None
        self._turn = threading.RLock()
        self._closed = False

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str] | None = None,
        *,
        mode: Mode = "best",
        api_key: str | None = None,
        encoder: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Open a folder or a Qdrant URL. `encoder` is this machine's copy of the index's model."""
        if mode not in ("best", "paper"):
            raise InputError(f"unknown mode {mode!r}; use best or paper")
        linker = cls(open_store(location, api_key), mode, os.fspath(encoder) if encoder else None)
        try:
            linker._follow()
        except BaseException:
            linker.close()
            raise
        return linker

    @property
    def release(self) -> str:
        """The name of the live release."""
        return self._with_release(lambda release: release.manifest.release)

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
    ) -> Result:
        mention = Mention(text, type, lang=lang, context=context)
        return self.link_many(
            [mention], top_k=top_k, min_confidence=min_confidence, max_entropy=max_entropy
        )[0]

    def link_many(
        self,
        mentions: Iterable[Mention | str],
        *,
        top_k: int = 5,
        min_confidence: float | None = None,
        max_entropy: float | None = None,
        entropy_percentile: float | None = None,
    ) -> list[Result]:
        """One result a mention, in order, each with up to `top_k` distinct concepts."""
        if isinstance(mentions, str):
            raise InputError("link_many takes a list of mentions; use link for one")
        if not 1 <= top_k <= MAX_TOP_K:
            raise InputError(f"top_k is {top_k}; give a number from 1 to {MAX_TOP_K}")
        abstention = Abstention(min_confidence, max_entropy, entropy_percentile)
        batch = [Mention(m) if isinstance(m, str) else m for m in mentions]
        for mention in batch:
            reading.check(mention)

        def link(release: Release) -> list[Result]:
            abstention.check(release.manifest, self._mode)
            return abstention.apply(release.link(batch, self._mode, top_k))

        return self._with_release(link)

    def concept(self, cui: str) -> Concept | None:
        """A concept's names and codes, or what became of it; None if the release never knew it."""

        def look_up(release: Release) -> Concept | None:
            known_as = parse_cui(cui, ontology_ids=release.manifest.ontology_ids)
            return concepts.describe(self._store, release.manifest, known_as)

        return self._with_release(look_up)

    def embed(self, text: str) -> Embedding:
        """A text's exact key and vector, for querying the collections directly."""
        reading.check(Mention(text))

        def embed(release: Release) -> Embedding:
            norm, manifest = release.normaliser.norm(text), release.manifest
            collections = {group: c.name for group, c in manifest.groups.items()}
            vector = release.encoder.encode([norm])[0].tolist()
            return Embedding(text, norm, vector, manifest.release, collections)

        return self._with_release(embed)

    def close(self) -> None:
        with self._turn:
            self._closed, self._release = True, None
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _with_release(self, work: Callable[[Release], T]) -> T:
        with self._turn:
            if self._closed:
                raise InputError("this Linker is closed; open another")
            while True:
                pointer = Pointer.require(self._store)
                try:
                    return work(self._follow(pointer))
                except UnavailableError:
                    raise
                except StoreError:
                    # A release can be replaced and pruned in the middle of a long call.
                    if Pointer.require(self._store).id == pointer.id:
                        raise

    def _follow(self, pointer: Pointer | None = None) -> Release:
        pointer, old = pointer or Pointer.require(self._store), self._release
        if old and old.manifest.id == pointer.id:
            return old
        manifest = Manifest.read(self._store, pointer.live)
        if old and old.manifest.encoder == manifest.encoder:
            encoder = old.encoder
        else:
            encoder = LazyEncoder(manifest.encoder, self._encoder_copy)
        self._release = Release(self._store, manifest, encoder)
        if old:
            log.info("now answering from release %s", manifest.release)
            for collection in set(old.manifest.collections) - set(manifest.collections):
                self._store.release(collection.name)
        return self._release
