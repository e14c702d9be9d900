"""How far an encoder's nearness can be trusted, measured on phrases whose words tell nothing."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.resources import files

import msgspec
import numpy as np

from linker.encoder.presets import EncoderSpec
from linker.index.release import Release
from linker.system.caches import cache_root
from linker.text.stored.normalisers import Normaliser
from linker.types import Vectors

Trust = dict[str, float]
"""By a mention's language, the mean reciprocal rank of a lay phrase's own term among a hundred."""

_VERSION = 1


def trust_of(release: Release) -> Trust:
    """A release of version 0.5 or earlier does not have it in its manifest."""
    manifest = release.manifest
    return manifest.encoder_trust or remembered(
        manifest.encoder, release.encode, release.normaliser
    )


def remembered(
    spec: EncoderSpec, encode: Callable[[Sequence[str]], Vectors], normaliser: Normaliser
) -> Trust:
    """Each machine measures a model once."""
    key = hashlib.blake2b(f"{spec.space} {normaliser.name}".encode(), digest_size=8).hexdigest()
    path = cache_root() / f"trust{_VERSION}-{key}.json"
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Trust)
    trust = measured(encode, normaliser)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.encode(trust))
    return trust


def measured(encode: Callable[[Sequence[str]], Vectors], normaliser: Normaliser) -> Trust:
    """A term is as near as the nearer of its two names, as in an index of both languages."""
    lines = files(__package__).joinpath("probes.txt").read_text("utf-8").splitlines()
    columns = zip(*(line.split(" | ") for line in lines if not line.startswith("#")), strict=True)
    english, russian, *terms = (encode(list(map(normaliser.norm, texts))) for texts in columns)
    trust = {}
    for lang, phrases in (("ENG", english), ("RUS", russian)):
        cosines = np.max([phrases @ names.T for names in terms], axis=0)
        ranks = (cosines >= cosines.diagonal()[:, None]).sum(axis=1)
        trust[lang] = round(float(np.mean(1 / ranks)), 2)
    return trust
