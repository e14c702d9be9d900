"""An ingest or a prune refuses what looks like an accident, and keeps the user's choices."""

import pytest
from invented import athena, atom, coded_release, meddra_in_umls, saved, tab_separated
from support import (
    ROOT,
    SAMPLE,
    edit,
    invoke,
    invoke_json,
    load,
    opened,
    sample_rows,
    top,
    vocabulary,
    write_table,
)

from linker import InputError, Linker
from loader.sources.records import Selection

MEDDRA = ROOT / "examples" / "meddra" / "1.0"


@pytest.fixture
def index(tmp_path):
    return tmp_path / "index"


def ingest(index, *arguments, status=0):
    return invoke("loader", "ingest", *arguments, "--encoder=mini", "--index", index, status=status)


def groups(index):
    return sorted(invoke_json("loader", "status", "--index", index)["groups"])


def umls(folder):
    rows = [(f"C90000{n:02}", "T047", f"glass fever {n}") for n in range(20)]
    rows += [("C9000100", "T061", "lens polishing")]
    files = {
        "MRCONSO.RRF": "".join(atom(cui, "ENG", "MSH", cui, name) for cui, _, name in rows)
        + atom("C9000001", "RUS", "MSHRUS", "D1", "стеклянная лихорадка"),
        "MRSTY.RRF": "".join(f"{cui}|{tui}|B2|Type|AT1||\n" for cui, tui, _ in rows),
        "MRDOC.RRF": "ATN|A|expanded_form|B|\nRELEASE|umls.release.name|release_info|2026AB|\n",
    }
    return saved(folder, {name: text.encode() for name, text in files.items()})


def test_a_forgotten_source_is_refused_until_it_is_dropped(index, tmp_path):
    brands = write_table(tmp_path / "brands.tsv", ("alias", "target"), [("Thrombex", "aspirin")])
    others = write_table(tmp_path / "ward.tsv", ("alias", "target"), [("Coughex", "cough")])
    load(index, SAMPLE, brands)
    for sources in ([SAMPLE], [SAMPLE, others]):
        assert "--drop brands" in ingest(index, *sources, status=2).stderr
    assert top(index, "Thrombex").match == "variant"

    ingest(index, SAMPLE, "--drop", "brands.tsv")
    assert top(index, "Thrombex").match == "search"


def test_a_newer_file_replaces_its_namesake(index, tmp_path):
    extra = [("C9000001", "ENG", "DISO", "glass fever")]
    load(index, SAMPLE, vocabulary(tmp_path / "ward_2025.tsv", extra))
    newer = vocabulary(tmp_path / "ward_2026.tsv", sample_rows()[:1])
    assert load(index, SAMPLE, newer).removed == 1


def test_a_vocabulary_that_a_subset_lacks_is_refused_unless_it_is_left_out(index, tmp_path):
    files = coded_release()
    load(index, meta := saved(tmp_path / "META", files))
    rows = files["MRCONSO.RRF"].splitlines(keepends=True)
    subset = files | {"MRCONSO.RRF": b"".join(row for row in rows if b"|MDR|" not in row)}
    assert "--drop MDR" in ingest(index, saved(tmp_path / "subset", subset), status=2).stderr
    ingest(index, meta, "--exclude-source", "MDR")


def test_a_selection_carries_over_until_it_is_changed(location, tmp_path):
    meta = umls(tmp_path / "META")
    ingest(location, meta, "--group", "DISO,PROC", "--lang", "ENG")
    done = ingest(location, meta)
    assert "nothing changed" in done.stdout and "keeping --group, --lang" in done.stderr
    assert "UMLS 2026AB" in invoke("loader", "status", "--index", location).stdout

    ingest(location, meta, "--lang", "all")
    assert (top(location, "стеклянная лихорадка").match, groups(location)) == (
        "exact",
        ["DISO", "PROC"],
    )
    ingest(location, meta, "--group", "DISO")
    assert groups(location) == ["DISO"]


def test_a_release_that_recorded_no_selection_does_not_lose_a_group(index, tmp_path):
    load(
        index,
        meta := umls(tmp_path / "META"),
        release="old",
        selection=Selection(groups=frozenset({"DISO", "PROC"})),
    )
    with opened(index) as store:
        store.write("release/old", store.read("release/old") | {"selection": None})
    assert "all of PROC" in ingest(index, meta, status=2).stderr


def test_a_table_that_is_largely_unreadable_is_refused_even_beside_a_good_one(index, tmp_path):
    rows = [(f"C900000{n}", "ENG", group, f"ague {n}") for n, group in enumerate(["DISO", "?"] * 2)]
    half = vocabulary(tmp_path / "half.tsv", rows)
    with pytest.raises(InputError, match="2 of 4 rows are unreadable"):
        load(index, half)
    with pytest.raises(InputError, match="2 of the 4 rows of half"):
        load(index, SAMPLE, half)
    assert load(index, half, force=True).unreadable == 2


def meddra_with(folder, change):
    [english] = {
        path.parent
        for path in MEDDRA.rglob("meddra_release.asc")
        if b"English" in path.read_bytes()
    }
    files = {path.name: change(path.name, path.read_bytes()) for path in english.glob("*.asc")}
    return saved(folder, files)


