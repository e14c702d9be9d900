"""The tests for an acronym that normal forms and keys depend on.

`linker.text.acronyms` has those that may change. Two more are stored, and need no function: the
confidence signal `acronym` is `str.isupper`, and so is the staged column `in_capitals`, to which
`merging.sql` adds limits of length.
"""


def has_several_capitals(word: str) -> bool:
    """True of `mRNA`, `ХОБЛ` and `FEVER`, whatever their length."""
    return sum(map(str.isupper, word)) > 1


def is_under_five_capitals(word: str) -> bool:
    """True of `AIDS` and `CD4`, which are too short to be taken for words in capitals."""
    return len(word) < 5 and word.isupper()


def is_plural_acronym(word: str) -> bool:
    """True of `NSAIDs`: capitals, and then a small `s`."""
    return word.endswith("s") and word[:-1].isupper()
