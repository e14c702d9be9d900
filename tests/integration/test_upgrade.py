"""`loader upgrade`: what is refused before it, what it keeps, and what it does about damage."""

import json
import random
import shutil

import pytest
from released.replay import restore_index, stored_records, table_contents
from support import SAMPLE, edit, invoke, invoke_json, load, opened, top, unpacked, whole_release

from linker.index.manifest import Manifest
from linker.index.terms import Levels
from loader.building.artifacts.drafts import draft_artifacts
from loader.building.indexing.writing import drafted_table
from loader.building.settings import IngestSettings, Options
from loader.sources.records import Name, OpenSource, Relation
from loader.upgrade.as_sources import as_sources
from loader.upgrade.old_releases import facts_of_table

RELEASES = ["first", "fitted", "second"]
folder_only = pytest.mark.parametrize("location", ["embedded"], indirect=True)


@pytest.fixture
def old(location, tmp_path, request):
    restore_index("0.3", location, tmp_path, request)
    return location


def upgrade(location, *options, status=0):
    return invoke("loader", "upgrade", *options, "--index", location, status=status)


def parts(location):
    records = stored_records(location)
    return {*records["collection"], *records["artifact"]}


def test_every_other_command_refuses_an_old_index_and_writes_nothing(old, tmp_path):
    before = stored_records(old)
    commands = [
        *(["status"], ["releases"], ["verify"], ["rollback"], ["prune", "--keep", "0"]),
        *(["ingest", SAMPLE, flag] for flag in ("--force", "--rebuild", "--dry-run")),
        *(["fit", tmp_path / "gold.tsv"], ["diff", "first", "second"]),
        *(["correct", "cough", "--none"], ["corrections", "--accept-loss"]),
    ]
    for command in commands:
        refusal = invoke("loader", *command, "--index", old, status=1).stderr
        assert "`loader upgrade`" in refusal, command
    assert "would upgrade  first, fitted, second" in upgrade(old, "--dry-run").stdout
    assert stored_records(old) == before


def test_old_collections_stay_until_a_prune_and_the_model_is_not_needed(old, tmp_path):
    old_parts = parts(old)
    assert "0 strings embedded" in upgrade(old, "--encoder", tmp_path / "absent").stdout
    upgraded = stored_records(old)
    assert "nothing to upgrade" in upgrade(old).stdout
    assert stored_records(old) == upgraded
    load(old, tmp_path / "META", force=True, release="third")
    assert parts(old) > old_parts
    assert set(edit(old, "prune", 9, False)[1]) >= old_parts
    with opened(old) as store:
        used = [Manifest.read(store, name).collection_names for name in (*RELEASES, "third")]
    assert parts(old) == set().union(*used)
    assert {path.name for path in tmp_path.glob("index/[ac]*/*")} <= parts(old)
    assert stored_records(old)["superseded"] == {}


@pytest.mark.slow
def test_a_large_index_is_converted_by_workers(old, enlarge):
    enlarge()
    assert "0 strings embedded" in upgrade(old).stdout
    assert (whole_release(old), top(old, "frosted skin").match) == ("second", "exact")


@pytest.mark.slow
@folder_only
def test_an_old_release_beside_a_current_one_is_not_taken_for_leftovers(old, tmp_path):
    manifest = tmp_path / "index/records/release/first.json"
    outdated = manifest.read_bytes()
    upgrade(old)
    manifest.write_bytes(outdated)
    shutil.rmtree(tmp_path / "index/records/superseded")
    before = stored_records(old)
    assert top(old, "glass fever").cui == "C9000001"
    for command in (["prune"], ["ingest", SAMPLE, "--force"]):
        assert "`loader upgrade`" in invoke("loader", *command, "--index", old, status=1).stderr
    assert stored_records(old) == before
    report = invoke_json("loader", "upgrade", "--index", old)
    assert (report["upgraded"], report["current"]) == (RELEASES[:1], RELEASES[1:])


@pytest.mark.parametrize("release", ["second", pytest.param("first", marks=pytest.mark.slow)])
@pytest.mark.parametrize("part", ["collection", pytest.param("manifest", marks=pytest.mark.slow)])
def test_a_damaged_release_stops_the_upgrade_until_it_is_given_up(old, release, part):
    with opened(old) as store:
        if part == "manifest":
            store.write(f"release/{release}", {})
        else:
            store.drop(store.read(f"release/{release}")["groups"]["DISO"]["name"])
    before, options = stored_records(old), []
    # A fit shares the collections of the release that it was made from.
    damaged = ["first", "fitted"] if (release, part) == ("first", "collection") else [release]
    for name in damaged:
        refusal = upgrade(old, *options, status=1).stderr
        options += ["--drop", name]
        assert f"release {name} cannot be upgraded" in refusal
        assert f"`loader upgrade {' '.join(options)}`" in refusal and "--rebuild" not in refusal
    assert stored_records(old) == before
    upgrade(old, *options)
    staying = [name for name in RELEASES if name not in damaged]
    assert [row["release"] for row in invoke_json("loader", "releases", "--index", old)] == staying
    assert invoke_json("loader", "verify", "--index", old)["release"] == staying[-1]


