"""What a caller asks of linking."""

from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Self

from linker.assertion.cues import Cues
from linker.corrections.matching import Corrections
from linker.errors import InputError
from linker.index.filters import NO_FILTER, Filter
from linker.ranking.abstention import Abstention
from linker.rewriting.rewriter import Rewriter
from linker.rewriting.weighing import CANDIDATES_WEIGHED
from linker.types import MAX_TOP_K


@dataclass(frozen=True)
class LinkOptions:
    """With `quick`, a mention that look-up settles is not searched for."""

    top_k: int = 5
    abstention: Abstention = field(default_factory=Abstention)
    only: Filter = NO_FILTER
    corrections: Corrections | None = None
    quick: bool = False
    cues: Cues | None = None
    rewriter: Rewriter | None = None

    def __post_init__(self) -> None:
        top_k: object = self.top_k
        if not isinstance(top_k, Integral) or not 1 <= int(top_k) <= MAX_TOP_K:
            raise InputError(f"top_k is {top_k!r}; give a number from 1 to {MAX_TOP_K}")
        if self.quick and self.top_k != 1:
            raise InputError(
                "quick gives one concept a mention; ask for that with --top-k 1 or top_k=1"
            )

    def for_weighing(self) -> Self:
        """A rewrite is weighed by the first few candidates, however many the caller wants."""
        if not self.rewriter or self.top_k >= CANDIDATES_WEIGHED:
            return self
        return replace(self, top_k=CANDIDATES_WEIGHED, quick=False)
