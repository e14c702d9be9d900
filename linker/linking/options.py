"""The options of one call. Python, the commands and the service all give them in this shape."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

from linker.errors import InputError
from linker.index.filters import listed
from linker.linking.ranking.abstention import Abstention
from linker.types import MAX_TOP_K


@dataclass(frozen=True, kw_only=True)
class LinkOptions:
    """`Linker.link_many` says what each means. They are checked here, and can be hashed."""

    top_k: int = 5
    min_confidence: float | None = None
    max_entropy: float | None = None
    entropy_percentile: float | None = None
    source: Iterable[str] | None = None
    tui: Iterable[str] | None = None
    under: Iterable[str] | None = None
    release: str | None = None
    corrections: bool | None = None
    quick: bool = False

    def __post_init__(self) -> None:
        for name in ("source", "tui", "under"):
            object.__setattr__(self, name, tuple(listed(getattr(self, name))))
        self.abstention  # noqa: B018 (making the rules checks their thresholds)
        top_k: object = self.top_k
        if not isinstance(top_k, Integral) or not 1 <= int(top_k) <= MAX_TOP_K:
            raise InputError(f"top_k is {top_k!r}; give a number from 1 to {MAX_TOP_K}")
        if self.quick and self.top_k != 1:
            raise InputError(
                "quick gives one concept a mention; ask for that with --top-k 1 or top_k=1"
            )

    @cached_property
    def abstention(self) -> Abstention:
        return Abstention(self.min_confidence, self.max_entropy, self.entropy_percentile)
