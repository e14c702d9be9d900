"""How far each annotation source is trusted, judged from the names that sources share.

Disagreement alone does not say who is wrong. So sources are first ordered by what speaks for
each on its own: agreement with the vocabularies, and with itself from document to document. Each
is then judged against the vocabularies and the trusted sources before it.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from linker.errors import InputError
from linker.index.manifest import Source
from loader.building.staging.database import Label, Staging
from loader.sources.records import OpenSource

# With little overlap, a source is taken to be as good as sound annotation usually is.
_USUAL_AGREEMENT = 0.8
_USUAL_WEIGHT = 10

_Votes = dict[str, Counter[str]]


def judge_sources(
    staging: Staging, sources: Sequence[OpenSource], given: Mapping[str, float]
) -> list[Source]:
    """Describe the sources for the manifest. `given` overrides the trust found."""
    annotated = [source.name for source in sources if source.kind == "annotations"]
    everyone = {source.name for source in sources}
    trusted = everyone - set(annotated)
    names = _contested_names(staging.labels()) if annotated else []

    def standing(source: str) -> tuple[float, int]:
        with_vocabularies = _smoothed(_agreements(names, source, trusted))
        return with_vocabularies * _smoothed(_consistency(names, source)), staging.rows[source]

    judged = {}
    for name in sorted(annotated, key=standing, reverse=True):
        with_rest = _agreements(names, name, everyone - {name})
        judged[name] = Source(
            name,
            "annotations",
            staging.rows[name],
            trust=given.get(name, round(_smoothed(_agreements(names, name, trusted)), 3)),
            trust_given=name in given,
            compared=len(with_rest),
            agreement=round(sum(with_rest) / len(with_rest), 3) if with_rest else None,
        )
        if not judged[name].doubted:
            trusted.add(name)
    described = [
        judged.get(source.name)
        or Source(
            source.name,
            source.kind,
            staging.rows[source.name],
            version=source.version,
            is_classification=source.name in staging.classifications,
        )
        for source in sources
    ]
    return [replace(d, checksum=s.checksum) for d, s in zip(described, sources, strict=True)]


def given_trust(
    sources: Sequence[OpenSource], named: Mapping[str, float | None], earlier: Iterable[Source] = ()
) -> dict[str, float]:
    """The levels that the user set, now or in an earlier release. None takes one back."""
    annotated = [source.name for source in sources if source.kind == "annotations"]
    if unknown := [name for name in named if name not in annotated]:
        raise InputError(
            f"--trust names {unknown[0]}, which is not an annotation source here; "
            f"those are: {', '.join(annotated) or 'none'}"
        )
    levels = {source.name: source.trust for source in earlier if source.trust_given}
    return {name: level for name, level in {**levels, **named}.items() if level is not None}


def _contested_names(labels: Iterable[Label]) -> list[_Votes]:
    """Votes by source and concept, for each name labelled more than once."""
    names = []
    for _, same in groupby(labels, lambda label: (label.group, label.norm)):
        votes: _Votes = {}
        for label in same:
            votes.setdefault(label.source, Counter())[label.cui] = max(label.documents, 1)
        if sum(concepts.total() for concepts in votes.values()) > 1:
            names.append(votes)
    return names


def _agreements(names: Iterable[_Votes], source: str, others: Collection[str]) -> list[float]:
    """For each shared name, the share of the source's votes that go to a concept of the others."""
    shares = []
    for votes in names:
        theirs = {cui for other in others for cui in votes.get(other, ())}
        if theirs and (ours := votes.get(source)):
            shares.append(sum(ours[cui] for cui in theirs) / ours.total())
    return shares


def _consistency(names: Iterable[_Votes], source: str) -> list[float]:
    """For each repeated name, the chance that two of the source's documents agree on it."""
    repeated = (counts for votes in names if (counts := votes.get(source)) and counts.total() > 1)
    return [
        sum(n * (n - 1) for n in counts.values()) / (counts.total() * (counts.total() - 1))
        for counts in repeated
    ]


def _smoothed(shares: Sequence[float]) -> float:
    return (sum(shares) + _USUAL_AGREEMENT * _USUAL_WEIGHT) / (len(shares) + _USUAL_WEIGHT)
