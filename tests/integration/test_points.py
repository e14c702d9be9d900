"""What each store's points hold, and what an update spares."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from invented import FEVERS, PLAIN, atom, coded_release, saved
from support import (
    GLASS_FEVER,
    SAMPLE,
    annotations,
    edit,
    invoke,
    load,
    load_watched,
    mini,
    opened,
    sample_rows,
    top,
    vocabulary,
    whole_release,
)

from linker.errors import ModelError, StoreError
from linker.index.manifest import Manifest
from linker.index.schema import DOCUMENTED_FIELDS
from linker.store.embedded.writer import EmbeddedWriter
from linker.text.stored import normalisers
from linker.text.stored.normalisers import newest_normaliser
from loader.building.staging.forms import FORMS
from loader.sources.records import Selection

PRIVATE_FIELDS = ["keys", "listed", "is_preferred", "annotated_by", "uses", "digest"]
GLASS_FEVER_PAYLOAD = {
    "cui": "C9000001",
    "norm": "glass fever",
    "lang": "ENG",
    "langs": "ENG",
    "semantic_types": "T047",
    "sources": ["MDR", "MSH", "MSHRUS", "SNOMEDCT_US"],
}
FOR_DIRECT_READERS = {
    "names": ["Glass fever", "GLASS FEVER"],
    "order": 0,
    "langs": ["ENG"],
    "semantic_types": ["T047"],
    "preferred": {"ENG": "Vitreous Fever", "RUS": "Лихорадка стеклянная"},
    "codes": {
        "MDR": ["19000002", "19000001"], "MSH": ["D901"], "MSHRUS": ["D901"], "SNOMEDCT_US": ["200"]
    },
    "term_types": {"MDR": {"19000001": "LLT", "19000002": "PT"}},
    "counts": {"labels": 2},
}  # fmt: skip


def test_a_server_has_the_documented_payload_and_a_folder_only_what_it_searches(location, tmp_path):
    rows = [(document, "GLASS FEVER", "DISO", "C9000001") for document in ("1_en", "1_ru", "2_en")]
    load(
        location,
        saved(tmp_path / "META", coded_release()),
        annotations(tmp_path / "labels.tsv", rows),
    )
    with opened(location) as store:
        live, fields = Manifest.live(store), DOCUMENTED_FIELDS + PRIVATE_FIELDS
        name, on_server = live.groups["DISO"].name, store.has_direct_readers
        points = {p.payload["norm"]: p for page in store.scan(name, fields) for p in page}
        holders = store.find(name, "all_codes", ["SNOMEDCT_US:100"], fields) if on_server else []
        assert set(store.records("collection")) == {name}
    assert points["glass fever"].payload == GLASS_FEVER_PAYLOAD | (
        FOR_DIRECT_READERS if on_server else {}
    )
    indexed = {"norm", "langs", "sources", "semantic_types"}
    assert live.groups["DISO"].indexed.keys() - indexed == (
        {"cui", "lang", "all_codes"} if on_server else set()
    )
    if on_server:
        holder = {point.payload["cui"]: point.payload for point in holders}["C9000001"]
        assert (len(holders), holder["norm"]) == (2, "window ague")
        assert holder["obsolete_codes"] == {"SNOMEDCT_US": ["100"]}
        assert holder["parents"] == {"MDR": ["C9000002"], "MSH": [FEVERS[0]]}


def test_direct_readers_find_format_1(location):
    load(location, SAMPLE, release="new")
    with opened(location) as store:
        assert store.read("release/new")["format"] == store.read("live")["format"] == 1


def test_an_update_normalises_only_new_names(location, tmp_path, monkeypatch):
    def norm(text):
        asked.append(text)
        return real.norm(text)

    load(location, SAMPLE)
    asked, real = [], newest_normaliser()
    monkeypatch.setattr(normalisers, "NORMALISERS", [replace(real, norm=norm)])
    load(location, vocabulary(tmp_path / "v.tsv", [*sample_rows()[3:], GLASS_FEVER]))
    assert asked == ["glass fever"]


def test_damaged_forms_are_worked_out_again(tmp_path):
    load(index := tmp_path / "index", SAMPLE)
    with opened(index) as store:
        path = store.artifact_path(Manifest.live(store).artifacts[FORMS].name)
    path.write_bytes(path.read_bytes()[::-1])
    assert "page 0 has changed" in invoke("loader", "verify", "--index", index, status=1).stdout
    report = load(index, SAMPLE, release="mended")
    assert (report.embedded, report.groups["DISO"].changed, whole_release(index)) == (
        0,
        0,
        "mended",
    )


def test_a_folder_rewrites_no_point_for_a_fact_that_its_points_lack(tmp_path, monkeypatch):
    def upsert(store, collection, points):
        written.extend(point.payload["norm"] for point in points)
        real(store, collection, points)

    load(index := tmp_path / "index", saved(tmp_path / "old", coded_release()))
    written, real = [], EmbeddedWriter.upsert
    monkeypatch.setattr(EmbeddedWriter, "upsert", upsert)
    report = load(index, saved(tmp_path / "new", coded_release(later=True)))
    assert sorted(written) == ["crystal fever", "fever of kind 3", "shard sickness"]
    assert report.groups["DISO"].changed > 3
    assert top(index, "pane fever").preferred["ENG"] == "Crystal Fever"


@pytest.mark.parametrize("harm", ["none", "cut", "changed"])
def test_a_failed_ingest_keeps_its_vectors_for_the_next(tmp_path, temporary, harm):
    def fail_for_the_second_group(texts):
        if asked:
            raise ModelError("the GPU has gone")
        asked.extend(texts)

    asked, index = [], tmp_path / "index"
    with pytest.raises(ModelError):
        load_watched(index, SAMPLE, fail_for_the_second_group)
    with opened(index) as store:
        for name in store.records("collection"):
            store.drop(name)
    (file,) = temporary.glob("*/*")
    content = file.read_bytes()
    last = {"none": content[-9:], "cut": b"", "changed": content[-9:][::-1]}[harm]
    file.write_bytes(content[:-9] + last)
    report = load(index, SAMPLE, release="one")
    assert report.reused == len(asked) - (harm != "none")
    with opened(index) as store:
        collection = Manifest.live(store).groups["DISO"].name
        stored = store.find(collection, "norm", asked, ["norm"], vectors=True)
    expected = mini()[1].encode([point.payload["norm"] for point in stored])
    assert np.array([point.vector for point in stored]) == pytest.approx(expected, abs=1e-3)
    assert len(stored) >= len(asked) > 100
    assert list(temporary.glob("loader-*")) == []


def test_prune_removes_the_vectors_of_a_failed_ingest(tmp_path, temporary, monkeypatch):
    def fail(*_):
        raise StoreError("the disk has gone")

    monkeypatch.setattr(EmbeddedWriter, "finish", fail)
    with pytest.raises(StoreError):
        load(tmp_path / "index", SAMPLE)
    assert len(list(temporary.glob("loader-*/vectors*"))) == 1
    edit(tmp_path / "index", "prune", 0, False)
    assert list(temporary.glob("loader-*")) == []


def test_every_language_of_a_umls_release_costs_a_warning(tmp_path, caplog):
    more = "".join(
        atom("C9000001", lang, f"MDR{lang}", "1", f"fever {lang}") for lang in ("GER", "SPA")
    )
    meta = saved(tmp_path / "META", PLAIN | {"MRCONSO.RRF": PLAIN["MRCONSO.RRF"] + more.encode()})
    with caplog.at_level(logging.WARNING, "loader"):
        load(tmp_path / "index", meta, dry_run=True, selection=Selection(frozenset({"ENG", "RUS"})))
        assert caplog.text == ""
        load(tmp_path / "index", meta, dry_run=True)
    assert "all 5 languages, and 3 of the 7 names" in caplog.text
    assert "--lang ENG,RUS" in caplog.text
