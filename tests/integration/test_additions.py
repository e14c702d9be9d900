"""Stored data can gain indexes, fields and artifacts without harm to older indexes."""

import json

import pytest
from support import SAMPLE, edit, invoke, invoke_json, load, opened, top, whole_release

from linker import Linker
from linker.errors import StoreError
from linker.index.manifest import Manifest
from linker.index.schema import FOLDER_INDEXES, SERVER_INDEXES
from loader.building.staging.forms import FORMS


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


def test_unknown_fields_are_ignored_and_unknown_artifacts_are_kept(location):
    load(location, SAMPLE, release="one")
    with opened(location) as store:
        artifacts = store.read("release/one")["artifacts"]
    artifacts["later1"] = artifacts.pop(FORMS)
    rewrite_manifest(location, artifacts=artifacts, unheard_of=[1])
    assert top(location, "cough").cui == "C0010200"
    assert edit(location, "prune", 0, False) == ([], [])
    assert whole_release(location) == "one"


def test_only_the_current_version_of_a_normaliser_can_be_named(tmp_path):
    load(index := tmp_path / "index", SAMPLE)
    command = "loader", "ingest", SAMPLE, "--index", index, "--preprocess-version"
    assert "nothing changed" in invoke(*command, 2).stdout
    assert "--preprocess-version takes 2" in invoke(*command, 1, status=2).stderr


def test_a_damaged_fit_blocks_only_mode_best(tmp_path, gold):
    index, damaged = tmp_path / "index", {"ranking": [[1, 2]]}
    load(index, SAMPLE)
    rewrite_manifest(index, fit=damaged)
    with Linker.open(index, mode="paper") as linker:
        assert linker.link("cough").candidates[0].cui == "C0010200"
    with pytest.raises(StoreError, match=r"damaged fit.*--mode paper"):
        Linker.open(index)
    assert invoke_json("loader", "verify", "--index", index)["ok"]
    load(index, SAMPLE, gold, release="updated")
    assert json.loads((index / "records/release/updated.json").read_text())["fit"] == damaged
    invoke("loader", "fit", gold, "--index", index)
    assert top(index, "cough").cui == "C0010200"
