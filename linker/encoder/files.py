"""Finding a model's files, on disk or on the hub, and checking that they are the right ones."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from linker.encoder.presets import PRESETS, EncoderSpec, Pooling, Preset
from linker.errors import ModelError, brief

TUNING_FILE = "linker_tuning.json"
_SETTINGS = ["*config.json", "*token*.json", "*.index.json", "vocab.*", "merges.txt", "*.model"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]


def cannot_load(name: str, reason: str) -> ModelError:
    return ModelError(
        f"cannot load the encoder {name}: {reason}; --encoder takes a preset "
        f"({', '.join(PRESETS)}), a Hugging Face name or a model folder"
    )


def describe(name: str, pooling: Pooling | None = None) -> EncoderSpec:
    """Resolve a preset, hub name or folder, downloading it if need be."""
    preset = PRESETS.get(name) or next((p for p in PRESETS.values() if p.name == name), None)
    name = preset.name if preset else name
    local = Path(name).expanduser().is_dir()
    folder = _folder(name, None)
    try:
        tuning = _json(folder / TUNING_FILE)
        preset = preset or Preset(name, _pooling(folder), tuning.get("max_length", 48))
        config = _json(folder / "config.json")
        dim = int(config.get("hidden_size") or config["dim"])
    except (KeyError, ValueError) as error:
        raise cannot_load(name, "its config.json is missing or damaged") from error
    return EncoderSpec(
        name=str(folder) if local else name,
        revision=None if local else folder.name,
        pooling=pooling or preset.pooling,
        max_length=preset.max_length,
        dim=dim,
        fingerprint=_fingerprint(folder),
        tuned_on=tuning.get("documents", []),
    )


def locate(spec: EncoderSpec, copy: str | None = None) -> Path:
    """The folder with a release's own weights. `copy` says where this machine keeps them."""
    copy = PRESETS[copy].name if copy in PRESETS else copy
    if copy and copy != spec.name:
        folder = _folder(copy, None)
    elif spec.revision is None and not Path(spec.name).is_dir():
        raise ModelError(
            f"the index's encoder folder {spec.name} is not on this machine; "
            "copy it here and name the copy with --encoder or LINKER_ENCODER"
        )
    else:
        folder = _folder(spec.name, spec.revision)
    if _fingerprint(folder) != spec.fingerprint:
        raise ModelError(
            f"the weights in {copy or folder} are not those that the index was built with "
            f"(fingerprint {spec.fingerprint[:12]}); use a copy of those, or ingest again "
            "with --encoder"
        )
    return folder


def _folder(name: str, revision: str | None) -> Path:
    path = Path(name).expanduser()
    if path.is_dir():
        folder = path.resolve()
    elif path.is_absolute() or name.startswith("."):
        raise cannot_load(name, "there is no such folder")
    else:
        folder = _download(name, revision)
    if not _weight_files(folder):
        raise cannot_load(name, "it has no model.safetensors or pytorch_model.bin")
    return folder


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    def snapshot(weights: str, offline: bool) -> Path:
        patterns = [*_SETTINGS, weights]
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=patterns, local_files_only=offline
            )
        )

    # A pinned revision that is in the cache needs no network.
    for weights in _WEIGHTS if revision else []:
        with suppress(OSError, ValueError):
            if _weight_files(folder := snapshot(weights, offline=True)):
                return folder
    try:
        folder = snapshot(_WEIGHTS[0], offline=False)
        return folder if _weight_files(folder) else snapshot(_WEIGHTS[1], offline=False)
    except Exception as error:  # The hub client lets its HTTP library's errors through.
        raise cannot_load(name, brief(error)) from error


def _weight_files(folder: Path) -> list[Path]:
    return next((files for pattern in _WEIGHTS if (files := sorted(folder.glob(pattern)))), [])


def _fingerprint(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in _weight_files(folder):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _pooling(folder: Path) -> Pooling:
    config = _json(folder / "1_Pooling" / "config.json")
    mean = config.get("pooling_mode_mean_tokens") or config.get("pooling_mode") == "mean"
    return "mean" if mean else "cls"


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}
