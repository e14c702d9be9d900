"""An ingest that reports each step on the store, so that a test can kill it there.

It replays vectors that the real model made, which spares each process the import of torch.
"""

import json
import sys
from pathlib import Path

import numpy as np
from support import Remembering, opened

from linker.encoder.presets import EncoderSpec
from loader.building.flow import ingest
from loader.building.settings import Options

STEPS = [
    *("write", "erase", "create", "clone", "upsert", "delete", "finish"),
    *("write_artifact", "drop", "point_collection_aliases"),
]


def announce(store, name):
    step = getattr(store, name)

    def announced(subject, *arguments):
        print(name, str(subject).split("/")[0] if name == "write" else "", flush=True)
        sys.stdin.readline()
        return step(subject, *arguments)

    setattr(store, name, announced)


if __name__ == "__main__":
    location, source, release, recording = sys.argv[1:]
    recorded = json.loads(Path(recording).read_text())
    vectors = {text: np.array(v, dtype=np.float32) for text, v in recorded["vectors"].items()}
    with opened(location) as store:
        for name in STEPS:
            announce(store, name)
        model = EncoderSpec(**recorded["spec"]), Remembering(None, vectors)
        ingest(store, [Path(source)], Options(release=release, force=True), model)
