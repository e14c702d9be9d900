"""The cache of exported models: finding one, checking it, and having it made."""

import logging
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec
from filelock import FileLock

from linker.encoder.cache import cache_folder, has_checksum, hashed
from linker.encoder.files import settings_files, weight_files
from linker.encoder.presets import EncoderSpec
from linker.errors import ModelError
from linker.system import scratch

log = logging.getLogger(__name__)

FORMAT = 1
"""Raise it with any change to what an export holds, or to how it is made."""
RECORD = "export.json"
TOKENIZER = "tokenizer.json"
WEIGHTS = "weights.bin"
GRAPHS = {"float32": "float32.onnx", "int8": "int8.onnx"}
STARTED = "the model is loaded"
UNREADABLE, NO_ROOM = 3, 4
"""The child's exit statuses for failures that are not remembered. Its last line is the reason."""
_LIBRARIES = ("onnxruntime", "tokenizers", "torch", "transformers")


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The outcome of an export. With a `failure`, the model does not export and has no files.

    `may_pad` says that padding changed no int8 vector. Where it changes the order of a sum,
    rounding to int8 magnifies the difference.
    """

    failure: str
    checksum: str
    int8_is_close: bool
    may_pad: bool


def data_files(folder: Path) -> list[Path]:
    return [folder / name for name in (TOKENIZER, WEIGHTS, *GRAPHS.values())]


def export_folder(model: Path, spec: EncoderSpec) -> Path:
    """Named after all that decides the vectors, wherever the model's files lie."""
    files = settings_files(model)
    identity = [spec.space, spec.modules, [file.name for file in files], *map(version, _LIBRARIES)]
    return cache_folder() / f"onnx-{FORMAT}" / hashed(files, repr(identity))[:32]


def may_export(model: Path, spec: EncoderSpec) -> bool:
    """False if an export has failed before, or if there is none and no place for one."""
    folder = export_folder(model, spec)
    if record := _read_record(folder):
        return not record.failure
    with suppress(OSError):
        folder.parent.mkdir(parents=True, exist_ok=True)
    return os.access(folder.parent, os.W_OK)


def _read_record(folder: Path) -> Record | None:
    try:
        return msgspec.json.decode((folder / RECORD).read_bytes(), type=Record)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def exported(model: Path, spec: EncoderSpec) -> tuple[Path, Record]:
    """Exports the model unless the cache has it whole. `OSError` means that it cannot be now."""
    folder = export_folder(model, spec)
    if record := _whole(folder):
        return folder, record
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if record := _whole(folder):
            return folder, record
        if folder.exists():
            log.warning("the export of %s in %s is damaged, and is made again", spec.name, folder)
            shutil.rmtree(folder, ignore_errors=True)
        # What a killed export has left must not count against the free space.
        scratch.sweep(folder.parent)
        needed = 2 * sum(file.stat().st_size for file in weight_files(model))
        if shutil.disk_usage(folder.parent).free < needed:
            raise OSError(f"{folder.parent} has less than {needed / 1e9:.1f} GB free")
        with scratch.atomically(folder, is_folder=True, durable=True) as draft:
            _run_export(model, spec, draft)
        if record := _whole(folder):
            return folder, record
    raise OSError(f"{folder} does not keep what is written to it")


def _whole(folder: Path) -> Record | None:
    """The export's record, unless a file of it is missing or damaged."""
    record, files = _read_record(folder), data_files(folder)
    if record is None or record.failure:
        return record
    try:
        return record if has_checksum(files, record.checksum, lambda: hashed(files)) else None
    except OSError:
        return None


def _run_export(model: Path, spec: EncoderSpec, output: Path) -> None:
    """In a child process, so that this one never holds torch.

    That is a program and not a `Worker`, because a model is also loaded in users' scripts and
    pools. `multiprocessing` would run such a script again, and lets no pool's worker have a child.
    """
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "linker.encoder.onnx.export", model, output],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
        errors="replace",
    ) as child:
        assert child.stdin and child.stdout
        # The child ends as soon as its input is closed, as it is when this process dies.
        print(msgspec.json.encode(spec).decode(), file=child.stdin, flush=True)
        last_line = ""
        for line in child.stdout:
            if (last_line := line.strip()) == STARTED:
                log.info("exporting %s to ONNX; this is done once", spec.name)
        status = child.wait()
    if status == UNREADABLE:
        raise ModelError(last_line)
    if status:
        raise OSError(last_line if status == NO_ROOM else f"the export ended with status {status}")
