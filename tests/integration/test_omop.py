"""From Athena to Usagi's file and SOURCE_TO_CONCEPT_MAP, and back."""

import csv
from datetime import date

import pytest
import sqlalchemy
from invented import SNOMED, SNOMED_EXTENSION, athena, saved, tab_separated
from kotobuki.mapping_updater.io import get_target_concepts
from omop_cdm.regular.cdm54 import SourceToConceptMap
from support import invoke, load, top, write_table

from linker import Linker

TERMS = [
    ("A1", "glass fever", "5"),
    ("A1", "glass fever", "2"),
    ("A2", "Glazier's syndrome", "1"),
    ("A3", "=rough, dry " + "throat " * 50, "1"),
    ("A4", "", "1"),
]


@pytest.fixture
def index(location, tmp_path):
    load(location, saved(tmp_path / "athena", tab_separated(athena())))
    return location


def mapped(index, folder, kind, *options, status=0):
    terms = write_table(folder / "terms.tsv", ("source_code", "term", "count"), TERMS)
    options = *options, "--format", kind, "-o", (output := folder / f"{kind}.csv"), "--index", index
    said = invoke("linker", "link", terms, "--min-confidence=0", *options, status=status).stderr
    if status:
        return said
    with output.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_through_usagi_to_the_table_of_the_cdm(index, tmp_path):
    rows = mapped(index, tmp_path, "usagi")
    assert get_target_concepts(tmp_path / "usagi.csv") >= {2, 3}
    assert {row["mappingStatus"] for row in rows} == {"UNCHECKED"}
    titles = "sourceCode", "sourceFrequency", "conceptId", "conceptName", "domainId"
    assert [tuple(map(row.get, titles)) for row in rows if row["sourceCode"] != "A3"] == [
        ("A1", "7", "2", "Glass fever", "Condition"),
        ("A2", "1", "2", "Glass fever", "Condition"),
        ("A2", "1", "3", "Sand cough", "Condition"),
        ("A4", "1", "0", "Unmapped", ""),
    ]
    approval = {
        "mappingStatus": "APPROVED",
        "statusSetBy": "reviewer",
        "statusSetOn": "1767225600000",
    }
    rows = [row | approval if row["sourceCode"] == "A2" else row for row in rows]
    write_table(tmp_path / "approved.tsv", rows[0], [row.values() for row in rows])
    said = invoke("loader", "correct", "--from", tmp_path / "approved.tsv", "--index", index).stdout
    assert said == "applied 1 decision\n"
    again = [row for row in mapped(index, tmp_path, "usagi") if row["sourceCode"] == "A2"]
    assert [{title: row[title] for title in approval} for row in again] == [approval] * 2

    table = SourceToConceptMap.__table__
    rows = mapped(index, tmp_path, "source-to-concept-map", "--source-vocabulary=WARD")
    assert list(rows[0]) == [column.name for column in table.columns]
    assert max(len(row["source_code_description"]) for row in rows) == 255
    engine = sqlalchemy.create_engine("sqlite://")
    schemas = {other.schema: None for other in table.metadata.tables.values()}
    with engine.execution_options(schema_translate_map=schemas).begin() as database:
        table.create(database)
        for row in rows:
            dates = {title: date.fromisoformat(row[title]) for title in row if "date" in title}
            database.execute(table.insert(), row | dates)
        loaded = database.execute(table.select().order_by(*table.primary_key)).all()
    assert [(r.source_code, r.target_concept_id, r.target_vocabulary_id) for r in loaded] == [
        ("A1", 2, "SNOMED"),
        ("A2", 2, "SNOMED"),
        ("A2", 3, "SNOMED"),
        ("A3", 0, "None"),
        ("A4", 0, "None"),
    ]


def test_the_formats_need_athena(sample_index, tmp_path):
    assert "on an Athena download" in mapped(sample_index, tmp_path, "usagi", status=2)


def test_a_correction_follows_a_replaced_concept(index, tmp_path):
    sources = [saved(tmp_path / "snomed", SNOMED), tmp_path / "athena"]
    load(index, *sources)
    for text, cui in (("grit", "OMOP:3"), ("shards", "SCT:3")):
        invoke("loader", "correct", text, cui, "--index", index)
    later = saved(tmp_path / "later", tab_separated(athena(later=True)))
    report = load(index, sources[0], saved(tmp_path / "ru", SNOMED_EXTENSION), later, force=True)
    assert [source.version for source in report.sources] == ["20250101 + 20260101", "v5.0 2"]
    assert [top(index, text).cui for text in ("grit", "shards")] == ["OMOP:2", "SCT:2"]
    with Linker.open(index) as linker:
        assert linker.descendants("ICD10:Z1") | linker.descendants("SCT:1") == {
            "OMOP:2",
            "SCT:1",
            "SCT:2",
        }


def test_a_line_break_in_a_term_does_not_break_a_row_of_usagi(index, tmp_path):
    (source := tmp_path / "terms.csv").write_text('term\n"glass\r\nfever"\n')
    invoke("linker", "link", source, "-o", tmp_path / "u.csv", "--format=usagi", "--index", index)
    _, row = (tmp_path / "u.csv").read_text().splitlines()
    assert row.startswith("glass fever,glass fever,1,")
