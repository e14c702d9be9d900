"""A program that follows a released manual keeps working.

These lists come from the manual of version 0.5.0. They may grow, but nothing may leave them.
"""

import dataclasses
import inspect
import pickle

import click
import pyarrow
import pytest

import linker
from linker import Annotator, Linker, Mention
from linker.cli import main as linker_command
from loader.cli import main as loader_command

PROGRAMS = {"linker": linker_command, "loader": loader_command}

OPENING = "--index --mode --encoder --release"
ASSISTING = "--cues --rewrites --llm --llm-model --llm-sentence --llm-timeout"
CORRECTING = "--corrections --no-corrections"
LINKING = f"{OPENING} {ASSISTING} {CORRECTING} --source --tui --under --min-confidence --type"
ENTROPY = "--max-entropy --entropy-percentile"
READING = "--encoding --sheet"
CODING = f"""{LINKING} {ENTROPY} {READING} -o --column --texts --top-k --quick --workers --codes
    --levels --levels-lang --split --audit"""
SOURCES = f"""{READING} --label --column --prefix --type --lang --group --source --exclude-source
    --suppressed --obo-ids --obo-group --trust --encoder --pooling --preprocess"""

# For each command, a call with only what is required, and the options that it may have besides.
COMMANDS = {
    "linker query": f"{LINKING} {ENTROPY} --lang --context --encoding --top-k --quick --json",
    "linker link FILE -o OUT": f"{CODING} --review --format --source-vocabulary --decisions",
    "linker count FILE -o OUT": f"{READING} --release --column --levels --smq --broad --list",
    "linker cohort FILE -o OUT --by COLUMN": "--has --takes --allergic-to --without --exact",
    "linker mcp": OPENING,
    "linker recheck FILE": CODING,
    "linker annotate FILE -o OUT": f"""{LINKING} {READING} --column --longest --keep --format
        --workers --resume --shard --top-k""",
    "linker evaluate FILE": f"""{LINKING} {ENTROPY} {READING} --texts --report --detect --longest
        --label --compare""",
    "linker concept ID": f"{OPENING} --descendants --json",
    "linker serve": f"{OPENING} {ASSISTING} {CORRECTING} --host --allow-host --workers",
    "loader ingest FILE": f"""{SOURCES} --index --release --preprocess-version --shards --replicas
        --dry-run --force --rebuild --json --no-publish --check --drop --conflicts""",
    "loader copy FROM TO": "--json",
    "loader publish RELEASE": "--index",
    "loader upgrade": "--index --dry-run",
    "loader tune FILE -o OUT": f"{SOURCES} --max-minutes --max-steps --seed --fit-share --resume",
    "loader fit FILE": f"{READING} --index --texts --label --column --release --no-detection",
    "loader correct": "--index --none --undo --from --type --note --who --overrule",
    "loader corrections": "--index -o --history --accept-loss",
    "loader diff OLD NEW": "--index -o --json",
    "loader prune": "--index --keep",
    "loader rollback": "--index",
    "loader releases": "--index",
    "loader status": "--index",
    "loader verify": "--index",
}
SWITCHES = f"""{CORRECTING} --llm-sentence --quick --split --audit --json --longest --resume
    --detect --descendants --obo-ids --dry-run --force --rebuild --no-detection --none --undo
    --history --accept-loss --broad --list --exact --compare --no-publish --overrule"""
CHOICES = {
    ("linker query", "--mode"): "best paper",
    ("linker link", "--format"): "usagi source-to-concept-map sssom",
    ("linker annotate", "--format"): "note-nlp",
    ("loader ingest", "--preprocess"): "medical paper lower",
}

FLAGS = """negated uncertain hypothetical historical other_person present section drug_status dosing
    cues nested"""
MENTION = "text type lang context document_id spans"
FIELDS = {
    "Mention": MENTION,
    "Result": f"""text type lang norm release entropy confidence abstained candidates gloss parts
        spans rewrite corrected decided_by decided_at review_reason values {FLAGS}""",
    "Candidate": """cui name lang type match found_by similarity score preferred semantic_types
        codes term_types chosen_code""",
    "Concept": "cui preferred names codes term_types obsolete_codes parents children related",
    "Embedding": "norm vector release collections",
}
MENTION_COLUMNS = f"document_id start end text type cui name confidence abstained release {FLAGS}"
SHEET_COLUMNS = "cui name match confidence status parts release decided_by decided_at review_reason"

SETTINGS = "top_k min_confidence max_entropy source tui under release corrections"
# For each route, the fields of its request and those of its answer.
ROUTES = {
    "POST /v1/link": (f"{MENTION} {SETTINGS} quick", FIELDS["Result"]),
    "POST /v1/link/batch": (f"mentions context type {SETTINGS} quick", "results"),
    "POST /v1/annotate": (f"text types longest html {SETTINGS}", "results html"),
    "POST /v1/sheet": (
        f"""content column sheet type codes levels levels_lang split audit with_auto decisions who
        {SETTINGS} quick""",
        "coded counts queue decisions",
    ),
    "POST /v1/find": ("texts release", "found"),
    "POST /v1/search": ("text offset limit by_concept source under", "matches total has_more"),
    "POST /v1/tree": ("id offset release", "paths children total terms"),
    "POST /v1/embed": ("text texts release", FIELDS["Embedding"]),
    "GET /v1/concepts/{cui}": ("release", FIELDS["Concept"]),
    "GET /v1/concepts/{cui}/descendants": ("release", "descendants"),
    "GET /v1/codes/{code}": ("release", "concepts"),
    "GET /livez": ("", ""),
    "GET /readyz": ("", "release"),
    "GET /metrics": ("", ""),
}


