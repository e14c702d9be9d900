"""The output folder: a checkpoint while training runs, a model once it has finished."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from linker.encoder.files import TUNING_FILE
from linker.encoder.presets import EncoderSpec
from linker.encoder.recipe import Recipe
from linker.errors import InputError, brief
from loader.training.tune.settings import TuneOptions

CHECKPOINT = "checkpoint.safetensors"


def check(settings: TuneOptions) -> None:
    folder = settings.output
    interrupted = (folder / CHECKPOINT).is_file()
    if settings.resume and not interrupted:
        raise InputError(f"{folder} holds no checkpoint; start afresh, without --resume")
    if not settings.resume and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        remedy = "add --resume to go on from its checkpoint" if interrupted else "name a new one"
        raise InputError(f"{folder} is not an empty folder; {remedy}")


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    from safetensors import SafetensorError

    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"cannot use {folder}: {brief(error)}; check its permissions and the free space"
        ) from None


def describe_model(
    folder: Path, spec: EncoderSpec, recipe: Recipe, hidden: int, documents: set[str]
) -> None:
    """Record the recipe as sentence-transformers does, and which documents the model has seen."""
    kinds = {"": "Transformer", "1_Pooling": "Pooling"} | {x.path: x.kind for x in recipe.layers}
    prompts = {"prompts": {"name": recipe.prompt}, "default_prompt_name": "name"}
    files: dict[str, object] = {
        "modules.json": [
            {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for i, (path, kind) in enumerate(kinds.items())
        ],
        "config_sentence_transformers.json": prompts if recipe.prompt else {},
        "sentence_bert_config.json": {"max_seq_length": spec.max_length},
        "1_Pooling/config.json": {"word_embedding_dimension": hidden, **recipe.pooling_config()},
        TUNING_FILE: {
            "format": 1,
            "base_fingerprint": spec.fingerprint,
            "max_length": spec.max_length,
            "documents": sorted(documents | set(spec.tuned_on)),
        },
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=1))
