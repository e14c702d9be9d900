"""Links Russian and English biomedical mentions to UMLS concepts.

The names below are the public Python interface, with `linker.spark`. Every other module is
internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from linker.errors import InputError, LinkerError
from linker.types import Candidate, Concept, Embedding, Mention, NameMatch, Page, Result, Value

if TYPE_CHECKING:
    from linker.api import Linker
    from linker.batch.annotator import Annotator

__all__ = [
    "Annotator",
    "Candidate",
    "Concept",
    "Embedding",
    "InputError",
    "Linker",
    "LinkerError",
    "Mention",
    "NameMatch",
    "Page",
    "Result",
    "Value",
]


def __getattr__(name: str) -> object:
    """These are imported on first use, so that the encoder can be imported without the rest."""
    if name == "spark":
        return import_module("linker.spark")
    modules = {"Linker": "linker.api", "Annotator": "linker.batch.annotator"}
    if name not in modules:
        raise AttributeError(f"module 'linker' has no attribute {name!r}")
    return getattr(import_module(modules[name]), name)
