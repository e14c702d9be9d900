"""Document identifiers and character spans."""

import hashlib
import re

from linker.errors import InputError
from linker.umls import parse_language

_LANGUAGE_SUFFIX = re.compile(r"[_.-](ru|en|rus|eng)$", re.IGNORECASE)
_SPAN = re.compile(r"\s*([0-9]{1,12})\s*[-–]\s*([0-9]{1,12})\s*")


def fingerprint(text: str) -> str:
    """A short stable hash, stored where the text itself need not be."""
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


def family(document_id: str) -> str:
    """One key for a document and its translation: `123_ru` and `123_en` are one family."""
    return fingerprint(_LANGUAGE_SUFFIX.sub("", document_id))


def document_language(document_id: str) -> str | None:
    suffix = _LANGUAGE_SUFFIX.search(document_id)
    return parse_language(suffix[1]) if suffix else None


def parse_spans(spans: str) -> tuple[tuple[int, int], ...]:
    """`"472-476,492-500"` as pairs of offsets."""
    parsed = []
    for part in re.split("[,;]", spans):
        found = _SPAN.fullmatch(part)
        if not found or int(found[1]) > int(found[2]):
            raise InputError(f"malformed spans {spans[:40]!r}; write 12-20 or 12-20,31-35")
        parsed.append((int(found[1]), int(found[2])))
    return tuple(parsed)
