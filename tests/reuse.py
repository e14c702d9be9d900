"""What the tests do only once: loading the real model, and building an index from given sources."""

import hashlib
import os
import pickle
import subprocess
from pathlib import Path

from filelock import FileLock

from linker.system.caches import cache_root


def share_loaded_models():
    """Make the libraries load each tokenizer and each graph of the machine's cache only once.

    All of the project's own code still runs at every opening. A test that sets LINKER_CACHE has
    its files elsewhere, so they are read each time. The float32 and int8 graphs are two files.
    """
    import linker.encoder.onnx  # noqa: F401, I001 - it must come first, to turn telemetry off
    import onnxruntime
    from tokenizers import Tokenizer

    folder = cache_root()
    Tokenizer.from_file = staticmethod(_once_for_each_file(Tokenizer.from_file, folder))
    onnxruntime.InferenceSession = _once_for_each_file(onnxruntime.InferenceSession, folder)


def _once_for_each_file(read, folder):
    loaded = {}

    def read_once(path, *arguments, **options):
        if not (isinstance(path, str | Path) and Path(path).is_relative_to(folder)):
            return read(path, *arguments, **options)
        if path not in loaded:
            loaded[path] = read(path, *arguments, **options)
        return loaded[path]

    return read_once


class FirstIngests:
    """Keeps the index that an ingest into an empty folder gave, and copies it for the next alike.

    `folder` is shared by the processes of a test run. While it is None, every ingest is run.
    """

    folder = None

    def can_copy(self, location, sources):
        is_new_folder = "://" not in str(location) and not os.path.lexists(location)
        return self.folder and is_new_folder and all(Path(source).exists() for source in sources)

    def copy_or_run(self, location, sources, options, ingest):
        kept = self.folder / _digest(sources, options)
        report_file = kept.with_suffix(".report")
        with FileLock(kept.with_suffix(".lock")):
            if report_file.exists():
                copy_index(kept, location)
                return pickle.loads(report_file.read_bytes())
            report = ingest()
            if report.published:
                copy_index(location, kept)
                report_file.write_bytes(pickle.dumps(report))
            return report


def _digest(sources, options):
    digest = hashlib.sha256(repr(options).encode())
    for source in map(Path, sources):
        for path in [source, *sorted(source.rglob("*"))]:
            digest.update(repr((path.relative_to(source.parent), path.stat().st_size)).encode())
            if path.is_file():
                digest.update(path.read_bytes())
    return digest.hexdigest()


def copy_index(source, target):
    """An index's files are sparse. `cp` keeps their holes, and `shutil` would fill 270 MB."""
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-Rp", source, target], check=True)
    return target


first_ingests = FirstIngests()
