"""A source's checksum, by which a release's manifest says what it was made from."""

import hashlib
from collections.abc import Sequence

from linker.tables import streams
from loader.sources.downloads import Member


def checksum(files: Sequence[Member]) -> str:
    """One file's SHA-256. For several, that of their sorted lines of a SHA-256 and a name."""
    digests = [(file.name, _digest(file)) for file in files]
    if len(digests) == 1:
        return f"sha256:{digests[0][1]}"
    lines = "".join(f"{digest}  {streams.spelt(name)}\n" for name, digest in sorted(digests))
    return f"sha256:{hashlib.sha256(lines.encode()).hexdigest()}"


def _digest(file: Member) -> str:
    digest = hashlib.sha256()
    with streams.reading(file.where), file.open() as raw:
        while block := raw.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
