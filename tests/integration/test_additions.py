"""Stored data can gain indexes, fields, collections and versions without harm to older indexes."""

import json
from dataclasses import replace

import pytest
from support import SAMPLE, edit, load, opened, run_json, top, whole_release

from linker import Linker
from linker.errors import StoreError
from linker.index.manifest import Manifest
from linker.index.schema import FOLDER_INDEXES, SERVER_INDEXES
from linker.text.normalise import normalisers
from linker.text.normalise.normalisers import newest_normaliser
from loader.fit import fit


def rewrite_manifest(location, **changes):
    with opened(location) as store:
        key = f"release/{Manifest.live(store).release}"
        store.write(key, store.read(key) | changes)


def test_a_new_payload_index_arrives_by_an_update_that_embeds_nothing(location, monkeypatch):
    load(location, SAMPLE, release="old")
    for indexes in (FOLDER_INDEXES, SERVER_INDEXES):
        monkeypatch.setitem(indexes, "later", False)
    assert whole_release(location) == "old"
    report = load(location, SAMPLE, release="new")
    assert (report.published, report.embedded, whole_release(location)) == (True, 0, "new")
    with opened(location) as store:
        assert all("later" in c.indexed for c in Manifest.live(store).collections)
    assert not load(location, SAMPLE).published


def test_unknown_fields_are_ignored_and_added_collections_are_kept(location):
    load(location, SAMPLE, release="one")
    with opened(location) as store:
        groups, additions = map(store.read("release/one").get, ("groups", "additions"))
    added = groups.pop("CHEM")
    rewrite_manifest(
        location, groups=groups, additions=additions | {"later": added}, unheard_of=[1]
    )
    assert top(location, "cough").cui == "C0010200"
    assert edit(location, "prune", 0, False) == ([], [])
    with opened(location) as store:
        assert store.count(added["name"]) == added["points"]


def test_an_update_stays_on_its_version_of_the_normaliser(tmp_path):
    def version(index):
        with opened(index) as store:
            return Manifest.live(store).preprocess_version

    load(tmp_path / "old", SAMPLE)
    first = newest_normaliser()
    later = replace(first, version=first.version + 1)
    normalisers.NORMALISERS.append(later)
    try:
        assert top(tmp_path / "old", "кашля").match == "exact"
        assert not load(tmp_path / "old", SAMPLE, preprocess="medical").published
        load(tmp_path / "new", SAMPLE)
        assert (version(tmp_path / "old"), version(tmp_path / "new")) == (
            first.version,
            later.version,
        )
    finally:
        normalisers.NORMALISERS.remove(later)


def test_a_fit_of_a_later_version_blocks_only_mode_best(tmp_path, gold):
    index, later = tmp_path / "index", {"version": 99, "trees": [[1, 2]]}
    load(index, SAMPLE)
    rewrite_manifest(index, fit=later)
    with Linker.open(index, mode="paper") as linker:
        assert linker.link("cough").candidates[0].cui == "C0010200"
    with pytest.raises(StoreError, match=r"fit of version 99.*--mode paper"):
        Linker.open(index)
    assert run_json("loader", "verify", "--index", index)["ok"]
    load(index, SAMPLE, gold, release="updated")
    assert json.loads((index / "records/release/updated.json").read_text())["fit"] == later
    with opened(index) as store:
        fit(store, [gold], None, None, None)
    assert top(index, "cough").cui == "C0010200"
