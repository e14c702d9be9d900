"""What a text says of a mention: whether it is denied, doubted, imagined, past or another's."""

from linker.assertion.cues import FLAGS, Cues, built_in_cues, cues_with
from linker.assertion.reading import Assertion, Reading, denies_its_finding
from linker.assertion.sections import Section

__all__ = [
    "FLAGS",
    "Assertion",
    "Cues",
    "Reading",
    "Section",
    "built_in_cues",
    "cues_with",
    "denies_its_finding",
]
