"""Has a released version write a small index, and saves it with its sources and its answers.

PYTHONPATH=CHECKOUT python tests/released/record.py 0.5 WORK [--server URL#NAME] [-o ARCHIVE]

CHECKOUT holds that version's code. A second run in the same WORK, with a later version, only
updates the index. An archive that has been committed is never rewritten.
"""

import argparse
import json
import os
import subprocess
from dataclasses import asdict
from pathlib import Path

from dumps import dump
from sources import write_sources

from linker import Linker
from loader.cli import main as loader

MENTIONS = [
    *("glass fever", "стеклянной лихорадкой", "pane ague", "shard sickness", "polishing agent"),
    *("frosted skin", "wax palsy", "vitrol", "lens test 7", "glass fevr", "oak paralysis"),
    *("hot heads", "lost her glasses", "Glazex", "Глазекс Дуо", "migraine", "головная боль"),
]
CONCEPTS = [f"C90000{number:02}" for number in (1, 2, 3, 4, 5, 7, 9, 10, 20, 30, 40)]
NOTE = "Her notes mention wobblitis today. No glass cough. We then discussed migraine."


def sources_of(version):
    """An annotation source comes first, so that its names win their ties."""
    sources = ["gold.tsv", "META", "noisy.tsv"]
    return sources + ["meddra"] * (version >= 0.4) + ["aliases.tsv"] * (version >= 0.5)


def run(index, *arguments):
    loader([*arguments, "--index", index], standalone_mode=False)


def answers(index, version):
    """The live release's, by mode. Each has a method of `Linker`, its argument and its result."""
    calls = {"paper": [("link_many", MENTIONS)], "best": [("link_many", MENTIONS)]}
    calls["best"] += [("concept", cui) for cui in CONCEPTS]
    if version >= 0.2:
        calls["best"] += [("annotate", NOTE), ("concepts_by_code", "SNOMEDCT_US:100")]
    answered = {}
    for mode, questions in calls.items():
        with Linker.open(index, mode=mode) as linker:
            answered[mode] = [(m, given, getattr(linker, m)(given)) for m, given in questions]
    return json.loads(json.dumps(answered, default=asdict))


def record(index, version):
    recorded, sources = {"releases": {}}, sources_of(version)

    def publish(release, *command):
        run(index, *command, "--release", release)
        recorded["releases"][release] = {"version": version, "answers": answers(index, version)}

    if Path("answers.json").exists():
        recorded = json.loads(Path("answers.json").read_text("utf-8"))
        last = "updated"
    else:
        write_sources(Path())
        publish("first", "ingest", *sources, "--encoder", "mini", "--trust", "gold=0.9")
        without_tagger = ["--no-detection"] * (0.2 <= version < 0.5)
        publish("fitted", "fit", "gold.tsv", "--texts", "texts", *without_tagger)
        last = "second"
    if version >= 0.2:
        run(index, "correct", "hot heads", "C9000001", "--who", "coder")
        run(index, "correct", "lost her glasses", "--none", "--who", "coder")
    recorded["sources"] = [*sources, "more.tsv"]
    publish(last, "ingest", *recorded["sources"])
    if version >= 0.4:
        recorded["coded"] = coded(index)
    Path("answers.json").write_text(json.dumps(recorded, ensure_ascii=False), "utf-8")


def coded(index):
    """A sheet coded with MedDRA's levels."""
    from linker.cli import main as linker

    Path("terms.csv").write_text("term\nmigraine\nголовная боль\nГлазекс Дуо\n", "utf-8")
    command = ["link", "terms.csv", "--levels", "MDR", "-o", "coded.csv"]
    linker([*command, "--index", index], standalone_mode=False)
    return {"command": command, "text": Path("coded.csv").read_text("utf-8-sig")}


def pack(archive):
    """With GNU tar, which keeps the holes of an index's sparse files."""
    names = sorted(Path().iterdir())
    options = "--sparse", "--owner=0", "--group=0", "--numeric-owner"
    subprocess.run(["tar", *options, "-cJf", archive, *names], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", type=float)
    parser.add_argument("work", type=Path)
    parser.add_argument("--server", help="the REST address of an empty index")
    parser.add_argument("-o", "--archive", type=lambda name: Path(name).absolute())
    args = parser.parse_args()
    args.work.mkdir(exist_ok=True)
    os.chdir(args.work)
    # The int8 model's cosines differ between processors.
    os.environ["LINKER_BACKEND"] = "onnx-float" if args.version >= 0.4 else "torch"
    record(args.server or "index", args.version)
    if args.server:
        Path("server.json").write_text(json.dumps(dump(args.server), ensure_ascii=False), "utf-8")
    if args.archive:
        pack(args.archive)


if __name__ == "__main__":
    main()
