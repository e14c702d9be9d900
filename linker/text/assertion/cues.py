"""Cues, headings and shorthand: reading them from TOML, and finding them among a sentence's tokens.

docs/reference/assertions.md describes the files.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal, NamedTuple, get_args

import msgspec

from linker.errors import InputError
from linker.text.splitters import WORD_OR_PUNCTUATION
from linker.text.stored.phrases import plain_word

Flag = Literal["negated", "uncertain", "hypothetical", "historical", "other_person"]
FLAGS: tuple[Flag, ...] = get_args(Flag)
DrugStatus = Literal["taken", "stopped", "considered", "withheld", "allergy", "measured"]
Kind = Literal["before", "after", "either", "around", "near", "next", "previous", "ends", "itself"]
Marker = Literal[
    "false", "ends", "verbs", "degrees", "settings", "closing", "lists", "confirms", "affirms"
]

_BUILT_IN = ("english.toml", "russian.toml", "drugs.toml", "shorthand.toml")
_LONGEST_PHRASE = 12
_PUNCTUATION = str.maketrans("–−‑‐’[]", "——--'()")
_EDGES = {"^": r"\A", "$": r"(?=[,;.!)]|$)"}
_GROUP = re.compile(r"\{(\w+)\}")

_Phrases = dict[Kind, list[str]]


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    headings: list[str] = []
    flags: list[Flag] | None = None
    cues: dict[Flag, _Phrases] = {}


class Sense(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """`means` holds names with `|` between them, and is empty for what is no finding.

    It holds in one of the `sections`, or with one of the words `near` it. With neither it is usual.
    """

    means: str
    near: str = ""
    sections: tuple[str, ...] = ()


class _File(msgspec.Struct, forbid_unknown_fields=True):
    words: dict[str, list[str]] = {}
    markers: dict[Marker, list[str]] = {}
    sections: dict[str, _Section] = {}
    negated: _Phrases = {}
    uncertain: _Phrases = {}
    hypothetical: _Phrases = {}
    historical: _Phrases = {}
    other_person: _Phrases = {}
    tested: _Phrases = {}
    drugs: dict[DrugStatus | Literal["current"], _Phrases] = {}
    shorthand: dict[str, str | list[Sense]] = {}


class Role(NamedTuple):
    """`subject` is a flag, a heading's section, or empty. A cue may hold in one `section` only."""

    kind: str
    subject: str = ""
    section: str = ""


class PhraseMatch(NamedTuple):
    """The tokens from `first` up to `end` are a phrase with this role."""

    first: int
    end: int
    role: Role


class _Phrase(NamedTuple):
    opening: re.Pattern[str]
    pattern: str
    role: Role


class Phrases:
    """Phrases that are looked for together."""

    def __init__(self, phrases: Sequence[_Phrase]) -> None:
        self._phrases = phrases
        self._any_opening = re.compile("|".join({p.opening.pattern: 0 for p in phrases}))
        self._opened_by = lru_cache(200_000)(self._phrases_opened_by)

    def find(self, tokens: Sequence[str]) -> Iterator[PhraseMatch]:
        """Every phrase at every place, from left to right."""
        joined, offset = " ".join(tokens) + " ", 0
        for first, token in enumerate(tokens):
            for pattern, role in self._opened_by(token):
                if match := pattern.match(joined, offset):
                    yield PhraseMatch(first, first + match[0].count(" "), role)
            offset += len(token) + 1

    def may_be_in(self, text: str) -> bool:
        return any(map(self._opened_by, tokens_of(text, 0, len(text))[0]))

    def _phrases_opened_by(self, token: str) -> tuple[tuple[re.Pattern[str], Role], ...]:
        if not self._any_opening.fullmatch(token):
            return ()
        return tuple(
            (_compiled(p.pattern), p.role) for p in self._phrases if p.opening.fullmatch(token)
        )