@pytest.mark.parametrize("pattern", ["version.info", "*.mappings", "payload_storage/page_0.dat"])
def test_damage_is_seen_in_a_release_without_an_inventory(tmp_path, pattern):
    index = unpacked("fbed202", tmp_path)
    for path in index.glob(f"collections/DISO*/segments/*/{pattern}"):
        with path.open("r+b") as file:
            file.write(bytes(min(path.stat().st_size, 4096)))
    before = stored_records(index)
    assert "restore a backup, or ingest into a new index" in upgrade(index, status=1).stderr
    assert stored_records(index) == before


def test_an_old_index_that_lost_its_pointer_is_upgraded_and_then_restored(tmp_path):
    index = unpacked("fbed202", tmp_path)
    (index / "records/live.json").unlink()
    refusal = invoke("loader", "rollback", "stored", "--index", index, status=1).stderr
    assert "`loader upgrade`" in refusal
    assert "`loader rollback stored`" in upgrade(index).stderr
    assert edit(index, "rollback", "stored").release == whole_release(index) == "stored"


def test_wrong_requests_are_refused(tmp_path):
    assert "there is no index" in upgrade(tmp_path / "absent", status=2).stderr
    assert not (tmp_path / "absent").exists()
    index = unpacked("fbed202", tmp_path)
    for name in ("stored", "unheard-of"):
        assert "but not all, of" in upgrade(index, "--drop", name, status=2).stderr
    manifest = index / "records/release/stored.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"storage": 3}))
    assert "upgrade the program" in upgrade(index, status=1).stderr


def crowded_sources(rng):
    """Few words for many concepts, so that names tie and merge in every way."""

    def text():
        word = f"{rng.choice(['tin', 'oak', 'wax', 'воск'])} {rng.randrange(25)}"
        return rng.choice([str.lower, str.lower, str.upper, str.title])(word)

    def name():
        cui, group = f"C{rng.randrange(400):07}", rng.choice(["DISO", "DISO", "DISO", "CHEM"])
        return Name(cui, group, rng.choice(pool[cui]), rng.choice(["ENG", "ENG", "RUS", "GER"]))

    def listed():
        source, types = rng.choice(
            [("MDR", ["PT", "LLT", "OL", "HT"]), ("MSH", ["MH", "NM", "SY"])]
        )
        return name()._replace(
            preferred=rng.random() < 0.2,
            vocabulary=source,
            codes=((source, str(rng.randrange(12))),),
            semantic_types=(rng.choice(["T047", "T184"]),),
            term_type=rng.choice(types),
            obsolete=rng.random() < 0.2,
        )

    def vocabulary():
        relations = [Relation(name().cui, name().cui, "MSH") for _ in range(200)]
        return [Levels("MDR", (), ()), *(listed() for _ in range(1000)), *relations]

    def annotations():
        return [name()._replace(document=str(rng.randrange(5))) for _ in range(800)]

    pool = {f"C{number:07}": [text(), text()] for number in range(400)}
    for texts in pool.values():
        texts += [texts[0].upper(), texts[0].title(), texts[0].lower()]
    readers = [annotations, vocabulary, annotations, vocabulary, annotations]
    return [
        OpenSource(f"source{number}", SAMPLE, read.__name__, iter(read()))
        for number, read in enumerate(readers)
    ]


def test_a_release_read_as_sources_merges_into_the_same_release(tmp_path):
    def drafted(name, sources):
        (tmp_path / name).mkdir()
        trust = {"source0": 1.0, "source2": 0.1, "source4": 1.0}
        settings = IngestSettings(Options(trust=trust), None, sources)
        draft = draft_artifacts(tmp_path / name, settings.reading, {})
        return draft.sources, drafted_table(draft.folder)

    described, table = drafted("original", crowded_sources(random.Random(0)))
    with as_sources(facts_of_table(table.file), described) as sources:
        _, again = drafted("again", sources)
    expected, contents = table_contents(table), table_contents(again)
    assert contents.keys() == expected.keys()
    for key, facts in expected.items():
        assert contents[key] == facts
