"""The releases that one process has open: the live one, and a few that calls have named."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from linker.annotating.flow import AnnotatingPipeline
from linker.corrections.matching import FollowedCorrections
from linker.encoder.lazy import LazyEncoder
from linker.encoder.lending import BorrowedEncoder
from linker.errors import InputError, StoreError, UnavailableError
from linker.index.manifest import Manifest, Pointer
from linker.index.release import Release
from linker.linking.flow import Pipeline
from linker.opening.options import OpenOptions
from linker.store.protocol import Reader
from linker.text.assertion.cues import Cues

log = logging.getLogger(__name__)
T = TypeVar("T")

CLOSED = "this Linker is closed; open another"
_MOST_NAMED = 2


@dataclass(frozen=True, eq=False)
class OpenRelease:
    """A release with its two pipelines, whose caches go when it does."""

    release: Release
    linking: Pipeline
    annotating: AnnotatingPipeline


class OpenReleases:
    """Threads work side by side. A release is unloaded when the last call on it has ended."""

    def __init__(self, store: Reader, options: OpenOptions, cues: Cues | None) -> None:
        pinned_records = options.pin.correction_records if options.pin else None
        self.corrections = FollowedCorrections(store, pinned_records)
        self.store = store
        self._options = options
        self._cues = cues
        self._rewriter = options.rewriter()
        self._encoders: list[LazyEncoder] = []
        self._pointer: Pointer | None = None
        self._open: dict[str, OpenRelease] = {}
        self._users: Counter[OpenRelease] = Counter()
        self._calls = 0
        self._closed = False
        self._changing = threading.Condition()

    def run(self, release: str | None, work: Callable[[OpenRelease], T]) -> T:
        """Do the work on a kept release, or else on the one that is live now."""
        with self._call():
            while True:
                pointer = Pointer.require(self.store)
                try:
                    with self._using(pointer, release) as opened:
                        return work(opened)
                except UnavailableError:
                    raise
                except StoreError:
                    # A release can be replaced and pruned in the middle of a long call.
                    if Pointer.require(self.store) == pointer:
                        raise

    def close(self) -> None:
        """Waits for the calls that have begun."""
        with self._changing:
            self._closed = True
            self._changing.wait_for(lambda: not self._calls)
            self._open, self._encoders = {}, []
        self.store.close()

    @contextmanager
    def _call(self) -> Iterator[None]:
        with self._changing:
            if self._closed:
                raise InputError(CLOSED)
            self._calls += 1
        try:
            yield
        finally:
            with self._changing:
                self._calls -= 1
                self._changing.notify_all()

    @contextmanager
    def _using(self, pointer: Pointer, release: str | None) -> Iterator[OpenRelease]:
        with self._changing:
            # Another thread may have seen a later pointer since this one was read.
            if self._pointer not in (None, pointer):
                pointer = Pointer.require(self.store)
            opened = self._chosen(pointer, pointer.choose(release))
            self._users[opened] += 1
        try:
            yield opened
        finally:
            with self._changing:
                self._users -= Counter([opened])
                if opened not in self._open.values():
                    self._unload(opened)

    def _chosen(self, pointer: Pointer, name: str) -> OpenRelease:
        before = self._open
        # A pruned release's name can be used again, so names are looked up anew for a new pointer.
        kept = dict(before) if pointer == self._pointer else {}
        kept[name] = opened = kept.pop(name, None) or self._find_or_open(name)
        for other in [n for n in kept if n != pointer.live][:-_MOST_NAMED]:
            del kept[other]
        if self._pointer and self._pointer.id != pointer.id:
            log.info("release %s is now live", pointer.live)
        self._open, self._pointer = kept, pointer
        for old in before.values():
            if old not in kept.values():
                self._unload(old)
        return opened

    def _find_or_open(self, name: str) -> OpenRelease:
        manifest = Manifest.read(self.store, name)
        for opened in self._open.values():
            if opened.release.manifest.id == manifest.id:
                return opened
        alike = (encoder for encoder in self._encoders if encoder.spec == manifest.encoder)
        encoder = next(alike, None) or LazyEncoder(manifest.encoder, self._options.encoder)
        self._encoders += [] if encoder in self._encoders else [encoder]
        lender = self._options.encoder_lender
        release = Release(self.store, manifest, BorrowedEncoder(lender) if lender else encoder)
        linking = Pipeline(release, self._options.mode, rewriter=self._rewriter, cues=self._cues)
        return OpenRelease(release, linking, AnnotatingPipeline(linking, self._cues))

    def _unload(self, old: OpenRelease) -> None:
        manifests = [opened.release.manifest for opened in (*self._open.values(), *self._users)]
        in_use = {name for manifest in manifests for name in manifest.collection_names}
        for name in old.release.manifest.collection_names - in_use:
            self.store.unload(name)
        self._encoders = [e for e in self._encoders if any(m.encoder == e.spec for m in manifests)]
