"""One fixed release with its corrections, which any process can open."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from linker.api import Linker, correction_records, on_release, opened
from linker.assistance import Assistance, File
from linker.errors import InputError
from linker.store import open_reader
from linker.types import Mode

_open: dict["Source", Linker] = {}
_opening = threading.Lock()


@dataclass(frozen=True)
class Source:
    """It holds no key, and each process takes those from its environment.

    `corrections` names the records of the log that apply, so later ones change nothing.
    """

    index: str
    mode: Mode
    encoder: str | None
    release: str
    release_id: str
    corrections: tuple[str, ...]
    assistance: Assistance

    @classmethod
    def of(
        cls,
        index: File,
        mode: Mode,
        encoder: str | None,
        release: str | None,
        corrections: bool | None,
        assistance: Assistance,
    ) -> Self:
        """Fixes the live release, unless one is named. Then corrections must be asked for."""
        store = open_reader(index)
        with opened(Linker(store, mode, encoder, release)) as linker:
            manifest = on_release(linker, None, lambda own: own.manifest)
            applies = mode == "best" and (release is None if corrections is None else corrections)
            records = correction_records(linker) if applies else ()
        copy = str(Path(encoder).absolute()) if encoder and Path(encoder).is_dir() else encoder
        return cls(
            store.address.location, mode, copy, manifest.release, manifest.id, records, assistance
        )

    def open(self) -> Linker:
        choices = self.mode, self.encoder, self.release, bool(self.corrections), self.assistance
        linker = opened(Linker(open_reader(self.index), *choices, self.corrections))
        if on_release(linker, None, lambda own: own.manifest.id) != self.release_id:
            linker.close()
            raise InputError(
                f"release {self.release} at {self.index} is not the one that the job began with; "
                "give every machine a copy of the same index"
            )
        return linker

    def shared(self) -> Linker:
        """This process's own linker. It stays open for the next batch, and for the next job."""
        with _opening:
            if self not in _open:
                _open.clear()  # A linker that is still in use lives on with its user.
                _open[self] = self.open()
            return _open[self]

    def with_corrections(self, records: tuple[str, ...]) -> Self:
        return replace(self, corrections=records)
