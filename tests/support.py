"""Helpers for building small indexes with the real model."""

import csv
import json
import logging
import os
import random
import re
import subprocess
import sys
import tarfile
from contextlib import closing
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import openpyxl
import psutil
import pyarrow
from click.testing import CliRunner
from openpyxl.utils.escape import unescape
from pyarrow import parquet
from reuse import first_ingests

from linker import Linker
from linker.cli import main as linker_command
from linker.encoder.files import describe
from linker.encoder.lazy import LazyEncoder
from linker.index.manifest import Manifest
from linker.index.release import Release
from linker.linking.ranking import trust
from linker.opening.index import OpenIndex
from linker.opening.options import OpenOptions
from linker.store import open_writer
from linker.tables.cells import FileOptions
from linker.text.stored.normalisers import newest_normaliser
from loader.building.flow import ingest
from loader.building.settings import Options
from loader.cli import main as loader_command
from loader.releases.records import live_manifest
from loader.releases.removal import prune
from loader.releases.rollback import roll_back
from loader.releases.verify import check_collection
from loader.sources.records import Selection

_PROGRAMS = {"linker": linker_command, "loader": loader_command}
ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "examples" / "sample_vocab.tsv"
GLASS_FEVER = ("C9000001", "ENG", "DISO", "glass fever")
VOCABULARY_HEADER = ("CUI", "lang", "semantic_type", "concept_name")
MENTION_HEADER = ("document_id", "text", "entity_type", "spans", "UMLS_CUI")


class Remembering:
    """`mini`, run once for each string of the whole suite. `asked` lists what was wanted of it."""

    def __init__(self, encoder, vectors=None):
        self.encoder, self.vectors, self.asked = encoder, vectors or {}, []

    def encode(self, texts):
        self.asked += texts
        if new := [text for text in texts if text not in self.vectors]:
            self.vectors |= zip(new, self.encoder.encode(new), strict=True)
        return np.array([self.vectors[text] for text in texts])


@cache
def mini():
    spec = describe("mini")
    encoder = Remembering(LazyEncoder(spec))
    measure_trust(spec, encoder)
    return spec, encoder


def measure_trust(spec, encoder):
    """Each machine does it once, so doing it first keeps the probes out of what a test watches."""
    trust.remembered(spec, encoder.encode, newest_normaliser())


def opened(location):
    return closing(open_writer(location, patience=60))


def load(location, *sources, **options):
    """Ingest with `mini`. In a new folder, the index may be a copy of an identical ingest's."""

    def run_ingest():
        with opened(location) as store:
            return ingest(store, sources, Options(**options), mini())

    if first_ingests.can_copy(location, sources):
        return first_ingests.copy_or_run(location, sources, options, run_ingest)
    return run_ingest()


def with_headers(**headers):
    """The selection of `--column`."""
    return Selection(files=FileOptions(columns=headers))


def own_ids(prefix, group=None):
    """The selection of `--prefix` and `--type`."""
    return Selection(prefixes={"": prefix}, default_group=group)


def edit(location, action, *arguments):
    with opened(location) as store:
        if action == "rollback":
            return roll_back(store, *arguments)
        removal = prune(store, *arguments)
        return removal.releases, removal.collections


def whole_release(location):
    """The live release's name, once every point of it has been checked."""
    with opened(location) as store:
        live = live_manifest(store)
        for collection in live.collections:
            assert check_collection(store, collection, live.config(collection)).faults == []
        for artifact in live.artifacts.values():
            artifact.verify(store)
        return live.release


def live_release(store):
    """With the suite's remembered encoder."""
    return Release(store, Manifest.live(store), mini()[1])


def open_index(location):
    """What the service's parts take in place of a `Linker`."""
    return OpenIndex.open(OpenOptions.of(location))


def top(location, text, type=None, **options):
    with Linker.open(location) as linker:
        return linker.link(text, type, **options).candidates[0]


def sample_rows():
    return [tuple(line.split("\t")) for line in SAMPLE.read_text("utf-8").splitlines()[1:]]


def write_table(path, header, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in [header, *rows]), "utf-8")
    return path


def vocabulary(path, rows):
    return write_table(path, VOCABULARY_HEADER, rows)


def annotations(path, rows):
    """Rows of document, text, type and CUI."""
    spanned = [(d, t, g, f"{100 * n}-{100 * n + len(t)}", c) for n, (d, t, g, c) in enumerate(rows)]
    return write_table(path, MENTION_HEADER, spanned)