def missing(promised, offered):
    return set(promised.split()) - set(offered)


def parameters_of(call):
    program, name = call.split()[:2]
    return PROGRAMS[program].get_command(click.Context(PROGRAMS[program]), name).params


def options_of(call):
    return {flag: p for p in parameters_of(call) for flag in p.opts + p.secondary_opts}


@pytest.mark.parametrize("call", COMMANDS)
def test_a_command_has_its_options_and_requires_nothing_new(call):
    options, promised = options_of(call), COMMANDS[call].split()
    assert not missing(COMMANDS[call], options)
    switches = {flag for flag in promised if options[flag].is_flag}
    assert switches == set(promised) & set(SWITCHES.split())

    required = [parameter for parameter in parameters_of(call) if parameter.required]
    placeholders = [word for word in call.split() if word.isupper()]
    assert len(required) == len(placeholders)
    assert "-o" not in call.split() or "-o" in options


def test_options_have_their_choices():
    for (call, flag), choices in CHOICES.items():
        assert not missing(choices, options_of(call)[flag].type.choices)


def test_the_package_has_its_names_and_its_records_have_their_fields():
    assert not missing(
        f"Linker Annotator LinkerError InputError {' '.join(FIELDS)}", linker.__all__
    )
    assert issubclass(linker.InputError, linker.LinkerError)
    for name, fields in FIELDS.items():
        assert not missing(fields, [f.name for f in dataclasses.fields(getattr(linker, name))])


def test_python_takes_the_documented_arguments(sample_index):
    """These are real calls, since a signature does not show what `**options` accepts."""
    opening = {"mode": "best", "encoder": None, "release": "sample", "corrections": True}
    opening |= dict.fromkeys(["cues", "rewrites", "llm", "llm_model", "llm_timeout"])
    opening |= {"llm_sentence": False}
    settings = {"min_confidence": 0.1, "release": "sample", "corrections": False}
    settings |= dict.fromkeys(["max_entropy", "source", "tui", "under"])
    quick = {"top_k": 1, "quick": True, **settings}
    finding = {"types": ["DISO"], "longest": True, **settings}
    coding = {"codes": None, "levels": None, "levels_lang": "RUS", "split": True, "audit": True}
    mention = Mention("cough", "DISO", lang="ENG", context="cough", document_id="1", spans="0-5")
    table = pyarrow.table({"note_id": [1], "patient": ["A"], "words": ["cough"]})

    with Linker.open(sample_index, api_key=None, **opening) as opened:
        results = [
            opened.link("cough", type="DISO", lang="ENG", context="cough", **quick),
            *opened.link_many([mention], entropy_percentile=None, **quick),
            *opened.annotate("cough", top_k=1, **finding),
            *opened.annotate_many(["cough"], top_k=1, **finding)[0],
        ]
        assert [result.candidates[0].cui for result in results] == ["C0010200"] * 4
        assert opened.concept("C0010200", release="sample").preferred["ENG"] == "cough"
        assert opened.concepts_by_code("MSH:D003371", release="sample") == []
        with pytest.raises(linker.InputError, match="no hierarchy"):
            opened.descendants("C0010200", release="sample")
        assert opened.embed("Cough", release="sample").norm == "cough"
        opened.check()

        coded = opened.link_frame(table, "words", **coding, **settings)
        assert not missing(SHEET_COLUMNS, coded.column_names)
        mentions = opened.annotate_frame(table, "words", keep=["patient"], **finding)
        assert not missing(f"{MENTION_COLUMNS} patient", mentions.column_names)
        pickle.loads(pickle.dumps(opened)).close()

    annotator = Annotator.of("words", index=sample_index, keep=["patient"], **opening | finding)
    batches = pickle.loads(pickle.dumps(annotator))(table.to_batches())
    assert [row for batch in batches for row in batch.to_pylist()] == mentions.to_pylist()


def test_spark_and_spacy_take_the_documented_arguments():
    import spacy

    import linker.spark

    inspect.signature(linker.spark.annotate).bind("frame", "text", index="", keep=[], longest=True)
    inspect.signature(linker.spark.link).bind("frame", "term", index="", codes="MDR")
    settings = spacy.blank("en").get_factory_meta("biomedical_linker").default_config
    assert not missing("index find labels cues options", settings)


def test_the_service_has_its_routes_and_their_fields(api):
    spec = api.get("/openapi.json").json()

    def fields_of(body):
        schema = body.get("content", {}).get("application/json", {}).get("schema", {})
        name = schema.get("anyOf", [schema])[0].get("$ref", "").rpartition("/")[2]
        return spec["components"]["schemas"].get(name, {}).get("properties", {})

    for route, (request, answer) in ROUTES.items():
        method, path = route.split()
        operation = spec["paths"][path][method.lower()]
        query = [parameter["name"] for parameter in operation.get("parameters", [])]
        assert not missing(request, [*fields_of(operation.get("requestBody", {})), *query]), route
        assert not missing(answer, fields_of(operation["responses"]["200"])), route
    assert api.get("/").is_success
