"""Answering from a kept release, and what changed between two."""

import csv

import pytest
from fastapi.testclient import TestClient
from invented import FEVERS, coded_release, saved
from support import edit, invoke, invoke_json, load, open_index

from linker import InputError, Linker
from linker.service.app import create_app


@pytest.fixture
def two(location, tmp_path):
    load(location, saved(tmp_path / "A", coded_release()), release="a")
    load(location, saved(tmp_path / "B", coded_release(later=True)), release="b")
    return location


def test_a_study_stays_on_its_release(two):
    answer = invoke_json("linker", "query", "shard sickness", "--release", "a", "--index", two)
    assert (answer["release"], answer["candidates"][0]["cui"]) == ("a", "C9000002")
    with Linker.open(two, release="a") as pinned, Linker.open(two) as following:
        assert pinned.concept(FEVERS[1]).status == "current"
        assert following.concept(FEVERS[1]).status == "merged"
        assert [following.link("fever", release=r).release for r in ("a", None, "a")] == [*"aba"]
        edit(two, "prune", 0, False)
        with pytest.raises(InputError, match="no release named 'a' is kept; use one of b"):
            pinned.link("fever")
        assert following.link("fever").release == "b"


def test_http_has_filters_codes_and_releases(two):
    with open_index(two) as index, TestClient(create_app(index)) as client:
        body = {"text": "shard sickness", "source": "SNOMEDCT_US", "tui": ["T184"], "release": "a"}
        answer = client.post("/v1/link", json=body).json()
        assert [(c["cui"], c["match"]) for c in answer["candidates"]] == [("C9000002", "exact")]
        for wrong in ({"source": "ICD"}, {"release": "../live"}):
            refused = client.post("/v1/link", json=body | wrong)
            assert (refused.status_code, "use one of" in refused.text) == (422, True)
        routes = ("/v1/codes/SNOMEDCT_US:100", "/v1/codes/SNOMEDCT_US:100?release=a")
        assert [len(client.get(route).json()["concepts"]) for route in routes] == [1, 2]
        assert client.get("/v1/concepts/C9000001").json()["parents"]["MSH"] == [FEVERS[0]]


def test_diff_lists_each_kind_of_change(two, tmp_path):
    report = invoke_json("loader", "diff", "a", "b", "--index", two)
    assert report["added"] == [{"cui": FEVERS[3], "name": "Fever of kind 3"}]
    assert report["removed"] == [{"cui": FEVERS[2], "name": "Fever of kind 2"}]
    changes = {
        kind: [(c.get("cui"), c.get("before"), c["after"]) for c in report[kind]]
        for kind in ("merged", "renamed", "codes_changed", "names_moved")
    }
    assert changes == {
        "merged": [(FEVERS[1], None, FEVERS[0])],
        "renamed": [("C9000001", {"ENG": "Vitreous Fever"}, {"ENG": "Crystal Fever"})],
        "codes_changed": [("C9000002", ["SNOMEDCT_US:100"], ["SNOMEDCT_US:101"])],
        "names_moved": [(None, ["C9000002"], ["C9000001"])],
    }
    shown = invoke("loader", "diff", "a", "b", "--index", two, "-o", tmp_path / "d.csv").stdout
    assert "names moved: 1" in shown and "Vitreous Fever -> Crystal Fever" in shown
    with (tmp_path / "d.csv").open(encoding="utf-8-sig") as file:
        assert [row["change"] for row in csv.DictReader(file)] == [
            kind for kind, count in report["counts"].items() if count
        ]
    assert not any(invoke_json("loader", "diff", "b", "b", "--index", two)["counts"].values())
    assert "one of a, b" in invoke("loader", "diff", "a", "c", "--index", two, status=2).stderr