def command(name):
    return str(Path(sys.executable).with_name(name))


def run(name, *arguments, stdin="", status=0, **environment):
    """An installed command, in a process of its own. `invoke` is much cheaper."""
    done = subprocess.run(
        [command(name), *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def invoke(name, *arguments, stdin="", status=0, **environment):
    """A command in this process, which spares loading the libraries again."""
    loggers = {logger: vars(logger).copy() for logger in map(logging.getLogger, _PROGRAMS)}
    try:
        done = CliRunner(catch_exceptions=False).invoke(
            _PROGRAMS[name], list(map(str, arguments)), stdin, environment, prog_name=name
        )
    finally:
        for logger, settings in loggers.items():
            vars(logger).update(settings)
    assert done.exit_code == status, done.stderr
    return done


def sheet_rows(path, delimiter=","):
    """A written table's header and rows, as text."""
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file, delimiter=delimiter))
    if path.suffix == ".xlsx":
        rows = openpyxl.load_workbook(path).active.iter_rows(values_only=True)
        return [[unescape(str(value or "")) for value in row] for row in rows]
    table = parquet.read_table(path)
    return [table.column_names, *([str(v or "") for v in r.values()] for r in table.to_pylist())]


def coded_rows(index, folder, terms, *options):
    """The rows that `linker link` gives a column of terms, as dicts, and what it said."""
    source = write_table(folder / "terms.tsv", ["term"], [[term] for term in terms])
    output = folder / "coded.parquet"
    said = invoke("linker", "link", source, "-o", output, "--index", index, *options).stderr
    header, *rows = sheet_rows(output)
    return [dict(zip(header, row, strict=True)) for row in rows], said


def invoke_json(name, *arguments, **options):
    return json.loads(invoke(name, *arguments, "--json", **options).stdout)


def missing_from(now, then, path=""):
    """The places where `now` lacks or contradicts `then`. It may have more keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        parts = [(now.get(key, ...), value, f"{path}.{key}") for key, value in then.items()]
    elif isinstance(then, list) and isinstance(now, list | tuple) and len(now) == len(then):
        parts = [(now[n], value, f"{path}[{n}]") for n, value in enumerate(then)]
    elif isinstance(then, float) and isinstance(now, float):
        return [path] * (abs(now - then) > 2e-3)
    else:
        return [path] * (now != then)
    return [place for part in parts for place in missing_from(*part)]


def workers(parent=None):
    children = psutil.Process(parent).children()
    return [c for c in children if running(c) and "spawn_main" in " ".join(c.cmdline())]


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Watched:
    """The real encoder, with something done before each call."""

    def __init__(self, before):
        self.before = before

    def encode(self, texts):
        self.before(texts)
        return mini()[1].encode(texts)


def load_watched(location, source, before, **options):
    with opened(location) as store:
        return ingest(store, [source], Options(**options), (mini()[0], Watched(before)))


def unpacked(commit, folder):
    """The index that a released commit wrote. Its sources are beside it."""
    with tarfile.open(ROOT / "tests" / "released" / f"{commit}-index.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "index"


def run_documented(heading, block, folder, **variables):
    """Run a block of shell commands from the manual's page on recovery."""
    text = (
        (ROOT / "docs/how-to/back-up-and-recover.md").read_text("utf-8").split(f"# {heading}\n")[1]
    )
    script = re.findall("```sh\n(.*?)```", text, re.DOTALL)[block]
    variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", script], cwd=folder, env=os.environ | variables, check=True)


def notes_table(count, sentences=4):
    """Seeded notes about the sample's concepts, with a patient and a day."""
    rng, names = random.Random(0), [row[3] for row in sample_rows()]
    frames = "Has {}.", "No {}.", "Mother had {}.", "Жалобы: {}.", "{}?"
    texts = [
        " ".join(rng.choice(frames).format(rng.choice(names)) for _ in range(sentences))
        for _ in range(count)
    ]
    days = [date(2026, 1, 1 + number % 28) for number in range(count)]
    return pyarrow.table(
        {
            "id": range(count),
            "patient": [number // 3 for number in range(count)],
            "day": days,
            "text": texts,
        }
    )


def in_order(table):
    return sorted(
        table.to_pylist(), key=lambda row: (int(row["document_id"]), row["start"], -row["end"])
    )
