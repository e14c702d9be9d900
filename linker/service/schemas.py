"""Request and response bodies, and their limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from linker.annotating.flow import AnnotateOptions
from linker.errors import InputError
from linker.linking.options import LinkOptions
from linker.terminology.search import MAX_OFFSET, MAX_PAGE
from linker.types import MAX_TOP_K, Concept, Embedding, Mention, Result

MAX_BODY_BYTES = 2 << 20
MAX_BATCH = 1000
MAX_SHEET_TERMS = 5000
MAX_SHEET_CELLS = 1_000_000
MAX_WORKBOOK_BYTES = 16 << 20
MAX_TEXT = 1000
MAX_CONTEXT = 100_000
MAX_CANDIDATES = 50_000
_USUAL_TOP_K = 5
_CHARACTERS_IN_A_MENTION = 10

Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT, examples=["инфаркта миокарда"])]
Context = Annotated[
    str | None, Field(max_length=MAX_CONTEXT, description="The text in which mentions stand.")
]
ReleaseName = Annotated[
    str | None, Field(max_length=64, description="A kept release to use, not the live one.")
]
_Value = Annotated[str, Field(max_length=200)]
Values = _Value | Annotated[list[_Value], Field(max_length=200)]


def check_answer_size(mentions: Sequence[Mention], top_k: int) -> None:
    """A long text may give a result for each of its parts, or each mention in it."""
    results = sum(max(len(m.text) // _CHARACTERS_IN_A_MENTION, 1) for m in mentions)
    if top_k > (most := max(MAX_CANDIDATES // max(results, 1), _USUAL_TOP_K)):
        raise InputError(
            f"the answer could have over {MAX_CANDIDATES:,} candidates; send less at once, or "
            f"lower top_k to {most}"
        )


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class MentionBody(_Body):
    text: Text
    type: str | None = Field(None, max_length=40, examples=["DISO"])
    lang: str | None = Field(None, max_length=40, description="Search only this language's names.")
    context: Context = None
    document_id: str | None = Field(None, max_length=200)
    spans: str | None = Field(None, max_length=200, examples=["12-29"])

    def mention(self, shared_context: str | None = None, shared_type: str | None = None) -> Mention:
        return Mention(
            self.text,
            shared_type if self.type is None else self.type,
            lang=self.lang,
            context=self.context or shared_context,
            document_id=self.document_id,
            spans=self.spans,
        )


class _OptionsBody(_Body):
    top_k: int = Field(5, ge=1, le=MAX_TOP_K)
    min_confidence: float | None = Field(None, ge=0, le=1, description="Abstain below this.")
    max_entropy: float | None = Field(None, ge=0)
    source: Values = Field([], description="Only concepts with a current code in one of these.")
    tui: Values = Field([], description="Only concepts of one of these semantic types.")
    under: Values = Field([], description="Only the descendants of one of these concepts.")
    release: ReleaseName = None
    corrections: bool | None = Field(None, description="By default, for the live release.")


class LinkOptionsBody(_OptionsBody):
    quick: bool = Field(False, description="With top_k 1: no search for one concept's name.")

    def options(self) -> LinkOptions:
        return LinkOptions(
            **self.model_dump(include={option.name for option in fields(LinkOptions)})
        )


class LinkBody(LinkOptionsBody, MentionBody):
    pass


class BatchMention(MentionBody):
    id: (
        Annotated[str, Field(max_length=200)] | Annotated[int, Field(gt=-(2**63), lt=2**63)] | None
    ) = Field(None, description="Your own; the result repeats it.")


class BatchBody(LinkOptionsBody):
    mentions: list[BatchMention] = Field(max_length=MAX_BATCH)
    context: Context = None
    type: str | None = Field(None, max_length=40, description="For mentions that have none.")


class AnnotateBody(_OptionsBody):
    text: str = Field(max_length=MAX_CONTEXT, examples=["Кашель без одышки."])
    types: Values = Field([], description="Find only mentions of these types.")
    longest: bool = Field(False, description="Of mentions that overlap, keep the longest.")
    html: bool = Field(False, description="Also give the text with its mentions marked.")

    def options(self) -> AnnotateOptions:
        return AnnotateOptions(**self.model_dump(exclude={"text", "html"}))


class DecisionBody(_Body):
    text: str = Field(max_length=MAX_TEXT)
    type: str | None = Field(None, max_length=40)
    cui: str | None = Field(
        max_length=MAX_TEXT,
        description="As in a review file's decision. Null is no concept, and empty is undecided.",
    )
    note: str = Field("", max_length=MAX_TEXT)
    when: datetime | None = None
    case: str = Field("", max_length=200, description="The one case for which it holds.")
    proposed: str = Field("", max_length=MAX_TEXT, description="What a colleague had proposed.")
    proposed_by: str = Field("", max_length=200)


class SheetBody(LinkOptionsBody):
    content: Base64Bytes = Field(description="An xlsx workbook, or a delimited text file.")
    column: str | None = Field(None, max_length=200, description="The terms' header.")
    sheet: str | None = Field(None, max_length=200)
    type: str | None = Field(None, max_length=40, description="For rows that have none.")
    codes: Values = Field([], description="The sources whose codes to add.")
    levels: Values = Field([], description="The sources whose levels to add.")
    levels_lang: str = Field("ENG", max_length=40, description="The language of their names.")
    split: bool = Field(False, description="A row for each thing that a cell lists.")
    audit: bool = Field(False, description="Add the release, and who decided when.")
    who: str = Field("", max_length=200, description="Who made the decisions.")
    with_auto: bool = Field(False, description="Also queue the terms that need no review.")
    decisions: list[DecisionBody] = Field([], max_length=MAX_SHEET_TERMS)
    case_column: str | None = Field(None, max_length=200, description="The cases' header.")
    proposals: Base64Bytes | None = Field(None, description="A colleague's file of decisions.")
    report: Literal[".html", ".xlsx"] | None = Field(None, description="Also count the events.")
    smq: list[_Value] = Field([], max_length=300, description="The SMQs to count in the report.")
    broad: bool = False


class SearchBody(_Body):
    text: str = Field(min_length=1, max_length=200, description="Starts of words, or a code.")
    offset: int = Field(0, ge=0, le=MAX_OFFSET)
    limit: int = Field(20, ge=1, le=MAX_PAGE)
    by_concept: bool = Field(True, description="Only each concept's best name.")
    source: Values = Field([], description="Only concepts with a current code in one of these.")
    under: Values = Field([], description="Only the descendants of one of these concepts.")
    release: ReleaseName = None


class TreeBody(_Body):
    id: _Value | None = Field(None, description="A concept or a code. Without it, the top.")
    offset: int = Field(0, ge=0, lt=2**31)
    release: ReleaseName = None


class EmbedBody(_Body):
    text: Text | None = None
    texts: list[Text] | None = Field(None, min_length=1, max_length=MAX_BATCH)
    release: ReleaseName = None


class Embeddings(BaseModel):
    results: list[Embedding]


class Concepts(BaseModel):
    concepts: list[Concept]


class Descendants(BaseModel):
    descendants: list[str]


class FoundConcept(BaseModel):
    """`decision` names the concept, or a code of it. `above` runs from its parent to the top."""

    decision: str
    cui: str
    name: str
    above: list[str]


class Findings(BaseModel):
    found: list[FoundConcept]


class FindBody(_Body):
    texts: list[Text] = Field(max_length=MAX_TOP_K, description="Ids, codes or exact names.")
    release: ReleaseName = None


@dataclass(frozen=True, slots=True)
class BatchResult(Result):
    id: str | int | None = None

    @classmethod
    def of(cls, result: Result, id_: str | int | None) -> Self:
        return cls(**{item.name: getattr(result, item.name) for item in fields(Result)}, id=id_)


class Results(BaseModel):
    results: list[BatchResult]


@dataclass(frozen=True)
class Proposal:
    """A colleague's decision on a term. `label` names its concepts."""

    decision: str
    label: str
    who: str
    note: str
    case: str


@dataclass(frozen=True)
class QueuedTerm:
    """`examples` holds the first few of its rows, as text under the answer's `header`."""

    text: str
    type: str | None
    rows: int
    result: Result
    status: str
    examples: list[list[str]]
    reason: str | None
    cases: list[str] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)


@dataclass(frozen=True)
class SheetAnswer:
    """`coded` is the sheet, and `decisions` a file for `loader correct --from`. Both are base64.

    `notes` are the command's warnings. It is not `complete` where the command would exit with 3.
    """

    counts: dict[str, int]
    notes: list[str]
    queue: list[QueuedTerm]
    suffix: str
    coded: bytes
    decisions: bytes
    header: list[str]
    complete: bool = True
    report: bytes | None = None


class Annotations(BaseModel):
    results: list[Result]
    html: str | None


class Health(BaseModel):
    status: str
    release: str | None = None


class Problem(BaseModel):
    detail: str
