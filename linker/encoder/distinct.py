"""What the encoders of both back ends do around their models."""

from collections.abc import Callable, Sequence

import numpy as np

from linker.encoder.presets import EncoderSpec
from linker.errors import ModelError
from linker.types import Vectors


def encode_distinct(
    texts: Sequence[str], spec: EncoderSpec, fill: Callable[[list[str], Vectors], None]
) -> Vectors:
    """Have `fill` write a vector for each distinct text, check them, and give one for each text."""
    positions = {text: position for position, text in enumerate(dict.fromkeys(texts))}
    vectors = np.empty((len(positions), spec.dim), np.float32)
    if positions:
        fill(list(positions), vectors)
    usable = np.linalg.norm(vectors, axis=1) > 0.5  # False for NaN too
    if not usable.all():
        raise ModelError(
            f"the encoder {spec.name} gave {int((~usable).sum())} non-finite or zero "
            "vectors; check its weights, or set LINKER_DEVICE=cpu for full precision"
        )
    return vectors[[positions[text] for text in texts]]
