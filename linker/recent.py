"""Recent results, for a service or a loop that asks about the same terms again and again."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import msgspec

from linker.caches import SharedCache
from linker.options import LinkOptions
from linker.ranking.scores import Ranking
from linker.retrieval.queries import Query
from linker.types import Mention, Result

MOST_BYTES = 32 << 20
_MOST_BYTES_OF_TERMS = 128 << 20
_LARGEST_CALL = 512
_RESULT = msgspec.json.Decoder(Result)


class RecentResults:
    """Of one release, before abstention. They are kept encoded, so each caller gets a copy."""

    def __init__(self) -> None:
        self._encoded = SharedCache[Hashable, bytes](MOST_BYTES, len)

    def find(self, mentions: Sequence[Mention], options: LinkOptions) -> list[Result | None]:
        if len(mentions) > _LARGEST_CALL:
            return [None] * len(mentions)
        keys = [_key(mention, options) for mention in mentions]
        known = self._encoded.known(keys)
        return [_RESULT.decode(known[key]) if key in known else None for key in keys]

    def keep(
        self,
        mentions: Sequence[Mention],
        options: LinkOptions,
        results: Sequence[Result],
        asked: int,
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


class RecentTerms:
    """Notes repeat their terms.

    Only a term's last ranking depends on the note that it stands in.
    """

    def __init__(self) -> None:
        self._described = SharedCache[Hashable, Ranking](_MOST_BYTES_OF_TERMS, _size)

    def described(
        self,
        queries: Sequence[Query],
        options: LinkOptions,
        describe: Callable[[list[Query]], Ranking],
    ) -> Ranking:
        def each(new: list[Any]) -> list[Ranking]:
            return describe([query for query, _, _ in new]).apart()

        keys = [(query, options.top_k, options.only) for query in queries]
        known = self._described.get(keys, each)
        return Ranking.join([known[key] for key in keys])


def _size(ranking: Ranking) -> int:
    return 4000 + ranking.described.features.nbytes
