"""Linking against one release: the whole flow."""

from collections.abc import Iterator, Sequence
from typing import Self

from linker.confidence import FIT_VERSION, confidence
from linker.encoder import Encoder, LazyEncoder
from linker.errors import StoreError
from linker.evidence import Evidence
from linker.progress import progress
from linker.rank import Ranking, language_weights, rank_as_published, rank_document
from linker.reading import Reading, batches, read
from linker.retrieve import Hit, Query, Retriever
from linker.store.base import Store
from linker.store.manifest import Manifest, Pointer
from linker.types import Candidate, Mention, Mode, Result


class Release:
    """A manifest and the caches that are valid for it alone."""

    def __init__(self, store: Store, manifest: Manifest, encoder: Encoder) -> None:
        if manifest.fit and manifest.fit.version != FIT_VERSION:
            raise StoreError(
                f"release {manifest.release} has a fit of version {manifest.fit.version}, which "
                "this program cannot apply; upgrade the program"
            )
        self.store = store
        self.manifest = manifest
        self.encoder = encoder
        self.normaliser = manifest.normaliser
        self.retriever = Retriever(store, manifest, encoder)
        self.doubted = frozenset(source.name for source in manifest.sources if source.doubted)
        self._weights = language_weights(manifest.fit)

    @classmethod
    def live(cls, store: Store, encoder_copy: str | None = None) -> Self:
        """The release that is live now, for work that must stay with one."""
        manifest = Manifest.read(store, Pointer.require(store).live)
        return cls(store, manifest, LazyEncoder(manifest.encoder, encoder_copy))

    def link(self, mentions: Sequence[Mention], mode: Mode, top_k: int) -> list[Result]:
        results: dict[int, Result] = {}
        with progress("linking", "mentions", len(mentions)) as bar:
            for batch, documents, found in self.retrieve(mentions, mode, top_k):
                gathered: dict[object, tuple[Evidence, float | None]] = {}
                for positions, readings in zip(batch, documents, strict=True):
                    if mode == "paper":
                        rankings = [rank_as_published(found[r.query]) for r in readings]
                    else:
                        rankings = rank_document(
                            readings, found, self.doubted, self._weights, gathered
                        )
                    for at, reading, ranking in zip(positions, readings, rankings, strict=True):
                        results[at] = self._result(reading, ranking, mode, top_k)
                    bar.update(len(positions))
        return [results[position] for position in range(len(mentions))]

    def retrieve(
        self, mentions: Sequence[Mention], mode: Mode, top_k: int
    ) -> Iterator[tuple[list[list[int]], list[list[Reading]], dict[Query, list[Hit]]]]:
        """Batch by batch: each document's positions, its readings, and the hits of them all."""
        for batch in batches(mentions):
            documents = [
                read([mentions[i] for i in positions], self.normaliser, mode, top_k)
                for positions in batch
            ]
            queries = (query for d in documents for reading in d for query in reading.queries)
            yield batch, documents, self.retriever.retrieve(queries)

    def _result(self, reading: Reading, ranking: Ranking, mode: Mode, top_k: int) -> Result:
        fit = self.manifest.fit if mode == "best" else None
        ranked = zip(ranking.hits[:top_k], ranking.scores.tolist(), strict=False)
        return Result(
            text=reading.text,
            type=reading.query.group,
            lang=reading.lang,
            norm=reading.query.norm,
            release=self.manifest.release,
            entropy=ranking.entropy,
            confidence=confidence(fit, reading, ranking) if fit else None,
            abstained=not ranking.hits,
            candidates=tuple(_candidate(reading, hit, score) for hit, score in ranked),
        )


def _candidate(reading: Reading, hit: Hit, score: float) -> Candidate:
    # Entries are cached, so callers get copies of what they could change.
    entry = hit.entry
    return Candidate(
        cui=entry.cui,
        name=entry.names[0],
        lang=reading.query.lang or entry.lang,
        type=hit.group,
        score=score,
        match=hit.match,
        similarity=hit.similarity,
        preferred=dict(sorted(entry.preferred.items())),
        semantic_types=list(entry.semantic_types),
        codes={source: list(codes) for source, codes in sorted(entry.codes.items())},
    )
