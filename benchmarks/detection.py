"""Finding mentions in raw text, on a copy of the wide benchmark's index. Linux only.

python benchmarks/detection.py DATA INDEX WORK
"""

import argparse
import io
import json
import shutil
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scoring import DEV, DOMAINS, TRAINING, measured

from linker import Linker
from linker.annotating.context import reading_of
from linker.annotating.detection.detector import Detector
from linker.index.artifacts import Artifact
from linker.index.gazetteer import GAZETTEER
from linker.index.pages import checksums_of
from linker.index.release import Release
from linker.linking.documents import Text
from linker.store import open_reader, open_writer

KINDS = {
    "Russian abstracts": "bionnel/texts/*_ru.txt",
    "English abstracts": "bionnel/texts/*_en.txt",
    "Russian notes": "domains/texts/ruccon*",
}


def run(program, *arguments):
    command = [Path(sys.executable).with_name(program), *arguments, "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def score(title, file, index, *options):
    texts = file.with_name("texts")
    found = run(
        "linker", "evaluate", file, "--texts", texts, "--detect", *options, "--index", index
    )
    cells = (
        " / ".join(f"{s[m]:.3f}" for m in ("precision", "recall", "f1"))
        for s in found["detection"].values()
    )
    print(f"| {file.stem}, {title} | {' | '.join(cells)} |", flush=True)


def rate(work, texts):
    """Words a CPU-second, with nothing cached from these texts."""
    started = time.process_time()
    work(texts)
    return sum(len(text.split()) for text in texts) / (time.process_time() - started)


def flagged_spans(detector, contents):
    texts = list(map(Text, contents))
    readings = list(map(reading_of, texts))
    found = zip(readings, detector.find(texts, readings), strict=True)
    return [reading.of(*span[:3]) for reading, spans in found for span in spans]


def speed(data, index, kind):
    texts = [path.read_text("utf-8") for path in sorted(data.glob(KINDS[kind]))]
    with closing(open_reader(index)) as store:
        flagged_spans(detector := Detector(Release.live(store)), texts[:1])
        found = rate(partial(flagged_spans, detector), texts[1:])
        print(f"{kind}, finding spans with their flags: {found:.0f} words a second")
    with Linker.open(index) as linker:
        linker.link("load the model")
        print(f"{kind}, with linking: {rate(linker.annotate_many, texts[:60]):.0f} words a second")
    rates = []
    for count in (7, 70):
        with Linker.open(index) as linker:
            linker.annotate(texts[-1]), linker.link("load the model")
            rates.append(rate(linker.annotate_many, ["\n\n".join(texts[:count])]))
    print(f"{kind}, ten times the text: {10 * rates[0] / rates[1]:.1f} times as long", flush=True)


def at_full_size(index, work):
    """Random hashes fill the gazetteer to two for each of four million names."""
    with closing(open_writer(index)) as store:
        release = Release.live(store)
        more = np.random.default_rng(0).integers(2**32, size=8_000_000, dtype=np.uint32)
        hashes = io.BytesIO(np.union1d(release.gazetteer(), more).tobytes())
        full = Artifact.announce(store, "full", len(hashes.getvalue()), checksums_of(hashes), "")
        store.write_artifact(full.name, hashes, release.manifest.layout)
        artifacts = release.manifest.artifacts | {GAZETTEER: full}
        replace(release.manifest, artifacts=artifacts).write(store)
    (note := work / "note.txt").write_text("She has asthma.")
    for arguments in (["query", "asthma"], ["annotate", note, "-o", work / "note.jsonl"]) * 2:
        seconds, memory = measured("linker", *arguments, "--index", index)
        print(f"a cold {arguments[0]}: {seconds:.1f} s, {memory} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "index", "work"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    index = shutil.copytree(args.index, args.work / "detection")
    at_full_size(shutil.copytree(args.index, args.work / "full"), args.work)
    for kind in KINDS:
        speed(args.data, index, kind)
    print("| Precision / recall / F1 | Span and type | Span and concept |\n|---|---|---|")
    score("no fit, longest", args.data / DOMAINS[3], index, "--longest")
    training = [args.data / name for name in TRAINING]
    run("loader", "fit", *training, "--texts", training[0].with_name("texts"), "--index", index)
    for name in DEV:
        score("fitted", args.data / name, index)


if __name__ == "__main__":
    main()
