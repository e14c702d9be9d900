"""Finding a model's files, on disk or on the hub, and checking that they are the right ones."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from linker.encoder.cache import has_checksum, hashed
from linker.encoder.presets import PRESETS, EncoderSpec, Pooling
from linker.encoder.recipe import Recipe, UnsupportedModelError, read_json, unused_prompts
from linker.errors import ModelError, brief

log = logging.getLogger(__name__)

TUNING_FILE = "linker_tuning.json"
_SETTINGS = ["*config.json", "*token*.json", "*.index.json", "vocab.*", "merges.txt", "*.model"]
_MODULE_SETTINGS = ["modules.json", "config_sentence_transformers.json"]
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]


def cannot_load(name: str, reason: str) -> ModelError:
    return ModelError(
        f"cannot load the encoder {name}: {reason}; --encoder takes a preset "
        f"({', '.join(PRESETS)}), a Hugging Face name or a model folder"
    )


def describe(
    name: str, pooling: Pooling | None = None, live: EncoderSpec | None = None
) -> EncoderSpec:
    """Resolve a preset, hub name or folder, downloading it if need be.

    `live` is the encoder of the index being updated. If it has the same weights but leaves their
    further modules out, so does the result, so that new vectors match the stored ones.
    """
    by_hub_name = {preset.name: preset for preset in PRESETS.values()}
    preset = PRESETS.get(name) or by_hub_name.get(name)
    name = preset.name if preset else name
    is_local = Path(name).expanduser().is_dir()
    folder = _folder(name, None)
    with _reading(name, "its config.json is missing or damaged"):
        tuning = read_json(folder / TUNING_FILE, {})
        config = read_json(folder / "config.json", {})
        hidden = int(config.get("hidden_size") or config["dim"])
    weights = hashed(weight_files(folder))
    if live and live.fingerprint == weights and _has_modules(name, folder):
        log.warning(
            "this index was built without the pooling, prompt or further layers of %s, and stays "
            "so; ingest into a new index to use them",
            name,
        )
        recipe = Recipe(live.pooling)
    else:
        recipe = _recipe(name, folder)
        if unused := unused_prompts(folder):
            log.warning("%s has no default prompt, so none of %s is used", name, ", ".join(unused))
    modules = not recipe.is_plain
    recipe = replace(recipe, pooling=pooling or (preset.pooling if preset else recipe.pooling))
    return EncoderSpec(
        name=str(folder) if is_local else name,
        revision=None if is_local else folder.name,
        pooling=recipe.pooling,
        max_length=preset.max_length if preset else tuning.get("max_length", 48),
        dim=recipe.dim(hidden),
        fingerprint=_fingerprint_with_modules(weights, name, folder) if modules else weights,
        tuned_on=tuning.get("documents", []),
        modules=modules,
    )


def recipe_of(folder: Path, spec: EncoderSpec) -> Recipe:
    return replace(_recipe(spec.name, folder) if spec.modules else Recipe(), pooling=spec.pooling)


def find(spec: EncoderSpec, copy: str | None = None) -> Path:
    """The folder that should hold a release's weights. `copy` says where this machine has them."""
    copy = PRESETS[copy].name if copy in PRESETS else copy
    if copy and copy != spec.name:
        return _folder(copy, None)
    if spec.revision is None and not Path(spec.name).is_dir():
        raise ModelError(
            f"the index's encoder folder {spec.name} is not on this machine; "
            "copy it here and name the copy with --encoder or LINKER_ENCODER"
        )
    return _folder(spec.name, spec.revision, spec.modules)


def locate(spec: EncoderSpec, copy: str | None = None) -> Path:
    """Like `find`, and also checks that the weights are those that the release was built with."""
    folder = find(spec, copy)

    def fingerprint() -> str:
        weights = hashed(weight_files(folder))
        return _fingerprint_with_modules(weights, spec.name, folder) if spec.modules else weights

    files = weight_files(folder)
    if spec.modules:
        files += _layer_weights(folder, _recipe(spec.name, folder))
        files += sorted([*folder.glob("*.json"), *folder.glob("*/config.json")])
    if not has_checksum(files, spec.fingerprint, fingerprint):
        raise ModelError(
            f"the weights in {copy or folder} are not those that the index was built with "
            f"(fingerprint {spec.fingerprint[:12]}); use a copy of those, or ingest again "
            "with --encoder"
        )
    return folder


def _folder(name: str, revision: str | None, modules: bool = True) -> Path:
    path = Path(name).expanduser()
    if path.is_dir():
        folder = path.resolve()
    elif path.is_absolute() or name.startswith("."):
        raise cannot_load(name, "there is no such folder")
    else:
        folder = _download(name, revision, modules)
    if not weight_files(folder):
        raise cannot_load(name, "it has no model.safetensors or pytorch_model.bin")
    return folder


def _download(name: str, revision: str | None, modules: bool) -> Path:
    from huggingface_hub import snapshot_download

    def snapshot(patterns: list[str], offline: bool = False) -> Path:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=patterns, local_files_only=offline
            )
        )

    def with_weights(subfolder: str) -> Path:
        for weights in _WEIGHTS:
            folder = snapshot([*_SETTINGS, *_MODULE_SETTINGS, subfolder + weights])
            if weight_files(folder / subfolder):
                break
        return folder

    # A pinned revision that is in the cache needs no network.
    for weights in _WEIGHTS if revision else []:
        with suppress(OSError, ValueError):
            folder = snapshot([*_SETTINGS, weights], offline=True)
            if weight_files(folder) and not (modules and _lacks_modules(folder)):
                return folder
    try:
        folder = with_weights("")
        for path in _dense_folders(folder):
            with_weights(f"{path}/")
        return folder
    except Exception as error:  # The hub client lets its HTTP library's errors through.
        raise cannot_load(name, brief(error)) from error


def _dense_folders(folder: Path) -> list[str]:
    modules = read_json(folder / "modules.json", [])
    return [module["path"] for module in modules if module["type"].endswith(".Dense")]


def _lacks_modules(folder: Path) -> bool:
    dense = (weight_files(folder / path) for path in _dense_folders(folder))
    return not ((folder / "modules.json").is_file() and all(dense))


def weight_files(folder: Path) -> list[Path]:
    for pattern in _WEIGHTS:
        if files := sorted(folder.glob(pattern)):
            return files
    return []


def settings_files(folder: Path) -> list[Path]:
    """The model's configuration and its tokenizer, which the fingerprint does not cover."""
    return sorted({file for pattern in _SETTINGS for file in folder.glob(pattern)})


@contextmanager
def _reading(name: str, problem: str) -> Iterator[None]:
    try:
        yield
    except UnsupportedModelError as error:
        raise cannot_load(name, str(error)) from None
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise cannot_load(name, problem) from error


def _recipe(name: str, folder: Path) -> Recipe:
    with _reading(name, "its modules.json or a module's config.json is damaged"):
        return Recipe.read(folder)


def _has_modules(name: str, folder: Path) -> bool:
    try:
        return not _recipe(name, folder).is_plain
    except ModelError:
        return True


def _fingerprint_with_modules(weights: str, name: str, folder: Path) -> str:
    recipe = _recipe(name, folder)
    layers = [[layer.kind, layer.activation] for layer in recipe.layers]
    settings = json.dumps([weights, layers, recipe.prompt, recipe.pools_prompt])
    return hashed(_layer_weights(folder, recipe), settings)


def _layer_weights(folder: Path, recipe: Recipe) -> list[Path]:
    return [file for layer in recipe.layers for file in weight_files(folder / layer.path)]
