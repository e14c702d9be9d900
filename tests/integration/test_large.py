"""What a large ingest does differently, with the thresholds lowered so that the sample is large."""

import threading
from dataclasses import replace

import pytest
from support import (
    GLASS_FEVER,
    SAMPLE,
    Watched,
    load,
    load_watched,
    measure_trust,
    mini,
    opened,
    sample_rows,
    top,
    vocabulary,
    whole_release,
)

from linker.errors import InputError, ModelError
from linker.index.name_table import NAME_TABLE
from linker.index.schema import DOCUMENTED_FIELDS
from loader.building.flow import ingest
from loader.building.settings import Options
from loader.building.staging import merging
from loader.releases.records import live_manifest

ROWS = sample_rows()

pytestmark = pytest.mark.slow


def contents(location):
    """Every point's payload and vector, by id."""
    with opened(location) as store:
        by_id = {}
        for collection in live_manifest(store).groups.values():
            ids = [point.id for page in store.scan(collection.name, []) for point in page]
            points = store.fetch(collection.name, ids, DOCUMENTED_FIELDS, vectors=True)
            by_id |= {point.id: point for point in points}
        return by_id


def name_table(location):
    with opened(location) as store:
        return live_manifest(store).artifacts[NAME_TABLE]


def test_workers_write_what_one_process_does_and_embed_each_string_once(
    location, tmp_path, enlarge
):
    in_two_groups = [GLASS_FEVER, ("C9000002", "ENG", "CHEM", "glass fever")]
    source = vocabulary(tmp_path / "all.tsv", [*ROWS, *in_two_groups])
    load(location, source, release="plain")
    expected, table = contents(location), name_table(location)
    enlarge()
    asked, spec = [], replace(mini()[0], fingerprint="another")
    measure_trust(spec, mini()[1])
    with opened(location) as store:
        report = ingest(store, [source], Options(release="large"), (spec, Watched(asked.extend)))
    assert name_table(location) == table
    assert sorted(asked) == sorted({point.payload["norm"] for point in expected.values()})
    assert (report.embedded, report.reused) == (len(asked), 0)
    assert whole_release(location) == "large"
    written = contents(location)
    assert written.keys() == expected.keys()
    for id_, point in written.items():
        assert point.payload == expected[id_].payload
        assert point.vector == pytest.approx(expected[id_].vector, abs=1e-3)

    asked.clear()
    added = [("C9000003", "ENG", group, "paper cough") for group in ("DISO", "ANATOMY")]
    update = vocabulary(tmp_path / "update.tsv", [*ROWS[2:], *in_two_groups, *added])
    with opened(location) as store:
        ingest(store, [update], Options(release="updated"), (spec, Watched(asked.extend)))
    assert asked == ["paper cough"]
    assert whole_release(location) == "updated"
    assert top(location, "paper cough", "ANATOMY").cui == "C9000003"


def test_an_encoder_that_fails_is_tried_once(tmp_path, enlarge):
    enlarge()
    calls = []

    def fail(texts):
        calls.append(texts)
        raise ModelError("no weights")

    with pytest.raises(ModelError, match="no weights"):
        load_watched(tmp_path / "index", SAMPLE, fail)
    assert len(calls) == 1


def test_a_bad_row_far_into_a_file_stops_the_workers(tmp_path, enlarge):
    enlarge()
    source = vocabulary(tmp_path / "long.tsv", [*ROWS, ("C9000001", "ENG", "DISO", "x" * 200_000)])
    with pytest.raises(InputError, match=r"long\.tsv"):
        load(tmp_path / "index", source)


def test_a_first_ingest_encodes_before_it_has_merged_and_each_name_once(
    tmp_path, enlarge, monkeypatch
):
    encoded, is_encoding, merge = [], threading.Event(), merging.Merged.__init__

    def note(texts):
        encoded.extend(texts)
        is_encoding.set()

    def merge_once_encoding(*arguments):
        assert is_encoding.wait(60)
        merge(*arguments)

    load(small := tmp_path / "small", SAMPLE)
    enlarge()
    monkeypatch.setattr(merging.Merged, "__init__", merge_once_encoding)
    report = load_watched(tmp_path / "large", SAMPLE, note)
    assert report.embedded == len(encoded) == len(set(encoded))
    assert contents(tmp_path / "large").keys() == contents(small).keys()
