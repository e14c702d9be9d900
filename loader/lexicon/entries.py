"""From the staged names to the lexicon's entries."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from linker.index import Entry
from linker.text import headword, language, words_of
from loader.lexicon.alignment import Aligner
from loader.lexicon.parts import first_parts
from loader.lexicon.synonyms import Synonyms
from loader.staging import StagedName

_WORDS_KEPT = 4
_LONGEST_ACRONYM = 6
# These bound the work that one concept can make.
_LONGEST_NAME = 8
_MOST_ENGLISH_NAMES = 10
_MOST_RUSSIAN_NAMES = 50


def learn_lexicon(
    concepts: Iterable[Sequence[StagedName]], doubted: Collection[str]
) -> Iterator[Entry]:
    """An entry for every word of the names. A doubted source teaches no translation."""
    uses: Counter[str] = Counter()
    spellings: Counter[str] = Counter()
    aligner, synonyms = Aligner(), Synonyms()
    for rows in concepts:
        written = {row.norm: words_of(row.norm) for row in rows}
        spellings.update(distinct := {word for name in written.values() for word in name})
        uses.update(set(map(headword, distinct)))
        short = (row for row in rows if 0 < len(written[row.norm]) <= _LONGEST_NAME)
        russian, english = _by_language(row for row in short if row.source not in doubted)
        words = {norm: [*map(headword, written[norm])] for norm in (*russian, *english)}
        synonyms.add(words[norm] for norm in english if english[norm])
        targets = [words[norm] for norm in islice(english, _MOST_ENGLISH_NAMES)]
        for norm in sorted(russian)[:_MOST_RUSSIAN_NAMES] if targets else ():
            aligner.add(words[norm], targets, russian[norm])
    commonest = {headword(w): w for w in sorted(spellings, key=lambda w: (spellings[w], w))}
    translations, documents = _translations(aligner, commonest)
    parts = first_parts(translations)
    translations |= parts
    alike: dict[str, dict[str, float]] = {}
    for word, other, share in synonyms.pairs():
        alike.setdefault(word, {})[commonest[other]] = share
    for word in [*uses, *parts]:
        kept = _likeliest(translations.get(word, {}))
        yield Entry(
            commonest.get(word, word),
            # The count is rounded down to a power of two, so that an update changes few entries.
            concepts=1 << uses[word].bit_length() >> 1,
            english=kept,
            learned_from={e: documents[word, e] for e in kept if (word, e) in documents},
            synonyms=_likeliest(alike.get(word, {})),
        )


def _likeliest(shares: Mapping[str, float]) -> dict[str, float]:
    ranked = sorted(shares.items(), key=lambda item: (-item[1], item[0]))
    return {word: round(share, 2) for word, share in ranked[:_WORDS_KEPT]}


def _translations(
    aligner: Aligner, commonest: Mapping[str, str]
) -> tuple[dict[str, dict[str, float]], dict[tuple[str, str], str]]:
    """Each Russian headword's translations, and the documents that alone taught some."""
    translations: dict[str, dict[str, float]] = {}
    documents = {}
    for russian, english, probability, document in aligner.translations():
        if language(russian) == "RUS":
            translations.setdefault(russian, {})[commonest[english]] = probability
            if document:
                documents[russian, commonest[english]] = document
    return translations, documents


def _by_language(rows: Iterable[StagedName]) -> tuple[dict[str, str], dict[str, bool]]:
    """The Russian names, each with the document that is its only source, and the English ones.

    Those come preferred and shortest first, each with whether a vocabulary lists it.
    """
    russian: dict[str, str] = {}
    english: dict[str, bool] = {}
    preferred = set()
    for row in rows:
        if language(row.norm) == "RUS":
            document = row.document or ""
            russian[row.norm] = document if russian.get(row.norm, document) == document else ""
        elif row.lang == "ENG" and not _is_acronym(row):
            english[row.norm] = english.get(row.norm, False) or row.document is None
            if row.preferred:
                preferred.add(row.norm)
    order = sorted(english, key=lambda norm: (norm not in preferred, norm.count(" "), norm))
    return russian, {norm: english[norm] for norm in order}


def _is_acronym(row: StagedName) -> bool:
    """An acronym stands for a whole name, so it is left out of the alignment of words."""
    return row.text.isupper() and len(row.text) <= _LONGEST_ACRONYM
