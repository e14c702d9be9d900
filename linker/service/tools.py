"""`linker mcp`: the tools that an assistant gets. None of them changes the index."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from importlib.metadata import version
from typing import Annotated, ParamSpec, TypeVar

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from linker.api import Linker
from linker.coding.answers import DEFAULT_MIN_CONFIDENCE
from linker.errors import InputError, LinkerError
from linker.linking.policy.rules import reason_for_review
from linker.terminology.concepts import shown_name
from linker.terminology.hierarchy import Subsumption
from linker.types import Candidate, Concept, Mention, NameMatch, Result

P = ParamSpec("P")
R = TypeVar("R")

_INSTRUCTIONS = (
    "Russian and English medical terms to concepts of the user's own terminology. Never write a "
    "code from memory: get it from `link` or `search`. Tell the user of any term in `review`."
)
_MOST_LISTED = 50

Id = Annotated[str, Field(max_length=200, description="A concept's id, or SOURCE:CODE.")]
Group = Annotated[str | None, Field(description="DISO, CHEM or ANATOMY, if you know which.")]
Source = Annotated[str | None, Field(description="Only concepts with a code here, such as MDR.")]
Under = Annotated[str | None, Field(description="Only the descendants of this concept.")]
Offset = Annotated[int, Field(ge=0, description="How many to skip, for the next page.")]
Limit = Annotated[int, Field(ge=1, le=200)]


@dataclass
class Named:
    id: str
    name: str


@dataclass
class Option(Named):
    """`above` names the concepts above it, nearest first."""

    codes: dict[str, list[str]]
    above: list[str]


@dataclass
class LinkedTerm:
    """`auto` needs no check, `review` holds only suggestions, and `none` has no concept."""

    text: str
    status: str
    reason: str | None
    confidence: float | None
    candidates: list[Option]
    parts: list[str]
    values: list[Named]


@dataclass
class Linked:
    release: str
    results: list[LinkedTerm]


@dataclass
class FoundMention:
    """Count it only if it is `present`. `concept` is null where the linker is not sure."""

    text: str
    spans: str | None
    concept: Named | None
    present: bool | None
    historical: bool | None
    drug_status: str | None
    dosing: str | None
    cues: str | None


@dataclass
class Mentions:
    total: int
    mentions: list[FoundMention]


@dataclass
class Known:
    concept: Concept


@dataclass
class Names:
    """`total` is null if there are too many to count."""

    total: int | None
    has_more: bool
    matches: list[NameMatch]


@dataclass
class Descendants:
    total: int
    concepts: list[Named]


@dataclass
class Relation:
    outcome: Subsumption


def tool_server(linker: Linker) -> MCPServer:
    server = MCPServer("linker", instructions=_INSTRUCTIONS, version=version("biomedical-linker"))
    hints = ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)

    def tool(work: Callable[P, R]) -> Callable[P, R]:
        """The SDK hides the message of any error but its own."""

        @wraps(work)
        def reporting(*arguments: P.args, **keywords: P.kwargs) -> R:
            try:
                return work(*arguments, **keywords)
            except LinkerError as error:
                raise ToolError(str(error)) from None

        server.tool(annotations=hints)(reporting)
        return work

    @tool
    def link(
        terms: Annotated[list[Annotated[str, Field(max_length=1000)]], Field(max_length=100)],
        type: Group = None,
        source: Source = None,
        under: Under = None,
        top_k: Annotated[int, Field(ge=1, le=10)] = 3,
    ) -> Linked:
        """Code terms, such as reported events, diagnoses or drugs.

        Send them in one call, as written.
        """
        mentions = [Mention(term, type) for term in terms]
        results = linker.link_many(mentions, top_k=top_k, source=source, under=under)
        return Linked(linker.release, [_linked(linker, result) for result in results])

    @tool
    def annotate(
        text: Annotated[str, Field(max_length=100_000)], offset: Offset = 0, limit: Limit = 100
    ) -> Mentions:
        """Find a note's diseases, drugs and sites, and whether each is denied, past or taken."""
        results = linker.annotate(text, longest=True, top_k=1)
        return Mentions(len(results), list(map(_found, results[offset : offset + limit])))

    @tool
    def concept(id: Id) -> Known:
        """A concept's names, codes, parents and children, or what became of it.

        Lists stop at 50.
        """
        known = next(iter(linker.concepts_by_code(id)), None) if ":" in id else None
        if not (known := known or linker.concept(id)):
            raise InputError(f"there is no concept {id}; find one with `search`")
        for by_key in (known.names, known.codes, known.children, known.parents):
            by_key.update({key: values[:_MOST_LISTED] for key, values in by_key.items()})
        return Known(known)

    @tool
    def search(
        text: Annotated[str, Field(max_length=200, description="Starts of words, or a code.")],
        source: Source = None,
        under: Under = None,
        offset: Offset = 0,
        limit: Limit = 20,
    ) -> Names:
        """Browse the concepts whose names have these words. To code a term, use `link` instead."""
        page = linker.search(text, offset=offset, limit=limit, source=source, under=under)
        return Names(page.total, page.has_more, page.matches)

    @tool
    def descendants(id: Id, offset: Offset = 0, limit: Limit = 100) -> Descendants:
        """A concept and all that are a kind of it, for a cohort or a value set."""
        cuis = sorted(linker.descendants(id))
        page = filter(None, map(linker.concept, cuis[offset : offset + limit]))
        return Descendants(len(cuis), [Named(c.cui, shown_name(c.preferred, "")) for c in page])

    @tool
    def subsumes(id: Id, other: Id) -> Relation:
        """`subsumes` says that `other` is a kind of `id`, and `subsumed-by` the reverse."""
        return Relation(linker.subsumes(id, other))

    return server


def _named(candidate: Candidate, result: Result) -> tuple[str, str]:
    return candidate.cui, shown_name(candidate.preferred, candidate.name, result.lang)


def _linked(linker: Linker, result: Result) -> LinkedTerm:
    reason = reason_for_review(result, DEFAULT_MIN_CONFIDENCE)
    if result.parts:
        reason = "the term names several things; link each of its `parts`"
    status = (
        "none" if result.corrected and not result.candidates else "review" if reason else "auto"
    )
    options = [Option(*_named(c, result), c.codes, linker.above(c.cui)) for c in result.candidates]
    parts, values = (
        [part.text for part in result.parts],
        [Named(v.cui, v.name) for v in result.values],
    )
    return LinkedTerm(result.text, status, reason, result.confidence, options, parts, values)


def _found(result: Result) -> FoundMention:
    concept = None if result.abstained else Named(*_named(result.candidates[0], result))
    said = result.present, result.historical, result.drug_status, result.dosing, result.cues
    return FoundMention(result.text, result.spans, concept, *said)
