"""What speaks for each candidate concept of a mention, as a row of named features."""

from collections.abc import Collection, Mapping, Sequence
from math import exp, log1p
from typing import NamedTuple

import numpy as np

from linker.reading import Reading
from linker.retrieve import Hit, Query
from linker.text.likeness import Shape, shape, sound_key
from linker.types import Floats


class Features(NamedTuple):
    """ "Believed" names are in a vocabulary or in an annotation source that is not doubted."""

    similarity: float
    """Cosine of the concept's nearest name."""
    closeness: float
    """The same, falling off quickly below 1."""
    votes: float
    """How many of its names are near."""
    trigrams: float
    stems_found: float
    """Of the mention's words, the share in the most alike name."""
    stems_covered: float
    """Of that name's words, the share in the mention."""
    marks_differ: float
    other_script: float
    """Its nearest name is in another script than the mention."""
    other_script_similarity: float
    near_spelling: float
    """The square of `trigrams`: a spelling that is almost the same counts for more."""
    sounds_alike: float
    """It has a name with the mention's consonants, in either script."""
    exact: float
    variant: float
    """Matched by key only."""
    doubted_match: float
    """Matched by a name that only doubted sources give it."""
    same_spelling: float
    name_documents: float
    name_share: float
    """Its part of all believed documents that annotated the matched names."""
    name_listed: float
    name_preferred: float
    concept_documents: float
    concept_listed: float
    concept_doubted: float
    """Only doubted sources know the concept."""
    short_form: float
    """The mention is a believed name of the concept, but the document spells it out."""
    short_form_documents: float


class Evidence(NamedTuple):
    """One row a concept. `hits` holds the name that shows best why each was found."""

    hits: list[Hit]
    features: Floats


def gather(
    reading: Reading, found: Mapping[Query, Sequence[Hit]], doubted: Collection[str]
) -> Evidence:
    query = reading.meaning
    by_concept: dict[str, list[Hit]] = {}
    for hit in found[query]:
        by_concept.setdefault(hit.entry.cui, []).append(hit)
    short: dict[str, list[Hit]] = {}
    for hit in found[reading.query] if reading.long_form else ():
        if hit.match != "search":
            short.setdefault(hit.entry.cui, []).append(hit)
            by_concept.setdefault(hit.entry.cui, [])

    def believed(counts: Mapping[str, int]) -> int:
        return sum([n for source, n in counts.items() if source not in doubted]) if counts else 0

    looked_up = [hit for hit in found[query] if hit.match != "search"]
    all_documents = sum(believed(hit.entry.counts) for hit in looked_up)
    nearest, farthest = (found[query][i].similarity if found[query] else 0.0 for i in (0, -1))
    mention, in_latin = shape(query.norm), query.norm.isascii()
    consonants = sound_key(query.norm)
    shown, rows = [], []
    for cui, hits in by_concept.items():
        matched = [hit for hit in hits if hit.match != "search"]
        sound = [hit for hit in matched if hit.entry.listed or believed(hit.entry.counts)]
        abbreviated = [hit.entry for hit in short.get(cui, ())]
        best = (sound or short.get(cui) or matched or hits)[0]
        entry = best.entry
        similarity = 1.0 if matched else hits[0].similarity if hits else farthest
        documents = sum([believed(hit.entry.counts) for hit in sound])
        short_documents = sum([believed(e.counts) for e in abbreviated])
        concept_documents = believed(entry.concept_counts)
        exact = bool(sound) and best.match == "exact"
        spelt = [hit.entry for hit in sound] if not reading.long_form else abbreviated
        spelling = (1.0, 1.0, 1.0, 0.0) if matched else _likeness(mention, hits)
        across = not matched and entry.norm.isascii() != in_latin
        rows.append(
            Features(
                similarity,
                exp(10 * (similarity - 1)),
                log1p(sum([exp(20 * (hit.similarity - nearest)) for hit in hits])),
                *spelling,
                across,
                across * (similarity - 0.8),
                spelling[0] ** 2,
                not matched and any(consonants in hit.entry.keys for hit in hits),
                exact,
                bool(sound) and not exact,
                bool(matched) and not sound,
                any(reading.text in e.names for e in spelt),
                log1p(documents),
                documents / (all_documents + 0.5),
                log1p(sum([hit.entry.listed for hit in sound])),
                any(hit.entry.is_preferred for hit in sound),
                log1p(concept_documents),
                log1p(entry.concept_listed),
                not (entry.concept_listed or concept_documents),
                bool(short_documents or any(e.listed for e in abbreviated)),
                log1p(short_documents),
            )
        )
        # The long form is not what was written, so a match on it is a variant.
        through_long_form = reading.long_form and sound and best.match == "exact"
        shown.append(best._replace(match="variant") if through_long_form else best)
    return Evidence(shown, np.array(rows, dtype=float).reshape(-1, len(Features._fields)))


def _likeness(mention: Shape, hits: Sequence[Hit]) -> tuple[float, float, float, float]:
    """The four features of spelling, for the name that shares most trigrams with the mention."""
    most, closest = -1.0, None
    for hit in hits:
        name = shape(hit.entry.norm)
        dice = (
            2 * len(mention.trigrams & name.trigrams) / (len(mention.trigrams) + len(name.trigrams))
        )
        if dice > most:
            most, closest = dice, name
    if closest is None:
        return 0.0, 0.0, 0.0, 0.0
    shared = len(mention.stems & closest.stems)
    differ = mention.marks != closest.marks
    return most, shared / len(mention.stems), shared / len(closest.stems), differ
