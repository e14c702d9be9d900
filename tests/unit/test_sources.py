"""Reading UMLS releases and OBO files."""

import gzip
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from invented import OBO, PLAIN, TABLES, saved

from linker.errors import InputError
from linker.terminology.umls import GROUP_OF_TYPE, GROUP_TITLES
from loader.sources.opening import open_sources
from loader.sources.records import Name, Selection


def split_at(at):
    parts = {"aa": TABLES["MRCONSO"][:at], "ab": TABLES["MRCONSO"][at:]}
    files = {f"MRCONSO.RRF.{suffix}.gz": part for suffix, part in parts.items()}
    files |= {f"{table}.RRF.gz": TABLES[table] for table in ("MRSTY", "MRCUI")}
    return {name: gzip.compress(content) for name, content in files.items()}


SPLIT = split_at(TABLES["MRCONSO"].index("х".encode()) + 1)


def zipped(files, folder=""):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(folder + name, content)
    return data.getvalue()


NLM = {
    f"2026aa-{n}-meta.nlm": zipped(dict(list(SPLIT.items())[part]), "2026AA/META/")
    for n, part in ((1, slice(1)), (2, slice(1, None)))
}


def records(*paths, **selection):
    (source,) = open_sources(paths, Selection(**selection))
    return list(source.records)


@pytest.fixture
def meta(tmp_path):
    return saved(tmp_path / "META", PLAIN)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (PLAIN, ["MRCONSO.RRF"]),
        (SPLIT, ["."]),
        (SPLIT, list(SPLIT)),
        (NLM, ["."]),
        (NLM, list(NLM)[::-1]),
        ({"umls.zip": zipped(PLAIN, "2026AA/META/")}, ["umls.zip"]),
        ({"full.zip": zipped(NLM, "2026AA-full/")}, ["full.zip"]),
    ],
)
def test_every_packing_equals_the_plain_folder(tmp_path, meta, files, named):
    folder = saved(tmp_path / "packed", files)
    assert records(*(folder / name for name in named)) == records(meta)
    assert Name(
        "C9000001", "DISO", "Лихорадка стеклянная", "RUS", True, "MSHRUS",
        (("MSHRUS", "D901"),), ("T047",), term_type="PT",
    ) in records(meta)  # fmt: skip


@given(st.integers(0, len(TABLES["MRCONSO"])))
@pytest.mark.slow
def test_a_part_may_end_at_any_byte(tmp_path_factory, at):
    folder = tmp_path_factory.mktemp("split")
    assert records(saved(folder / "a", split_at(at))) == records(saved(folder / "b", PLAIN))


@pytest.mark.parametrize(
    ("selection", "codes"),
    [
        ({}, "SNOMEDCT_US MSH ICD10 MSHRUS MSHFRE"),
        ({"suppressed": frozenset()}, "SNOMEDCT_US MSH MSHRUS MSHFRE"),
        ({"vocabularies": frozenset({"MSH"})}, "MSH"),
        ({"without_vocabularies": frozenset({"MSH", "ICD10"})}, "SNOMEDCT_US MSHRUS MSHFRE"),
        ({"groups": frozenset({"PROC", "CHEM"})}, "MSHFRE MTH"),
    ],
)
def test_options_choose_rows(meta, selection, codes):
    assert [
        r.vocabulary for r in records(meta, **selection) if isinstance(r, Name)
    ] == codes.split()


def test_all_fifteen_groups_have_types():
    assert set(GROUP_OF_TYPE.values()) == set(GROUP_TITLES)
    assert len(GROUP_TITLES) == 15


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"MRCONSO.RRF": TABLES["MRCONSO"]}, "no MRSTY"),
        (PLAIN | {"MRCONSO.RRF": TABLES["MRCONSO"][:-9]}, "row 6.*truncated"),
        ({k: v for k, v in SPLIT.items() if ".aa" not in k}, "aa is missing"),
        ({k: v for k, v in SPLIT.items() if ".ab" not in k}, "truncated"),
        (PLAIN | SPLIT, "twice"),
        (NLM | {"2026aa-2-meta.nlm": NLM["2026aa-2-meta.nlm"][:-30]}, "truncated"),
        ({"big.nlm": zipped(PLAIN | {"MRCUI.RRF": bytes(2**26)})}, "expands"),
    ],
)
def test_an_incomplete_release_is_refused(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        records(saved(tmp_path / "release", files))


def test_obo_uses_umls_references(tmp_path):
    path = tmp_path / "ontology.txt"
    path.write_bytes(OBO.replace("\n", "\r\n").encode("utf-8-sig"))
    first, second, skipped = records(path)
    assert (first.cui, first.preferred, second.text) == ("C9000001", True, 'Window "ague"')
    assert first.codes == (("XO", "1"), ("MSH", "D901"))
    assert "--obo-ids" in skipped.reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [(OBO[:70].encode(), "row 6: not valid OBO"), (gzip.compress(OBO.encode())[:-9], "truncated")],
)
def test_a_broken_obo_file_is_refused(tmp_path, content, cause):
    (tmp_path / "o.obo").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        records(tmp_path / "o.obo")


def test_the_human_phenotype_ontology_is_read(shared):
    names = {(r.cui, r.text) for r in records(shared / "data/hp.obo.gz") if isinstance(r, Name)}
    assert ("C3714581", "Multicystic kidneys") in names
    assert not any(text.startswith("obsolete ") for _, text in names)


def test_an_archive_inside_another_is_inflated_once(tmp_path, monkeypatch):
    path = saved(tmp_path / "packed", {"full.zip": zipped(NLM)}) / "full.zip"
    opened, real = [], zipfile.ZipFile.open
    monkeypatch.setattr(
        zipfile.ZipFile, "open", lambda *a, **k: opened.append(a[1].filename) or real(*a, **k)
    )
    assert records(path)
    assert sorted(name for name in opened if name.endswith(".nlm")) == sorted(NLM)
