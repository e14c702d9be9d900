"""Search by spelling: for each trigram, the sorted rows that have it."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linker.index.columns import ColumnFile, ColumnWriter
from linker.index.lexical import Sparse
from linker.index.runs import Runs
from linker.system.compiled import compiled
from linker.types import Flags, Ints

MOST_ENTRIES = 60_000
"""A search reads about this many postings. It leaves out common trigrams, which weigh little."""
_FEWEST_TRIGRAMS = 3
_MOST_INTERSECTED = 5
_BLOCK = 1 << 13
"""The sums of this many rows fit in the processor's fastest cache."""
_ALL_ROWS = np.ones(0, bool)


class Postings:
    """A row's score is the sum of its trigrams' weights and IDFs, over the root of their number."""

    def __init__(self, file: ColumnFile, name: str, count: int) -> None:
        self._trigrams = file.column(f"{name}.trigrams")
        self._rows = file.lists(name)
        self._sizes = file.column(f"{name}.sizes")
        self._count = count

    def search(
        self, queries: Sequence[Sparse], limit: int, allowed: Flags | None = None
    ) -> tuple[Ints, Ints]:
        """Pairs of a query and one of its best rows. Rows that tie with the last are dropped."""
        query, starts, ends, weights = self._affordable(queries)
        for column in (self._rows.items, self._sizes):
            column.need(starts, ends)
        rows, scores = _best_rows(
            np.searchsorted(query, np.arange(len(queries) + 1)),
            starts.astype(np.uint64),
            ends.astype(np.uint64),
            weights.astype(np.float32),
            self._rows.items.values,
            self._sizes.values,
            _ALL_ROWS if allowed is None else allowed,
            limit,
        )
        kept = scores > scores[:, -1:] * 1.0001
        return np.nonzero(kept)[0], rows[kept]

    def having(self, trigrams: Sequence[int]) -> tuple[Ints, NDArray[np.uint8]]:
        """The rows that have the rarest few of these trigrams, and how many trigrams each has."""
        known, wanted = self._trigrams.whole(), np.array(trigrams, np.uint32)
        places = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        if not len(wanted) or (known[places] != wanted).any():
            return np.empty(0, np.int64), np.empty(0, np.uint8)
        starts, ends = self._rows.bounds(places)
        rarest = np.argsort(ends - starts)[:_MOST_INTERSECTED]
        for column in (self._rows.items, self._sizes):
            column.need(starts[rarest], ends[rarest])
        postings = np.arange(starts[rarest[0]], ends[rarest[0]])
        for trigram in rarest[1:]:
            others = self._rows.items.values[starts[trigram] : ends[trigram]]
            rows = self._rows.items.values[postings]
            postings = postings[
                others[np.searchsorted(others, rows).clip(max=len(others) - 1)] == rows
            ]
        return self._rows.items.values[postings].astype(np.int64), self._sizes.values[postings]

    def _affordable(self, queries: Sequence[Sparse]) -> tuple[Ints, Ints, Ints, NDArray[Any]]:
        """The trigrams with the most weight for each posting read: query, range and weight."""
        known = self._trigrams.whole()
        query = np.repeat(np.arange(len(queries)), [len(sparse.indices) for sparse in queries])
        wanted = np.fromiter(chain.from_iterable(sparse.indices for sparse in queries), np.uint32)
        weights = np.fromiter(chain.from_iterable(sparse.values for sparse in queries), float)
        place = np.searchsorted(known, wanted)
        is_known = place < len(known)
        is_known[is_known] = known[place[is_known]] == wanted[is_known]
        query, weights, (starts, ends) = (
            query[is_known],
            weights[is_known],
            self._rows.bounds(place[is_known]),
        )
        order = np.lexsort((-weights / (ends - starts), query))
        counts, runs = (ends - starts)[order], Runs.of(query, len(queries))
        read = counts.cumsum()
        read -= (read - counts)[runs.starts[runs.owner]]
        kept = order[(read <= MOST_ENTRIES) | (runs.place < _FEWEST_TRIGRAMS)]
        idf = np.log((self._count + 1) / (ends - starts + 0.5))
        return query[kept], starts[kept], ends[kept], (weights * idf)[kept]


