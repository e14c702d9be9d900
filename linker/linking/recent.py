"""Recent results, for a service or a loop that asks about the same terms again and again."""

from collections.abc import Callable, Hashable, Sequence

import msgspec

from linker.system.caches import SharedCache
from linker.types import Mention, Result

MOST_BYTES = 32 << 20
_LARGEST_CALL = 512
"""A call with more mentions is not cached, since it would only push other callers' results out."""
_RESULT = msgspec.json.Decoder(Result)


class RecentResults:
    """Of one release, before abstention. They are kept encoded, so each caller gets a copy."""

    def __init__(self) -> None:
        self._encoded = SharedCache[Hashable, bytes](MOST_BYTES, len)

    def results(
        self,
        mentions: Sequence[Mention],
        settings: Hashable,
        link: Callable[[Sequence[Mention]], list[Result]],
    ) -> list[Result]:
        """`link` is called for the mentions that have no result yet under these `settings`."""
        if len(mentions) > _LARGEST_CALL:
            return link(mentions)
        cached = self._encoded.known((m, settings) for m in mentions if _stands_alone(m))
        new = [mention for mention in mentions if (mention, settings) not in cached]
        linked = link(new)
        self._encoded.keep(
            {
                (mention, settings): msgspec.json.encode(result)
                for mention, result in zip(new, linked, strict=True)
                if _stands_alone(mention)
            }
        )
        fresh = iter(linked)
        return [
            _RESULT.decode(cached[key]) if (key := (mention, settings)) in cached else next(fresh)
            for mention in mentions
        ]


def _stands_alone(mention: Mention) -> bool:
    """The result of a document's mention depends on the others, so it cannot be reused."""
    return not (mention.context or mention.document_id)
