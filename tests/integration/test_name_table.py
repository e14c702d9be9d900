"""The name table: what it holds, and how each store keeps it."""

import io
import json
import random
from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import (
    GLASS_FEVER,
    SAMPLE,
    edit,
    invoke,
    live_release,
    load,
    opened,
    sample_rows,
    top,
    vocabulary,
)

from linker import Linker, LinkerError
from linker.index import cache, postings
from linker.index.columns import ColumnFile, ColumnWriter
from linker.index.lexical import Sparse
from linker.index.manifest import Manifest
from linker.index.name_table import NAME_TABLE, NORM_MARK
from linker.index.pages import PagedFile, checksums_of
from linker.store.protocol import PAGE_BYTES
from linker.store.server.reader import ServerReader
from loader.releases.publisher import Publisher

MENTIONS = ["кашля", "myocardial infraction", "боли в голове", "Аспирин 100 мг", "cefturoxim"]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Gives the folder of the cached name tables. The exported model stays where it is."""
    monkeypatch.setattr(cache, "cache_root", lambda: tmp_path / "cache")
    return tmp_path / "cache" / "artifacts"


def stored_table(location):
    with opened(location) as store:
        return Manifest.live(store).artifacts.get(NAME_TABLE)


def artifact_names(store):
    return {artifact.name for artifact in Manifest.live(store).artifacts.values()}


def answers(location):
    with Linker.open(location) as linker:
        return [asdict(result) | {"release": ""} for result in linker.link_many(MENTIONS)]


def test_every_point_has_its_row(sample_index):
    with opened(sample_index) as store:
        release = live_release(store)
        table = release.table
        for group, collection in release.manifest.groups.items():
            (points,) = store.scan(collection.name, ["cui", "norm", "lang"])
            rows = table.rows_of_ids(np.array([point.id for point in points]))
            assert table.ids(rows).tolist() == [point.id for point in points]
            assert {table.groups[place] for place in table.group_of(rows)} == {group}
            records = zip(
                table.names(rows), table.concepts(table.facts(rows)["concept"]), strict=True
            )
            assert [{"cui": c.cui, "norm": n.norm, "lang": n.lang} for n, c in records] == [
                point.payload for point in points
            ]
            _, by_norm = table.rows_of_keys(NORM_MARK + p.payload["norm"] for p in points)
            assert set(by_norm) >= set(rows)


def test_the_safetensors_library_reads_it(sample_index):
    with opened(sample_index) as store:
        arrays = load_file(store.artifact_path(stored_table(sample_index).name))
    about = json.loads(arrays["about"].tobytes().rstrip(b"\0"))
    assert arrays["facts"].shape == (len(sample_rows()), len(about["facts"]))


def test_the_search_by_spelling_agrees_with_a_plain_sum(tmp_path):
    rng = random.Random(0)
    rows = [rng.sample(range(300), rng.randint(1, 12)) for _ in range(20_000)]
    with (tmp_path / "file").open("w+b") as file:
        writer, columns = postings.PostingsWriter(), ColumnWriter(file)
        for start in range(0, len(rows), 7000):
            writer.add(rows[start : start + 7000])
        writer.write(columns, "rows")
        columns.finish({})
        index = postings.Postings(
            ColumnFile(PagedFile(file, checksums_of(file), None)), "rows", 20_000
        )
    uses = Counter(trigram for row in rows for trigram in row)
    allowed = np.array([rng.random() < 0.5 for _ in rows])
    for _ in range(5):
        weights = {trigram: rng.random() for trigram in rng.sample(range(320), 15)}
        idf = {t: w * np.log(20_001 / (uses[t] + 0.5)) for t, w in weights.items()}
        scores = (
            np.array([sum(idf.get(t, 0) for t in row) / len(row) ** 0.5 for row in rows]) * allowed
        )
        queries = [Sparse([], []), Sparse(list(weights), list(weights.values()))]
        query, found = index.search(queries, 10, allowed)
        assert set(query) == {1}
        assert set(found) == set(np.flatnonzero(scores > np.sort(scores)[-10] * 1.0001))


def test_an_update_reuses_the_table_and_prune_removes_an_old_one(location, tmp_path):
    load(location, SAMPLE)
    first = stored_table(location)
    assert not load(location, SAMPLE).published
    load(location, vocabulary(tmp_path / "v.tsv", [*sample_rows(), GLASS_FEVER]))
    assert first.name in edit(location, "prune", 0, False)[1]
    with opened(location) as store:
        assert set(store.records("artifact")) == artifact_names(store)
        with pytest.raises(LinkerError, match="missing"):
            store.check_artifact(first.name, first.size)
    assert top(location, "glass fevers").cui == GLASS_FEVER[0]


def test_a_table_that_an_interrupted_run_left_is_removed_by_the_next(location, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.delattr(Publisher, "publish")
        load(location, SAMPLE)
    assert load(location, SAMPLE).embedded == 0
    with opened(location) as store:
        assert set(store.records("artifact")) == artifact_names(store)


def test_a_lost_or_changed_page_is_refused_and_an_ingest_mends_it(location, empty_cache):
    load(location, SAMPLE)
    table = stored_table(location)
    with opened(location) as store:
        pages = range(-(-table.size // PAGE_BYTES))
        content = bytearray(b"".join(store.read_artifact(table.name, pages)))
        content[3 * PAGE_BYTES] ^= 1
        store.write_artifact(table.name, io.BytesIO(content), Manifest.live(store).layout)
    assert "page 3 has changed" in invoke("loader", "verify", "--index", location, status=1).stdout
    with pytest.raises(LinkerError, match=r"page 3 has changed.*--rebuild"):
        answers(location)
    assert load(location, SAMPLE).embedded == 0
    assert answers(location)[0]["candidates"][0]["cui"] == "C0010200"


@pytest.mark.parametrize("location", ["grpc", "rest"], indirect=True)
def test_a_client_fetches_each_page_once_and_mends_its_cache(location, empty_cache, monkeypatch):
    load(location, SAMPLE)
    fetched, read = [], ServerReader.read_artifact

    def counted(store, name, pages):
        fetched.extend((name, page) for page in pages)
        return read(store, name, pages)

    monkeypatch.setattr(ServerReader, "read_artifact", counted)
    expected = answers(location)
    assert len(fetched) == len(set(fetched)) > 0
    fetched.clear()
    assert (answers(location), fetched) == (expected, [])
    with (empty_cache / stored_table(location).digest / "pages").open("r+b") as file:
        file.write(b"damage")
    assert (answers(location), fetched) == (expected, [(stored_table(location).name, 0)])


def test_only_the_pages_that_are_read_are_asked_for(tmp_path):
    values, asked = np.arange(100_000, dtype=np.int32), []
    with (tmp_path / "whole").open("w+b") as whole, (tmp_path / "copy").open("w+b", 0) as copy:
        writer = ColumnWriter(whole)
        writer.column("values", values)
        writer.finish({})
        checksums = checksums_of(whole)
        copy.truncate(whole.tell())

        def supply(pages):
            asked.extend(pages)
            for page in pages:
                copy.seek(whole.seek(page * PAGE_BYTES))
                copy.write(whole.read(PAGE_BYTES))

        column = ColumnFile(PagedFile(copy, checksums, supply)).column("values")
        asked.clear()
        assert column.take(np.array([5000, 70_000, 5001])).tolist() == [5000, 70_000, 5001]
        assert len(asked) == 2
        assert np.array_equal(column.whole(), values)


def test_the_cache_keeps_only_its_latest_entries_and_names_a_bad_folder(empty_cache, monkeypatch):
    for number in range(cache.KEPT_ENTRIES + 3):
        cache.cache_entry(str(number))
    assert len(list(empty_cache.iterdir())) == cache.KEPT_ENTRIES
    monkeypatch.setenv("LINKER_CACHE", str(SAMPLE))
    monkeypatch.setattr(cache, "cache_root", lambda: SAMPLE)
    with pytest.raises(LinkerError, match="LINKER_CACHE"):
        cache.cache_entry("key")
