"""How common a word is in everyday language."""

from functools import cache

from linker.text.stored.phrases import plain_word
from linker.text.stored.script import language


def frequency_of(word: str) -> float:
    """On Zipf's scale, where 6 is once in a thousand words. Anything under 4 counts as 0."""
    return _frequent_words(language(word)).get(word, 0.0)


@cache
def _frequent_words(lang: str) -> dict[str, float]:
    """wordfreq lists words in bands, each a hundredth of a power of ten rarer than the last."""
    from wordfreq import get_frequency_list

    bands = get_frequency_list("ru" if lang == "RUS" else "en", "small")
    frequencies = (
        (plain_word(w), 9 - at / 100) for at, band in enumerate(bands[:501]) for w in band
    )
    return dict(reversed(list(frequencies)))
