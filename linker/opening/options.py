"""The options of opening an index. Python, the commands and the service all use this shape."""

import os
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from linker.corrections.matching import FollowedCorrections
from linker.encoder.presets import PRESETS
from linker.errors import InputError
from linker.index.manifest import Manifest, Pointer
from linker.linking.rewriting.model import LanguageModel
from linker.linking.rewriting.rewriter import Rewriter
from linker.store import open_reader
from linker.store.protocol import Reader
from linker.tables import charsets
from linker.text.assertion.cues import Cues, cues_with
from linker.types import Mode

File = str | os.PathLike[str] | None

_LLM_SECONDS = 60.0
_LLM_SECONDS_IN_A_SERVICE = 5.0


class CueFile(NamedTuple):
    """It holds the file's content, so that a worker on another machine does not need the file."""

    name: str
    content: str


class Pin(NamedTuple):
    """The release that a job began with, and the records of the corrections that it applies."""

    release_id: str
    correction_records: tuple[str, ...]


@dataclass(frozen=True)
class OpenOptions:
    """`Linker.open` says what each means. They hold no key, so they may go to any process."""

    index: str | None = None
    mode: Mode = "best"
    encoder: str | None = None
    release: str | None = None
    corrections: bool | None = None
    cues: CueFile | None = None
    rewrites: Path | None = None
    llm: str | None = None
    llm_model: str | None = None
    llm_sentence: bool = False
    llm_timeout: float | None = None
    in_service: bool = False
    pin: Pin | None = None
    encoder_lender: str | None = None

    @classmethod
    def of(
        cls,
        index: File = None,
        mode: Mode = "best",
        encoder: File = None,
        release: str | None = None,
        corrections: bool | None = None,
        cues: File = None,
        rewrites: File = None,
        llm: str | None = None,
        llm_model: str | None = None,
        llm_sentence: bool = False,
        llm_timeout: float | None = None,
    ) -> Self:
        """Checks what a user gave, and makes it independent of the working folder."""
        if mode not in ("best", "paper"):
            raise InputError(f"unknown mode {mode!r}; use best or paper")
        if bool(llm) != bool(llm_model) or (llm_sentence and not llm):
            raise InputError("a language model needs both --llm URL and --llm-model NAME")
        if llm and not _is_a_url(llm):
            raise InputError("--llm takes the endpoint's URL, such as http://127.0.0.1:8080/v1")
        if (llm or rewrites) and mode != "best":
            raise InputError("--llm and --rewrites need mode best; leave them or --mode out")
        if encoder and os.fspath(encoder) not in PRESETS and Path(encoder).is_dir():
            encoder = Path(encoder).absolute()
        options = cls(
            index=os.fspath(index) if index else None,
            mode=mode,
            encoder=os.fspath(encoder) if encoder else None,
            release=release,
            corrections=corrections,
            cues=CueFile(os.fspath(cues), charsets.text_of(Path(cues), None)) if cues else None,
            rewrites=Path(rewrites).absolute() if rewrites else None,
            llm=llm,
            llm_model=llm_model,
            llm_sentence=llm_sentence,
            llm_timeout=llm_timeout,
        )
        options.read_cues()  # refuses a wrong file before any work
        return options

    def applies_corrections(
        self, store: Reader, release: str | None = None, asked: bool | None = None
    ) -> bool:
        """For a call that names this `release`. Unless asked for, only the live one has them."""
        if self.mode != "best":
            return False
        if (wanted := self.corrections if asked is None else asked) is not None:
            return bool(wanted)
        named = release or self.release
        return named is None or named == Pointer.require(store).live

    def pinned(self) -> Self:
        """With the release and the corrections of this moment, which no later change affects."""
        with closing(open_reader(self.index)) as store:
            manifest = Manifest.kept(store, self.release)
            applies = self.applies_corrections(store)
            records = tuple(FollowedCorrections(store).current().records) if applies else ()
        pin = Pin(manifest.id, records)
        location = store.address.location
        return replace(self, index=location, release=manifest.release, corrections=applies, pin=pin)

    def read_cues(self) -> Cues | None:
        return cues_with(*self.cues) if self.cues else None

    def rewriter(self) -> Rewriter | None:
        if not (self.rewrites or self.llm):
            return None
        usual_wait = _LLM_SECONDS_IN_A_SERVICE if self.in_service else _LLM_SECONDS
        wait = self.llm_timeout or usual_wait
        model = LanguageModel(self.llm, self.llm_model or "", wait) if self.llm else None
        return Rewriter(self.rewrites, model, self.llm_sentence, self.in_service)


def _is_a_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
