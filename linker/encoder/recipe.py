"""What a sentence-transformers folder says must happen around its transformer."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
"""In the order in which several poolings are joined."""
_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid")
_DENSE_DEFAULTS = {
    "module_input_name": "sentence_embedding",
    "module_output_name": "sentence_embedding",
    "use_residual": False,
}


class UnsupportedModelError(Exception):
    """The folder asks for something that we cannot do, and must not silently leave out."""


@dataclass(frozen=True)
class Layer:
    """A `Dense` layer, whose weights are in the subfolder `path`, or a `Normalize`."""

    kind: str
    path: str
    activation: str = "Identity"
    dim: int = 0


@dataclass(frozen=True)
class Recipe:
    """`pooling` names one mode, or several joined by `+`. `prompt` goes before every text."""

    pooling: str = "cls"
    layers: tuple[Layer, ...] = ()
    prompt: str = ""
    pools_prompt: bool = True

    @property
    def is_plain(self) -> bool:
        return self in (Recipe("cls"), Recipe("mean"))

    def dim(self, hidden: int) -> int:
        dense = [layer.dim for layer in self.layers if layer.kind == "Dense"]
        return dense[-1] if dense else hidden * len(self.pooling.split("+"))

    def pooling_config(self) -> dict[str, object]:
        """As flags, which every version of the library reads, unless they would lose the order."""
        modes = self.pooling.split("+")
        config: dict[str, object] = {flag: mode in modes for flag, mode in _POOLING_FLAGS.items()}
        if _pooling(config) != self.pooling:
            config = {"pooling_mode": modes}
        return config | {"include_prompt": self.pools_prompt}

    @classmethod
    def read(cls, folder: Path) -> Self:
        pooling = read_json(folder / "1_Pooling" / "config.json", {})
        layers = []
        for position, module in enumerate(read_json(folder / "modules.json", [])):
            path, kind = module["path"], _kind(module)
            config = read_json(folder / path / "config.json", {})
            if (position, kind) == (1, "Pooling"):
                pooling = config
            elif position > 1 and kind in ("Dense", "Normalize"):
                layers.append(_dense(path, config) if kind == "Dense" else Layer(kind, path))
            elif (position, kind, path) != (0, "Transformer", ""):
                raise UnsupportedModelError(f"its module {module['type']} is not supported")
        while layers and layers[-1].kind == "Normalize":
            layers.pop()  # every vector is normalised in the end
        settings = read_json(folder / "config_sentence_transformers.json", {})
        name = settings.get("default_prompt_name")
        prompt = settings["prompts"][name] if name else ""
        pools_prompt = pooling.get("include_prompt", True) or not prompt
        return cls(_pooling(pooling), tuple(layers), prompt, pools_prompt)


def unused_prompts(folder: Path) -> list[str]:
    """Names and mentions share one vector, so only a default prompt can apply."""
    settings = read_json(folder / "config_sentence_transformers.json", {})
    prompts = {} if settings.get("default_prompt_name") else settings.get("prompts") or {}
    return [name for name, text in prompts.items() if text]


def read_json(path: Path, missing: Any) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else missing


def _kind(module: dict[str, str]) -> str:
    """The class's name. Empty unless it is the library's, with files inside the model's folder."""
    package, name = module["type"].partition(".")[0], module["type"].rpartition(".")[2]
    inside = module["path"] != ".." and Path(module["path"]).name == module["path"]
    return name if package == "sentence_transformers" and inside else ""


def _pooling(config: dict[str, Any]) -> str:
    if not config:
        return "cls"
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
    modes = config.get("pooling_mode") or flagged or ["mean"]
    if isinstance(modes, str):
        modes = [modes]
    if unknown := [mode for mode in modes if mode not in _POOLING_FLAGS.values()]:
        raise UnsupportedModelError(f"its pooling {unknown[0]} is not supported")
    return "+".join(modes)


def _dense(path: str, config: dict[str, Any]) -> Layer:
    function = config.get("activation_function") or "torch.nn.Tanh"
    activation = function.rpartition(".")[2]
    if not function.startswith("torch.") or activation not in _ACTIVATIONS:
        raise UnsupportedModelError(f"the activation {function} of its {path} is not supported")
    for option, default in _DENSE_DEFAULTS.items():
        if config.get(option) not in (None, default):
            raise UnsupportedModelError(f"the option {option} of its {path} is not supported")
    return Layer("Dense", path, activation, config["out_features"])