class Cues:
    """The phrases and the shorthand of some files, each given by its name and its content.

    The cues `of_drugs` are apart from those `of_flags`, so that neither hides the other.
    """

    def __init__(self, sources: Mapping[str, str]) -> None:
        self.section_flags: dict[str, Sequence[str]] = {}
        self.shorthand: dict[str, list[Sense]] = {}
        self._of_flags: list[_Phrase] = []
        self._of_drugs: list[_Phrase] = []
        self._words: dict[str, list[str]] = {}
        for name, content in sources.items():
            try:
                self._add(msgspec.convert(tomllib.loads(content), _File))
            except ValueError as error:
                raise InputError(
                    f"{name}: {error}; docs/reference/assertions.md shows how to write a file "
                    "of cues"
                ) from None
        self.of_flags, self.of_drugs = Phrases(self._of_flags), Phrases(self._of_drugs)

    def _add(self, file: _File) -> None:
        self._words |= file.words
        roles = [(Role(kind), phrases) for kind, phrases in file.markers.items()]
        for flag in (*FLAGS, "tested"):
            roles += [(Role(kind, flag), texts) for kind, texts in getattr(file, flag).items()]
        for name, section in file.sections.items():
            if section.flags is not None:
                self.section_flags[name] = section.flags
            roles.append((Role("heading", name), section.headings))
            for flag, kinds in section.cues.items():
                roles += [(Role(kind, flag, name), texts) for kind, texts in kinds.items()]
        self._of_flags += [self._phrase(text, role) for role, texts in roles for text in texts]
        for status, kinds in file.drugs.items():
            roles = [(Role(kind, status), texts) for kind, texts in kinds.items()]
            self._of_drugs += [self._phrase(text, role) for role, texts in roles for text in texts]
        for shorts, senses in file.shorthand.items():
            listed = [Sense(senses)] if isinstance(senses, str) else senses
            self.shorthand |= dict.fromkeys(shorts.split(), listed)

    def _phrase(self, text: str, role: Role) -> _Phrase:
        def group(name: re.Match[str]) -> str:
            if name[1] not in self._words:
                raise ValueError(f"{text!r} uses {name[0]}, which is not under [words]")
            return "|".join(self._words[name[1]])

        openings, patterns, has_opened = [], [], False
        words = _GROUP.sub(group, text).split()
        for word in words:
            is_optional = word[0] + word[-1] == "[]"
            choices = [
                split for choice in word.strip("[]").split("|") if (split := _pieces(choice))
            ]
            if word in _EDGES:
                patterns.append(_EDGES[word])
            elif choices:
                either = "|".join(" ".join(pieces) for pieces in choices)
                patterns.append(f"(?:(?:{either}) ){'?' * is_optional}")
                openings += [] if has_opened else [pieces[0] for pieces in choices]
                has_opened |= not is_optional
        if not has_opened or len(words) > _LONGEST_PHRASE:
            raise ValueError(f"{text!r} needs 1 to {_LONGEST_PHRASE} words, not all in brackets")
        return _Phrase(_compiled("|".join(openings)), "".join(patterns), role)


def tokens_of(text: str, start: int, end: int) -> tuple[list[str], list[int]]:
    """Words in lower case and signs, and where each starts. A hyphen beside a space is a dash."""
    matches = list(WORD_OR_PUNCTUATION.finditer(text, start, end))
    tokens, starts = [_plain(match[0]) for match in matches], [match.start() for match in matches]
    for at in (at for at, token in enumerate(tokens) if token == "-"):
        if " " in text[starts[at] - 1 : starts[at] + 2]:
            tokens[at] = "—"
    return tokens, starts


@lru_cache(maxsize=200_000)
def _plain(token: str) -> str:
    return plain_word(token).translate(_PUNCTUATION)


def _pieces(choice: str) -> list[str]:
    """A pattern for each token of a word such as `h/o` or `выявл*`. Two stars are the most."""
    if choice.count("*") > 2:
        raise ValueError(f"{choice!r} has more than two stars")
    # Two rare letters stand in for the signs, so that these stay inside their tokens.
    tokens, _ = tokens_of(marked := choice.replace("*", "ǂ").replace("#", "ǁ"), 0, len(marked))
    wild = str.maketrans({"ǂ": r"\w*", "ǁ": r"\d"})
    return [r"\w+" if token == "ǂ" else re.escape(token).translate(wild) for token in tokens]


_compiled = cache(re.compile)


@cache
def built_in_cues() -> Cues:
    return Cues(_built_in_files())


@lru_cache(maxsize=8)
def cues_with(name: str, content: str) -> Cues:
    """The built-in cues, and those of the user's file."""
    return Cues(_built_in_files() | {name: content})


def _built_in_files() -> dict[str, str]:
    paths = (files(__package__).joinpath(name) for name in _BUILT_IN)
    return {str(path): path.read_text("utf-8") for path in paths}