@pytest.mark.parametrize("name", ["llt.asc", "mdhier.asc"])
def test_a_file_of_meddra_that_is_cut_between_rows_is_refused(index, tmp_path, name):
    def cut(file, content):
        return b"".join(content.splitlines(keepends=True)[:3]) if file == name else content

    with pytest.raises(InputError, match=f"{name}: it lacks"):
        load(index, meddra_with(tmp_path / "meddra", cut))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig"])
def test_meddra_in_english_may_have_been_saved_as_utf_8(index, tmp_path, encoding):
    def renamed(_file, content):
        return content.decode("cp1252").replace("Migraine", "Ménière's disease").encode(encoding)

    load(index, meddra_with(tmp_path / "meddra", renamed))
    assert top(index, "Ménière's disease").name == "Ménière's disease"


def test_athena_with_padded_cells_is_whole_and_without_relationships_is_refused(tmp_path):
    files = tab_separated(athena())
    padded = {name: content.replace(b"\t", b" \t ") for name, content in files.items()}
    clean = load(tmp_path / "a", saved(tmp_path / "clean", files))
    assert load(tmp_path / "b", saved(tmp_path / "padded", padded)).groups == clean.groups

    files["CONCEPT_RELATIONSHIP.csv"] = files["CONCEPT_RELATIONSHIP.csv"].splitlines(True)[0]
    with pytest.raises(InputError, match=r"RELATIONSHIP\.csv: it has no rows"):
        load(tmp_path / "c", saved(tmp_path / "bare", files))


@pytest.mark.parametrize("attribute", [b"MPS", b"PRIMARY_SOC"])
def test_the_primary_organ_class_is_read_under_either_name(index, tmp_path, attribute):
    files = meddra_in_umls("MRREL", "MRSAT")
    files["MRSAT.RRF"] = files["MRSAT.RRF"].replace(b"MPS", attribute)
    load(index, saved(tmp_path / "META", files))
    terms = write_table(tmp_path / "t.tsv", ["term"], [["glass fever"]])
    invoke("linker", "link", terms, "-o", tmp_path / "o.csv", "--levels=MDR", "--index", index)
    assert "Optical disorders" in (tmp_path / "o.csv").read_text("utf-8")


def test_prune_does_not_count_a_fit_as_the_release_to_keep(index, gold, tmp_path):
    for number, name in enumerate(("oldest", "previous", "current")):
        extra = vocabulary(tmp_path / "extra.tsv", [("C9000001", "ENG", "DISO", f"ague {number}")])
        load(index, SAMPLE, extra, release=name)
    invoke("loader", "fit", gold, "--release", "fitted", "--index", index)

    lines = invoke("loader", "prune", "--index", index).stdout.splitlines()
    assert lines[0].split() == ["removed", "oldest"]
    assert lines[-1].split(None, 1) == ["kept", "previous, current, fitted"]
    assert edit(index, "rollback", "previous").release == "previous"


def test_corrections_apply_to_the_live_release_by_its_name(index, tmp_path):
    load(index, SAMPLE, release="first")
    invoke("loader", "correct", "мутит", "C0027497", "--index", index)
    with Linker.open(index, release="first") as linker:
        assert linker.link("мутит").corrected
        load(index, SAMPLE, vocabulary(tmp_path / "v.tsv", [("C9000001", "ENG", "DISO", "ague")]))
        assert not linker.link("мутит").corrected
        assert linker.link("мутит", corrections=True).corrected


def test_a_log_that_is_lost_whole_is_noticed(index):
    load(index, SAMPLE)
    invoke("loader", "correct", "мутит", "C0027497", "--index", index)
    next((index / "records/corrections").iterdir()).unlink()
    assert "lack records" in invoke("linker", "query", "мутит", "--index", index, status=1).stderr


def test_no_report_is_written_over_an_artifact(index, gold):
    load(index, SAMPLE)
    artifact = next((index / "artifacts").iterdir())
    command = "evaluate", gold, "--report", artifact, "--index", index
    assert "inside the index" in invoke("linker", *command, status=2).stderr


def test_the_shared_cases_of_sources(shared, tmp_path):
    cases, notes = shared / "cases/defaults", shared / "cases/notes_vocab.tsv"
    for name in ("half_unreadable.tsv", "meddra_cut", "athena_no_relationships"):
        ingest(tmp_path / "refused", cases / name, status=2)
    good, padded = (load(tmp_path / n, cases / n) for n in ("athena_good", "athena_padded"))
    assert padded.names == good.names
    load(tmp_path / "meddra", cases / "meddra_utf8")
    assert "Ménière" in top(tmp_path / "meddra", "Ménière's disease").name

    ingest(tmp_path / "umls", cases / "umls_groups", "--group", "DISO,PROC")
    ingest(tmp_path / "umls", cases / "umls_groups")
    assert groups(tmp_path / "umls") == ["DISO", "PROC"]
    load(index := tmp_path / "index", notes, cases / "brands.tsv")
    ingest(index, notes, status=2)
    invoke("loader", "correct", "--from", cases / "conflict_queue.csv", "--index", index, status=2)
