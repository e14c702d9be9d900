"""Artifacts: immutable files that a release has beside its collections, in either store.

A record holds the checksum of each page, and the manifest holds the digest of those checksums.
"""

import base64
import hashlib
import os
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from linker.errors import REPAIR, DamagedError, StoreError
from linker.index.cache import cache_entry, cache_failure
from linker.index.pages import Checksums, PagedFile
from linker.store.protocol import PAGE_BYTES, Reader, Writer

KIND = "artifact"


@dataclass(frozen=True)
class Artifact:
    """`made_from` is a digest of all that decides the content, so an update can reuse it."""

    name: str
    size: int
    digest: str
    made_from: str

    @classmethod
    def announce(
        cls, store: Writer, name: str, size: int, checksums: Checksums, made_from: str
    ) -> Self:
        """The record is written before the pages, so that what a crash leaves can be found."""
        store.write(f"{KIND}/{name}", {"checksums": base64.b64encode(checksums.data).decode()})
        return cls(name, size, digest_of(checksums), made_from)

    def open(self, store: Reader) -> PagedFile:
        """A folder's file is mapped where it is. A server's pages are fetched when needed."""
        store.check_artifact(self.name, self.size)
        checksums = self._checksums(store)
        if path := store.artifact_path(self.name):
            try:
                with path.open("rb") as file:
                    return PagedFile(file, checksums, lambda pages: self._refuse(store, pages[0]))
            except OSError as error:
                raise StoreError(
                    f"cannot read {path}: {error.strerror}; check its permissions"
                ) from error
        return self._cached(store, checksums)

    def _cached(self, store: Reader, checksums: Checksums) -> PagedFile:
        """A sparse file in the cache, which holds the pages that have been fetched so far."""
        folder = cache_entry(self.digest)
        try:
            flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
            copy = os.fdopen(os.open(folder / "pages", flags, 0o600), "r+b", buffering=0)
            if os.fstat(copy.fileno()).st_size != self.size:
                copy.truncate(self.size)
        except OSError as error:
            raise cache_failure(folder, error) from error
        lock = threading.Lock()

        def fetch(pages: Sequence[int]) -> None:
            for page, content in self._pages(store, pages, checksums):
                try:
                    with lock:
                        copy.seek(page * PAGE_BYTES)
                        copy.write(content)
                except OSError as error:
                    raise cache_failure(folder, error) from error

        return PagedFile(copy, checksums, fetch)

    def verify(self, store: Reader) -> None:
        """Raise `DamagedError` unless the store itself has every page as it was written."""
        for _ in self.content(store):
            pass

    def content(self, store: Reader) -> Iterator[bytes]:
        """Every page, checked, from the store itself."""
        store.check_artifact(self.name, self.size)
        checksums = self._checksums(store)
        return (page for _, page in self._pages(store, range(len(checksums)), checksums))

    def _pages(
        self, store: Reader, pages: Sequence[int], checksums: Checksums
    ) -> Iterator[tuple[int, bytes]]:
        for page, content in zip(pages, store.read_artifact(self.name, pages), strict=True):
            if zlib.crc32(content) != checksums[page]:
                self._refuse(store, page)
            yield page, content

    def _checksums(self, store: Reader) -> Checksums:
        record = store.read(f"{KIND}/{self.name}") or {}
        with suppress(KeyError, ValueError, TypeError):
            checksums = np.frombuffer(base64.b64decode(record["checksums"]), "<u4")
            if digest_of(checksums) == self.digest:
                return checksums
        raise self._damaged(store, "its checksums are missing or have changed")

    def _refuse(self, store: Reader, page: int) -> None:
        raise self._damaged(store, f"page {page} has changed")

    def _damaged(self, store: Reader, fault: str) -> DamagedError:
        return DamagedError(f"{self.name} at {store.location} is damaged ({fault}); {REPAIR}")


def digest_of(checksums: Checksums) -> str:
    return hashlib.blake2b(checksums.data, digest_size=16).hexdigest()
