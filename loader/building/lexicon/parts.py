"""Word parts, from words that differ by one: `вирусный` and `противовирусный` give `противо-`."""

from collections import Counter
from collections.abc import Mapping

from linker.text.stored.spelling import splits

_FEWEST_WORDS = 2


def first_parts(english: Mapping[str, Mapping[str, float]]) -> dict[str, dict[str, float]]:
    """From each Russian word's translations, those of the parts that several words start with."""
    seen: dict[str, Counter[str]] = {}
    for word, translations in english.items():
        for part, rest in splits(word):
            starts = {
                whole.removesuffix(end)
                for whole in translations
                for end in english.get(rest, ())
                if whole.endswith(end) and len(whole) > len(end)
            }
            if starts:
                seen.setdefault(f"{part}-", Counter()).update(sorted(starts))
    return {
        part: {start: n / (starts.total() + 1) for start, n in starts.items() if n >= _FEWEST_WORDS}
        for part, starts in seen.items()
        if max(starts.values()) >= _FEWEST_WORDS
    }
