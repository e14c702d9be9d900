"""Calls for the service's background process, which must be able to import them."""

import os
import tempfile
import time


def held(folder, _linker):
    """Leaves a temporary file, and lasts until the folder has a file named `go`."""
    (folder / "draft").write_text(tempfile.mkstemp()[1])
    (folder / "draft").rename(folder / "begun")
    while not (folder / "go").exists():
        time.sleep(0.02)
    return os.getpid()


def failing(_linker):
    raise ValueError(lambda: "this cannot be pickled")
