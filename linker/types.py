"""The records that callers pass in and get back."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Objects = NDArray[Any]
Match = Literal["exact", "variant", "search", "correction"]
Mode = Literal["best", "paper"]

MAX_TOP_K = 100
MAX_NAME_LENGTH = 10_000
"""Characters in a name or a mention. UMLS's own limit is 4,000."""
MAX_TEXT_LENGTH = 1 << 20
"""Characters in a text to annotate, and in a row of a text file."""


@dataclass(frozen=True, slots=True)
class Mention:
    """A phrase to link.

    `type` and `lang` restrict the names searched. `context` is the document's text, and `spans`
    the mention's character offsets in it (`"472-476,492-500"`). Mentions of one batch with the
    same `document_id` and `context` are linked with each other in view.
    """

    text: str
    type: str | None = None
    _: KW_ONLY
    lang: str | None = None
    context: str | None = None
    document_id: str | None = None
    spans: str | None = None


@dataclass(frozen=True, slots=True)
class Candidate:
    """A concept, with the name through which it was found.

    `similarity` is that name's cosine to the mention. `score` orders the candidates of one result
    and means nothing across results. Neither is a probability. `found_by` lists what found any of
    the concept's names: `look-up`, `vector`, `spelling`, `gloss`, `compound`, `alias` or `rewrite`.

    `codes` are the current ones, by source, that of its preferred term first. For a source that
    has levels, `term_types` gives each code's, such as MedDRA's `PT` or `LLT`. `chosen_code` is
    the code that a correction named, such as that of an LLT.
    """

    cui: str
    name: str
    lang: str
    type: str
    score: float
    match: Match
    similarity: float
    preferred: dict[str, str]
    semantic_types: list[str]
    codes: dict[str, list[str]]
    found_by: list[str] = field(default_factory=list)
    term_types: dict[str, dict[str, str]] = field(default_factory=dict)
    chosen_code: str | None = None


@dataclass(frozen=True, slots=True)
class Value:
    """The concept that completes another in OMOP, as `Positive` completes `Urine nitrite test`."""

    cui: str
    name: str


@dataclass(frozen=True, slots=True)
class Result:
    """Distinct concepts for one mention, best first. An abstained result keeps its candidates.

    `lang` is the mention's language, by its script. `confidence` is the probability that the first
    candidate is right; it is None in mode paper, and on an older release that has had neither an
    update nor a fit. `gloss` is a Russian mention in English, word for word.

    A `corrected` result has the user's own decision first, or no candidates if that was "none". It
    also says by whom and when that was `decided`. A mention that lists several things, and is no
    name itself, has their results in `parts`. So has one that was given several concepts.

    With `context` and `spans`, the flags from `negated` on say what the text says of the mention,
    and `section` under which heading it stands. Otherwise they are None. It is `present` unless it
    is negated, uncertain, hypothetical or about another person. `rewrite` is the phrase through
    which it was linked, if a language model or a file of rewrites gave one.

    `review_reason` names the rule of the policy for `auto` that it fails. Its confidence is then
    0.75 at most. `values` go with the first concept, by Athena's `Maps to value`.

    A drug in a text has a `drug_status`, and may have `dosing`. `cues` gives the words that set
    each flag. A mention that `annotate` found inside a longer one is `nested`.
    """

    text: str
    type: str | None
    lang: str
    norm: str
    release: str
    entropy: float | None
    confidence: float | None
    abstained: bool
    candidates: tuple[Candidate, ...]
    gloss: str | None = None
    corrected: bool = False
    parts: tuple["Result", ...] = ()
    spans: str | None = None
    negated: bool | None = None
    decided_by: str | None = None
    decided_at: str | None = None
    uncertain: bool | None = None
    hypothetical: bool | None = None
    historical: bool | None = None
    other_person: bool | None = None
    present: bool | None = None
    section: str | None = None
    rewrite: str | None = None
    review_reason: str | None = None
    values: tuple[Value, ...] = ()
    drug_status: str | None = None
    dosing: str | None = None
    cues: str | None = None
    nested: bool | None = None


@dataclass(frozen=True, slots=True)
class Concept:
    """What a release knows of an identifier.

    For a `merged` one, the names and codes are those of its `successor`. `related` lists the
    concepts that NLM offers in place of a `retired` one; they are not synonyms. `parents` and
    `children` hold concepts, by the source whose hierarchy relates them.
    """

    cui: str
    status: Literal["current", "merged", "retired"]
    release: str
    types: list[str]
    semantic_types: list[str]
    preferred: dict[str, str]
    names: dict[str, list[str]]
    codes: dict[str, list[str]]
    successor: str | None
    related: list[str]
    obsolete_codes: dict[str, list[str]] = field(default_factory=dict)
    term_types: dict[str, dict[str, str]] = field(default_factory=dict)
    parents: dict[str, list[str]] = field(default_factory=dict)
    children: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Embedding:
    """What a direct reader needs to query a release's collections as the linker does."""

    text: str
    norm: str
    vector: list[float]
    release: str
    collections: dict[str, str]


@dataclass(frozen=True, slots=True)
class NameMatch:
    """A name that a search found. `preferred` is its concept's name in the same language.

    `code` is the name's own, such as an LLT's, where the source tells it, and so are `level` and
    `current`. A name that only past coding or an alias gives is not `official`.
    """

    cui: str
    name: str
    preferred: str
    type: str
    official: bool = True
    code: str | None = None
    level: str | None = None
    current: bool = True
    is_grouping: bool = False


@dataclass(frozen=True, slots=True)
class Page:
    """Some of a search's matches. `total` is None if there were too many to count."""

    matches: list[NameMatch]
    total: int | None
    has_more: bool
    release: str
