"""What the user brings beside the index: cues, a file of rewrites, a language model."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from linker.assertion.cues import Cues, cues_with
from linker.errors import InputError
from linker.formats import charsets
from linker.rewriting.model import LanguageModel
from linker.rewriting.rewriter import Rewriter
from linker.types import Mode

File = str | os.PathLike[str] | None

_SECONDS, _SECONDS_IN_A_SERVICE = 60.0, 5.0


@dataclass(frozen=True)
class Assistance:
    """It can be pickled. `cues` holds a file's name and content, so no worker needs that file."""

    cues: tuple[str, str] | None = None
    rewrites: str | None = None
    llm: str | None = None
    llm_model: str | None = None
    llm_sentence: bool = False
    llm_timeout: float | None = None
    in_service: bool = False

    @classmethod
    def of(
        cls,
        cues: File = None,
        rewrites: File = None,
        llm: str | None = None,
        llm_model: str | None = None,
        llm_sentence: bool = False,
        llm_timeout: float | None = None,
    ) -> Self:
        if bool(llm) != bool(llm_model) or (llm_sentence and not llm):
            raise InputError("a language model needs both --llm URL and --llm-model NAME")
        if llm and not _is_a_url(llm):
            raise InputError("--llm takes the endpoint's URL, such as http://127.0.0.1:8080/v1")
        own_cues = (os.fspath(cues), charsets.text_of(Path(cues), None)) if cues else None
        path = os.fspath(Path(rewrites).absolute()) if rewrites else None
        made = cls(own_cues, path, llm, llm_model, llm_sentence, llm_timeout)
        made.read_cues()  # refuses a wrong file before any work
        return made

    def read_cues(self) -> Cues | None:
        return cues_with(*self.cues) if self.cues else None

    def rewriter(self, mode: Mode) -> Rewriter | None:
        if not (self.rewrites or self.llm):
            return None
        if mode != "best":
            raise InputError("--llm and --rewrites need mode best; leave them or --mode out")
        seconds = self.llm_timeout or (_SECONDS_IN_A_SERVICE if self.in_service else _SECONDS)
        model = LanguageModel(self.llm, self.llm_model or "", seconds) if self.llm else None
        path = Path(self.rewrites) if self.rewrites else None
        return Rewriter(path, model, self.llm_sentence, self.in_service)


def _is_a_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


NO_ASSISTANCE = Assistance()
