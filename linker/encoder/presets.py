"""Encoders described as data."""

from dataclasses import dataclass, field
from typing import Literal

Pooling = Literal["cls", "mean"]

DEFAULT_PRESET = "bergamot"


@dataclass(frozen=True)
class Preset:
    name: str
    pooling: Pooling = "cls"
    max_length: int = 48


PRESETS = {
    "bergamot": Preset("andorei/BERGAMOT-multilingual-GAT"),
    "gebert": Preset("andorei/gebert_eng_gat", max_length=64),
    "sapbert": Preset("cambridgeltl/SapBERT-UMLS-2020AB-all-lang-from-XLMR"),
    "mini": Preset("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "mean"),
}


@dataclass(frozen=True)
class EncoderSpec:
    """The encoder of a release, as its manifest records it.

    `name` is a hub name, pinned by `revision`, or a folder. `fingerprint` is the SHA-256 of the
    weights. `tuned_on` lists the parallel keys of the documents that `loader tune` trained on.

    With `modules`, the model's own pooling, prompt and `Dense` layers apply, and the fingerprint
    covers them too. Without it they are left out, even if the model's folder has them.
    """

    name: str
    revision: str | None
    pooling: str
    max_length: int
    dim: int
    fingerprint: str
    tuned_on: list[str] = field(default_factory=list)
    modules: bool = False

    @property
    def space(self) -> str:
        """Equal for encoders whose vectors can be mixed, wherever their files lie."""
        return f"{self.fingerprint}/{self.pooling}/{self.max_length}"
