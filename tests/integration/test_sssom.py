"""Mapping sets, as the reference library reads them."""

import csv

import pytest
from reuse import copy_index
from sssom.constants import SchemaValidationType
from sssom.parsers import parse_sssom_table
from sssom.validators import validate
from support import invoke, invoke_json

TERMS = ["пневмония", 'the "worst"\nheadache', "мутит", "нет кашля", "lost\tglasses", "#1, =2+2"]
pytestmark = pytest.mark.slow


def mapping_set(index, folder, header, rows):
    with (terms := folder / "terms.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    output = folder / "terms.sssom.tsv"
    invoke("linker", "link", terms, "--format", "sssom", "-o", output, "--index", index)
    parsed = parse_sssom_table(output)
    checks = [SchemaValidationType.JsonSchema, SchemaValidationType.PrefixMapCompleteness]
    validate(parsed, checks, fail_on_error=True)
    assert output.read_bytes().startswith(b"#mapping_set_id")
    return output, parsed


@pytest.mark.parametrize("with_codes", [False, True])
def test_a_row_in_review_is_no_exact_match(sample_index, tmp_path, with_codes):
    rows = [[term, f"код {n}"][: 1 + with_codes] for n, term in enumerate(TERMS)]
    _, parsed = mapping_set(sample_index, tmp_path, ["term", "code"][: 1 + with_codes], rows)
    assert set(parsed.df.object_source_version) == {"sample"}
    assert len(set(parsed.df.subject_label)) == len(TERMS)
    first, *others = sorted(parsed.df.itertuples(), key=lambda row: row.subject_label != TERMS[0])
    assert (first.predicate_id, first.object_id) == ("skos:exactMatch", "UMLS:C0032285")
    assert first.mapping_justification == "semapv:LexicalMatching" and first.confidence > 0.8
    assert {row.predicate_id for row in others} == {"skos:relatedMatch"}


def test_a_round_trip_keeps_each_decision(sample_index, tmp_path):
    ours, theirs = (copy_index(sample_index, tmp_path / name) for name in ("ours", "theirs"))
    decisions = ["C0018681"], ["C0027497; C0042963"], ["--none"], ["--none"]
    for term, decision in zip([*TERMS[1:3], *TERMS[4:]], decisions, strict=True):
        invoke("loader", "correct", term, *decision, "--who", "куратор", "--index", ours)
    output, parsed = mapping_set(ours, tmp_path, ["term"], [[term] for term in TERMS])
    curated = parsed.df[parsed.df.mapping_justification == "semapv:ManualMappingCuration"]
    assert len(curated) == 5 and set(curated.author_label) == {"куратор"}
    invoke("loader", "correct", "--from", output, "--index", theirs)

    def decided(index):
        rows = invoke_json("loader", "corrections", "--index", index)
        return sorted((row["text"].split(), row["decision"], row["who"]) for row in rows)

    assert decided(theirs) == decided(ours)


def test_a_mapping_set_is_read_as_an_editor_saves_it(sample_index, tmp_path):
    index, path = copy_index(sample_index, tmp_path / "index"), tmp_path / "curated.tsv"
    rows = [
        ["#license: none"],
        ["Subject_Label", " Predicate_ID ", "object_id", "mapping_justification"],
        ["мутит", "skos:exactMatch", "UMLS:C0027497", "semapv:ManualMappingCuration"],
    ]
    path.write_text("\n".join(map(";".join, rows)), "utf-8")
    refused = invoke("loader", "correct", "--from", path, "--index", index, status=2)
    assert "row 2" in refused.stderr and "with tabs" in refused.stderr
    path.write_text("\r".join(map("\t".join, rows)), "utf-8")
    invoke("loader", "correct", "--from", path, "--index", index)
    (correction,) = invoke_json("loader", "corrections", "--index", index)
    assert correction["text"] == "мутит" and "C0027497" in correction["decision"]
