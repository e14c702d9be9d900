"""A `Linker` across forks and pickles, and what a command leaves behind as its process ends."""

import multiprocessing
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from reuse import copy_index
from servers import READ_KEY, WRITE_KEY
from support import GLASS_FEVER, SAMPLE, invoke, load, run, sample_rows, vocabulary

from linker import InputError, Linker, LinkerError

MISSPELT = {"asthmma": "C0004096", "asprin": "C0004057"}
forks = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")


def first_concepts(linker, texts):
    return [result.candidates[0].cui for result in linker.link_many(texts)]


def in_a_fork(work):
    here, there = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=lambda: there.send(work()))
    child.start()
    there.close()
    try:
        assert here.poll(120), "the child hangs"
        return here.recv()
    finally:
        child.kill()
        child.join()


@forks
def test_a_used_linker_works_on_both_sides_of_a_fork(location, monkeypatch):
    load(location, SAMPLE)
    with Linker.open(location) as linker:
        monkeypatch.delenv("QDRANT_API_KEY", raising=False)  # a fork keeps its parent's key
        assert first_concepts(linker, ["coughh"]) == ["C0010200"]

        def link_and_close():
            with linker:
                return first_concepts(linker, MISSPELT)

        assert in_a_fork(link_and_close) == list(MISSPELT.values())
        assert first_concepts(linker, MISSPELT) == list(MISSPELT.values())

    def refusal():
        with pytest.raises(InputError) as refused:
            linker.link("cough")
        return str(refused.value)

    assert "is closed" in in_a_fork(refusal)


def test_a_pickle_is_an_address_that_survives_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load("index", SAMPLE, release="old")
    load("index", vocabulary(Path("v.tsv"), [*sample_rows(), GLASS_FEVER]), release="new")
    Path("model").mkdir()
    with Linker.open(
        "index", mode="paper", encoder="model", release="old", api_key=WRITE_KEY
    ) as linker:
        expected = linker.link("cough")
        monkeypatch.chdir(tmp_path.parent)
        pickled = pickle.dumps(linker)
    assert len(pickled) < 1000 and WRITE_KEY.encode() not in pickled
    assert str(tmp_path / "model").encode() in pickled
    with pickle.loads(pickled) as copy:
        assert copy.link("cough") == expected
        assert (expected.release, expected.confidence) == ("old", None)


@pytest.mark.slow
def test_a_pickle_takes_its_key_from_the_environment(own_server, monkeypatch):
    load(location := f"{own_server.url}#other", SAMPLE)
    monkeypatch.setenv("QDRANT_API_KEY", "a-wrong-key")
    with Linker.open(location, api_key=WRITE_KEY) as linker:
        pickled = pickle.dumps(linker)
    assert WRITE_KEY.encode() not in pickled and b"a-wrong-key" not in pickled
    with pytest.raises(LinkerError, match="QDRANT_API_KEY"), pickle.loads(pickled) as copy:
        copy.link("cough")
    monkeypatch.setenv("QDRANT_API_KEY", READ_KEY)
    with pickle.loads(pickled) as copy:
        assert first_concepts(copy, ["cough"]) == ["C0010200"]


@pytest.mark.slow
@forks
def test_a_used_spacy_pipeline_works_in_two_processes(sample_index):
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": "TERM", "pattern": text} for text in ("coughh", *MISSPELT)]
    )
    nlp.add_pipe("biomedical_linker", config={"index": sample_index})
    assert nlp("A coughh.").ents[0].kb_id_ == "C0010200"
    documents = nlp.pipe([f"No {text}." for text in MISSPELT], n_process=2, batch_size=1)
    found = [(e.kb_id_, e._.kb_ents[0][0], e._.negated) for d in documents for e in d.ents]
    assert found == [(cui, cui, True) for cui in MISSPELT.values()]


@pytest.mark.slow
@pytest.mark.skipif(shutil.which("fincore") is None, reason="no fincore on PATH")
def test_the_installed_command_leaves_the_index_in_the_page_cache(sample_index, tmp_path):
    index = copy_index(sample_index, tmp_path / "index")
    query = "query", "cough", "--type", "DISO", "--index", index

    def cached_pages():
        files = index.glob("collections/*DISO*/segments/*/vector_storage/**/*.mmap")
        return sum(map(int, subprocess.check_output(["fincore", "-no", "PAGES", *files]).split()))

    invoke("linker", *query)
    assert str(index) not in Path("/proc/self/maps").read_text()
    if cached_pages():
        pytest.skip("on this file system, closing a shard evicts nothing")
    assert "C0010200" in run("linker", *query).stdout
    assert cached_pages() > 0
