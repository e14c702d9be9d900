"""MedDRA, RF2 and Athena, in the ways that they are packed and damaged."""

import csv
import io
import shutil
import zipfile

import pytest
from invented import SNOMED, SNOMED_EXTENSION, athena, saved, tab_separated
from support import ROOT

from linker.errors import InputError
from loader.sources.opening import open_sources
from loader.sources.records import Name, Relation, Retirement, Selection, Skip

MEDDRA = ROOT / "examples/meddra"
ATHENA = tab_separated(athena())


def read(*paths, **selection):
    (source,) = open_sources(paths, Selection(**selection))
    return list(source.records)


def names(records):
    return {(r.cui, r.text) for r in records if isinstance(r, Name)}


def english(changed=lambda name, content: content):
    return {f.name: changed(f.name, f.read_bytes()) for f in (MEDDRA / "1.0/english").iterdir()}


def zipped(path, files, inside="Release/Files/"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(inside + name, content)
            archive.writestr(f"__MACOSX/{inside}._{name}", b"\0\5\26\7")
    return path


@pytest.mark.parametrize("files", [english(), SNOMED, ATHENA], ids=["meddra", "rf2", "athena"])
def test_a_zip_and_other_cases_and_line_ends_give_the_folders_records(files, tmp_path):
    clean = read(saved(tmp_path / "clean", files))
    other = {n.upper(): c.replace(b"\r\n", b"\n").rstrip(b"\n") for n, c in files.items()}
    assert read(zipped(tmp_path / "a.zip", files)) == clean == read(saved(tmp_path / "b", other))
    assert names(clean) and not [record for record in clean if isinstance(record, Skip)]


def test_an_encrypted_zip_is_to_be_unpacked(tmp_path):
    content = bytearray((path := zipped(tmp_path / "m.zip", english())).read_bytes())
    at = 0
    while (at := content.find(b"PK\1\2", at) + 1) > 0:
        content[at + 7] |= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="encrypted; unpack the archive"):
        read(path)


def test_each_language_of_meddra_has_its_encoding():
    found = names(read(MEDDRA / "1.0"))
    assert {("MDR:90000003", "Ménière-like dizziness"), ("MDR:90000001", "Цефалгия")} <= found


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (english(lambda n, c: c[:-20] if n == "llt.asc" else c), "llt.asc, row 27: the file ends"),
        (english(lambda n, c: c.partition(b"\n")[2] if n == "pt.asc" else c), "lacks the PT"),
        ({"llt.asc": b""}, "meddra_release.asc is missing"),
        ({n.replace("Snapshot", "Full"): c for n, c in SNOMED.items()}, "give the release's Snap"),
        ({n: c[:-30] for n, c in SNOMED.items()}, "ends in the middle of a row"),
        ({"CONCEPT.csv": ATHENA["CONCEPT.csv"]}, "CONCEPT_RELATIONSHIP.csv is missing"),
        (ATHENA | {"CONCEPT.csv": b"id\tname\n"}, "row 1: the header has no column concept_id"),
        (ATHENA | {"CONCEPT.csv": ATHENA["CONCEPT.csv"].replace(b"NA", b"\xe9")}, "not utf-8"),
    ],
)
def test_a_damaged_download_is_refused_with_the_cause(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path / "download", files))


def test_two_versions_or_one_file_of_meddra_are_refused(tmp_path):
    with pytest.raises(InputError, match="several versions"):
        read(MEDDRA / "1.0/english", MEDDRA / "2.0/russian")
    with pytest.raises(InputError, match="name its whole folder"):
        read(shutil.copy(MEDDRA / "1.0/english/llt.asc", tmp_path / "llt.asc"))


def test_an_extension_adds_names_and_overrules_rows(tmp_path):
    records = read(saved(tmp_path / "ru", SNOMED_EXTENSION), saved(tmp_path / "int", SNOMED))
    own = {
        r.text: (r.preferred, r.obsolete)
        for r in records
        if isinstance(r, Name) and r.cui == "SCT:2"
    }
    assert own == {
        "Vitreous fever": (True, False),
        "Стеклянная лихорадка": (True, False),
        '"Window" ague': (False, False),
        "Glass fever": (False, False),
        "Pane sickness": (False, True),
    }
    assert {cui for cui, _ in names(records)} == {"SCT:1", "SCT:2", "SCT:999000000000000123"}
    assert [r for r in records if not isinstance(r, Name)] == [
        Retirement("SCT:3", "SY", "SCT:2"),
        Relation("SCT:2", "SCT:1", "SCT"),
    ]


def test_athenas_names_lead_to_standard_concepts(tmp_path):
    folder = saved(tmp_path / "athena", ATHENA)
    joint = {("OMOP:2", "Glazier's syndrome"), ("OMOP:3", "Glazier's syndrome")}
    fever = {("OMOP:2", n) for n in ("Glass fever", 'Window "ague\\', "Steklyannaya likhoradka")}
    of_icd = joint | fever | {("OMOP:3", "Sand cough")}
    assert names(read(folder)) == of_icd | {("OMOP:1", "Glass disorder"), ("OMOP:6", "NA")}
    assert names(read(folder, vocabularies={"ICD10"})) == of_icd
    assert names(read(folder, groups={"CHEM"})) == {("OMOP:6", "NA")}
    assert [r.text for r in read(folder) if getattr(r, "lang", "") == "RUS"] == [
        "Steklyannaya likhoradka"
    ]
    with pytest.raises(InputError, match="--source takes ICD10, NONE, RXNORM, SNOMED"):
        read(folder, vocabularies={"LOINC"})


@pytest.mark.parametrize("mark", ",;\t")
def test_athena_out_of_a_database_is_the_same(tmp_path, mark):
    files = {}
    for name, (header, *rows) in athena().items():
        csv.writer(text := io.StringIO(), delimiter=mark, quoting=csv.QUOTE_ALL).writerows(
            [map(str.upper, header), *rows]
        )
        files[f"{name.lower()}.csv"] = text.getvalue().encode("utf-8-sig")
    assert read(saved(tmp_path / "export", files)) == read(saved(tmp_path / "athena", ATHENA))


def test_a_bad_row_of_a_large_table_is_skipped_and_named(tmp_path):
    broken = ATHENA["CONCEPT.csv"].replace(b"Glass disorder", b"Glass\tdisorder")
    records = read(saved(tmp_path / "athena", ATHENA | {"CONCEPT.csv": broken}))
    (skip,) = (record for record in records if isinstance(record, Skip))
    assert skip.where.endswith("CONCEPT.csv, row 3")


@pytest.mark.parametrize(
    ("sample", "version", "name"),
    [
        ("meddra", "0.0", ("MDR:10001111", "Example Head Pain")),
        ("rf2", "20180731", ("SCT:131148009", "Bleeding")),
        ("athena", "v5.0 09-APR-22*", ("OMOP:378253", "Headache")),
    ],
)
def test_the_public_samples(shared, sample, version, name):
    (source,) = open_sources([shared / "data/formats" / sample], Selection())
    records = list(source.records)
    assert source.version == version and name in names(records)
    assert not [record for record in records if isinstance(record, Skip)]
