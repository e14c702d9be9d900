"""A type-ahead over FHIR on the wide index, and the page's dictionary on a MedDRA of real size.

python benchmarks/browsing.py DATA WORK [--steps type-ahead dictionary]

WORK holds the wide index. The MedDRA is made up, and has random vectors.
"""

import argparse
import random
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from downloads import RandomVectors, meddra
from notes import table

from linker import Linker
from linker.encoder.files import describe
from linker.index.release import Release
from linker.store import open_reader, open_writer
from linker.terminology.concepts import shown_name
from linker.terminology.search import Search, search
from linker.terminology.tree import branch
from loader.building.flow import ingest
from loader.building.settings import Options

NAMES = 500
WHOLE_UMLS = "http://www.nlm.nih.gov/research/umls?fhir_vs"


@contextmanager
def served(index):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = [Path(sys.executable).with_name("linker"), "serve", "--index", index, "--port", port]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as service:
        try:
            transport = httpx.HTTPTransport(retries=8)
            url = f"http://127.0.0.1:{port}"
            with httpx.Client(base_url=url, transport=transport, timeout=60) as client:
                yield client
        finally:
            service.terminate()


def timed(times, work, *arguments, **keywords):
    started = time.perf_counter()
    answer = work(*arguments, **keywords)
    times.append(1000 * (time.perf_counter() - started))
    return answer


def report(title, times):
    median, high, most = np.percentile(times, [50, 95, 100])
    print(f"{title}: median {median:.0f} ms, 95th percentile {high:.0f} ms, longest {most:.0f} ms")


def type_ahead(data, work):
    """Letters are typed until the concept is among the first ten, or half of its name is typed."""
    cuis = sorted({row["CUI"] for row in table(data / "wide_vocab.tsv.gz")})
    with Linker.open(work / "wide") as linker:
        concepts = map(linker.concept, random.Random(0).sample(cuis, NAMES))
        names = {concept.cui: shown_name(concept.preferred, "") for concept in concepts}
    found, expanding, linking = 0, [], []
    with served(work / "wide") as client:
        for cui, name in names.items():
            timed(linking, client.post, "/v1/link", json={"text": name}).raise_for_status()
            for size in range(1, (len(name) + 1) // 2 + 1):
                asked = {"url": WHOLE_UMLS, "filter": name[:size], "count": 10}
                answer = timed(expanding, client.get, "/fhir/ValueSet/$expand", params=asked)
                items = answer.raise_for_status().json()["expansion"].get("contains", [])
                if cui in [item["code"] for item in items]:
                    found += 1
                    break
    print(f"{found} of {NAMES} concepts were among the first ten by half of their name")
    report("$expand", expanding)
    report("/v1/link", linking)


def dictionary(data, work):
    """Each word is searched for as it is typed, and the tree is walked down from its top."""
    if not (index := work / "meddra").exists():
        meddra(data, folder := work / "synthetic-meddra")
        with closing(open_writer(index)) as store:
            ingest(store, [folder], Options(), (replace(describe("mini"), dim=16), RandomVectors()))
    release, rng, searching, stepping = Release.live(open_reader(index)), random.Random(0), [], []
    for text in (
        "injection site",
        "pain",
        "acute renal",
        "синдром",
        "боль в",
        "malignant neoplasm",
    ):
        for size in range(1, len(text) + 1):
            timed(searching, search, release, Search(text[:size], limit=50, by_concept=False))
    for _ in range(20):
        cui = None
        while children := timed(stepping, branch, release, cui).children:
            cui = rng.choice(children).cui
    report("a search", searching)
    report("a step in the tree", stepping)


if __name__ == "__main__":
    steps = {"type-ahead": type_ahead, "dictionary": dictionary}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    args = parser.parse_args()
    for step in args.steps:
        steps[step](args.data, args.work)