@compiled
def _best_rows(
    of_query: Ints,
    starts: NDArray[np.uint64],
    ends: NDArray[np.uint64],
    weights: NDArray[np.float32],
    rows: NDArray[np.uint32],
    sizes: NDArray[np.uint8],
    allowed: Flags,
    limit: int,
) -> tuple[Ints, NDArray[np.float32]]:
    """Each query's best rows and their scores, best first. An unfilled place has a score of 0."""
    best = np.zeros((len(of_query) - 1, limit), np.int64)
    scores = np.zeros(best.shape, np.float32)
    scales = (np.maximum(np.arange(256), 1) ** -0.5).astype(np.float32)
    sums, stops = np.zeros(_BLOCK, np.float32), starts.copy()
    one, within, none_left = np.uint64(1), np.uint32(_BLOCK - 1), 1 << 40
    for query in range(len(best)):
        first, last, least = of_query[query], of_query[query + 1], np.float32(0)
        block_end = 0
        while block_end < none_left:
            lowest_left = none_left
            for trigram in range(first, last):
                posting, end, weight = starts[trigram], ends[trigram], weights[trigram]
                while posting < end and rows[posting] < block_end:
                    sums[rows[posting] & within] += weight
                    posting += one
                stops[trigram] = posting
                if posting < end:
                    lowest_left = min(lowest_left, int(rows[posting]))
            # The second pass meets each sum again, reads it once and clears it.
            for trigram in range(first, last):
                for posting in range(starts[trigram], stops[trigram]):
                    row = rows[posting]
                    score = sums[row & within] * scales[sizes[posting]]
                    sums[row & within] = 0
                    if score > least and (len(allowed) == 0 or allowed[row]):
                        place = limit - 1
                        while place and scores[query, place - 1] < score:
                            scores[query, place] = scores[query, place - 1]
                            best[query, place] = best[query, place - 1]
                            place -= 1
                        scores[query, place], best[query, place] = score, row
                        least = scores[query, limit - 1]
                starts[trigram] = stops[trigram]
            block_end = (lowest_left // _BLOCK + 1) * _BLOCK
    return best, scores


class PostingsWriter:
    """Rows are added in ascending order, a batch at a time."""

    def __init__(self) -> None:
        self._batches: list[tuple[NDArray[np.uint32], Ints, NDArray[np.uint32]]] = []
        self._sizes = bytearray()

    def add(self, trigrams: Sequence[Sequence[int]]) -> None:
        """Each row's trigrams."""
        runs = Runs(np.fromiter(map(len, trigrams), np.int64, len(trigrams)))
        self.add_pairs(runs.owner, np.fromiter(chain(*trigrams), np.uint32), len(trigrams))

    def add_pairs(self, rows: Ints, trigrams: NDArray[np.uint32], count: int) -> None:
        """Add `count` rows, numbered from 0, as pairs of a row and a trigram. Pairs may repeat."""
        pairs = np.sort(trigrams.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64))
        pairs = pairs[Runs.of_equal(pairs).starts]
        pair_rows, trigrams = pairs.astype(np.uint32), (pairs >> np.uint64(32)).astype(np.uint32)
        runs = Runs.of_equal(trigrams)
        self._batches.append((trigrams[runs.starts], runs.sizes, pair_rows + len(self._sizes)))
        self._sizes += (
            np.bincount(pair_rows, minlength=count).clip(max=255).astype(np.uint8).tobytes()
        )

    def write(self, columns: ColumnWriter, name: str) -> None:
        of_batches = (trigrams for trigrams, _, _ in self._batches)
        known = np.unique(np.concatenate([np.empty(0, np.uint32), *of_batches]))
        totals = np.zeros(len(known), np.int64)
        for trigrams, counts, _ in self._batches:
            totals[np.searchsorted(known, trigrams)] += counts
        rows, free = np.empty(totals.sum(), np.uint32), Runs(totals).starts.copy()
        sizes, of_row = np.empty(len(rows), np.uint8), np.frombuffer(self._sizes, np.uint8)
        while self._batches:
            trigrams, counts, batch = self._batches.pop(0)
            places = Runs(counts).rows_from(free[known_place := np.searchsorted(known, trigrams)])
            rows[places], sizes[places] = batch, of_row[batch]
            free[known_place] += counts
        columns.column(f"{name}.trigrams", known)
        columns.lists(name, totals, rows)
        columns.column(f"{name}.sizes", sizes)
