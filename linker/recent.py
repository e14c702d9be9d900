"""Recent results, for a service or a loop that asks about the same terms again and again."""

from collections.abc import Hashable, Sequence

import msgspec

from linker.caches import SharedCache
from linker.options import LinkOptions
from linker.types import Mention, Result

MOST_BYTES = 32 << 20
_LARGEST_CALL = 512
_RESULT = msgspec.json.Decoder(Result)


class RecentResults:
    """Of one release, before abstention. They are kept encoded, so each caller gets its own copy."""

    def __init__(self) -> None:
        self._encoded = SharedCache[Hashable, bytes](MOST_BYTES, len)

    def find(self, mentions: Sequence[Mention], options: LinkOptions) -> list[Result | None]:
        if len(mentions) > _LARGEST_CALL:
            return [None] * len(mentions)
        keys = [_key(mention, options) for mention in mentions]
        known = self._encoded.known(keys)
        return [_RESULT.decode(known[key]) if key in known else None for key in keys]

    def keep(
        self, mentions: Sequence[Mention], options: LinkOptions, results: Sequence[Result], asked: int
    ) -> None:
        """`asked` is the size of the call. A large one would only push the others' results out."""
        if asked <= _LARGEST_CALL:
            pairs = zip((_key(mention, options) for mention in mentions), results, strict=True)
            self._encoded.keep({key: msgspec.json.encode(result) for key, result in pairs if key})


def _key(mention: Mention, options: LinkOptions) -> Hashable:
    """None for a mention of a document, whose result depends on the others."""
    if mention.context or mention.document_id:
        return None
    return mention, options.top_k, options.only, options.corrections, options.quick
