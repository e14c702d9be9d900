"""A FHIR client asks a real service, and every answer must be a valid resource."""

from contextlib import ExitStack

import httpx
import pytest
from fhir.resources.R4B import get_fhir_model_class
from fhirpy import SyncFHIRClient
from invented import SNOMED, SNOMED_EXTENSION, athena, coded_release, saved, tab_separated
from servers import SERVICE_KEY, serving
from support import ROOT, load

SCT = "http://snomed.info/sct"
OMOP = "https://fhir-terminology.ohdsi.org"
MDR = "http://terminology.hl7.org/CodeSystem/mdr"
UMLS = "http://www.nlm.nih.gov/research/umls"
MESH = "https://www.nlm.nih.gov/mesh"
SOURCES = {
    "rf2": lambda folder: saved(folder, SNOMED | SNOMED_EXTENSION),
    "athena": lambda folder: saved(folder, tab_separated(athena(later=True))),
    "meddra": lambda _: ROOT / "examples/meddra/1.0",
    "umls": lambda folder: saved(folder, coded_release()),
}
# A system, a code with its English name, and the code above it.
CODES = {
    "rf2": (SCT, "2", "Vitreous fever", "1"),
    "athena": (OMOP, "2", "Glass fever", "1"),
    "meddra": (MDR, "90000001", "Headache", "91000001"),
    "umls": (UMLS, "C9000001", "Vitreous Fever", "C9000100"),
}
pytestmark = pytest.mark.slow


def valid(resource):
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)
    return resource


def values(parameters, name):
    """Nested parts become a dict."""

    def value(parameter):
        if "part" in parameter:
            return {part["name"]: value(part) for part in parameter["part"]}
        return next(given for key, given in parameter.items() if key != "name")

    return [value(p) for p in parameters["parameter"] if p["name"] == name]


class Terminology:
    def __init__(self, url):
        self.url = f"{url}/fhir"
        self.client = SyncFHIRClient(self.url, authorization=f"Bearer {SERVICE_KEY}")

    def ask(self, operation, **given):
        """By GET and by POST, which must agree."""
        parts = [{"name": name, "valueString": str(value)} for name, value in given.items()]
        body = {"resourceType": "Parameters", "parameter": parts}
        got = valid(dict(self.client.execute(operation, method="get", params=given)))
        posted = valid(dict(self.client.execute(operation, method="post", data=body)))
        for key in ("identifier", "timestamp") if "expansion" in got else ():
            posted["expansion"][key] = got["expansion"][key]
        assert got == posted
        return got

    def expanded(self, url, **given):
        expansion = self.ask("ValueSet/$expand", url=url, **given)["expansion"]
        return [item["code"] for item in expansion.get("contains", [])]

    def refusal(self, path, key=SERVICE_KEY, headers=None, content=None, **given):
        headers = {"Authorization": f"Bearer {key}", **(headers or {})}
        method, url = "POST" if content else "GET", f"{self.url}/{path}"
        answer = httpx.request(method, url, params=given, headers=headers, content=content)
        assert answer.headers["content-type"] == "application/fhir+json"
        return answer.status_code, valid(answer.json())["issue"][0]["code"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Gives the service of one kind of source, and starts each once."""
    started = {}
    with ExitStack() as services:

        def terminology(kind):
            if kind not in started:
                folder = tmp_path_factory.mktemp(kind)
                load(folder / "index", SOURCES[kind](folder / "source"))
                service = serving(folder / "index", folder / "log", LINKER_API_KEY=SERVICE_KEY)
                started[kind] = Terminology(services.enter_context(service))
            return started[kind]

        yield terminology


@pytest.mark.parametrize("kind", SOURCES)
def test_every_operation_on_every_kind_of_source(served, kind):
    fhir, (system, code, name, parent) = served(kind), CODES[kind]
    assert fhir.ask("metadata")["fhirVersion"] == "4.0.1"
    listed = fhir.ask("metadata", mode="terminology")["codeSystem"]
    assert system in [each["uri"] for each in listed]

    looked_up = fhir.ask("CodeSystem/$lookup", system=system, code=code)
    assert values(looked_up, "display") == [name]
    assert {"code": "inactive", "value": False} in values(looked_up, "property")

    def is_valid(**given):
        return values(fhir.ask("CodeSystem/$validate-code", url=system, **given), "result")[0]

    assert is_valid(code=code, display=name)
    assert not is_valid(code="404404") and not is_valid(code=code, display="another name")

    def outcome(one, other):
        answer = fhir.ask("CodeSystem/$subsumes", system=system, codeA=one, codeB=other)
        return values(answer, "outcome")[0]

    outcomes = outcome(parent, code), outcome(code, parent), outcome(code, code)
    assert outcomes == ("subsumes", "subsumed-by", "equivalent")

    whole, under_code = f"{system}?fhir_vs", f"{system}?fhir_vs=isa/{code}"
    assert code in fhir.expanded(whole, filter=name[:4])
    assert fhir.expanded(whole, filter=code)[0] == code
    assert {code, parent} <= set(fhir.expanded(f"{whole}=isa/{parent}", count=100))
    assert parent not in fhir.expanded(under_code, count=100)
    in_set = fhir.ask("ValueSet/$validate-code", url=under_code, system=system, code=parent)
    assert values(in_set, "result") == [False]
    assert values(fhir.ask("ConceptMap/$translate", system=system, code="4044"), "result") == [
        False
    ]
    assert fhir.refusal("CodeSystem/$lookup", system=system, code="4044") == (404, "not-found")


def test_a_filter_takes_starts_of_words_and_lay_phrases_in_either_language(served):
    fhir, whole = served("meddra"), f"{MDR}?fhir_vs"
    for typed in ("head", "головн", "боль голов", "my head hurts"):
        assert "90000001" in fhir.expanded(whole, filter=typed)[:3], typed
    russian = fhir.ask("ValueSet/$expand", url=whole, filter="90000001", displayLanguage="ru")
    assert russian["expansion"]["contains"][0]["display"] == "Головная боль"


def test_pages_add_up_to_the_whole(served):
    fhir, whole = served("umls"), f"{UMLS}?fhir_vs"
    for given in ({}, {"filter": "fever kind"}):
        codes = fhir.expanded(whole, count=100, **given)
        pages = (fhir.expanded(whole, count=7, offset=at, **given) for at in range(0, 35, 7))
        assert [code for page in pages for code in page] == codes
        assert len(set(codes)) == len(codes) > 20


def test_a_retired_code_is_inactive_and_names_its_successor(served):
    for kind, system in (("rf2", SCT), ("athena", OMOP)):
        facts = values(served(kind).ask("CodeSystem/$lookup", system=system, code="3"), "property")
        assert {"code": "inactive", "value": True} in facts
        assert {"code": "replaced-by", "value": "2"} in facts


def test_a_translation_claims_no_more_than_is_known(served):
    def matches(kind, system, code, target):
        answer = served(kind).ask(
            "ConceptMap/$translate", system=system, code=code, targetsystem=target
        )
        return [(m["concept"]["code"], m["equivalence"]) for m in values(answer, "match")]

    assert matches("umls", MESH, "D901", UMLS) == [("C9000001", "equivalent")]
    assert matches("umls", MDR, "19000001", MESH) == [("D901", "relatedto")]
    assert matches("athena", SCT, "102", OMOP) == [("2", "equivalent")]
    assert matches("athena", "http://hl7.org/fhir/sid/icd-10", "Z1", OMOP) == [("2", "relatedto")]


def test_an_llt_lies_under_its_pt_and_beside_the_others(served):
    def outcome(one, other):
        answer = served("meddra").ask("CodeSystem/$subsumes", system=MDR, codeA=one, codeB=other)
        return values(answer, "outcome")[0]

    assert outcome("90000001", "90000101") == "subsumes"
    assert outcome("90000101", "90000102") == outcome("90000001", "90000007") == "not-subsumed"


def test_errors_are_operation_outcomes(served):
    refusal, expand = served("rf2").refusal, "ValueSet/$expand"
    for expression in ("refset/1", "ecl/< 1 MINUS 2", "ecl/<<1 AND <<2"):
        assert refusal(expand, url=f"{SCT}?fhir_vs={expression}") == (400, "invalid")
    assert refusal(expand, url=f"{MDR}?fhir_vs") == refusal("Patient") == (404, "not-found")
    assert refusal(expand, url=f"{SCT}?fhir_vs", count="-1") == refusal(expand) == (400, "invalid")
    assert refusal(expand, content=b"[") == refusal(expand, content=b"[]") == (400, "invalid")
    assert refusal("metadata", key="wrong") == (401, "login")
    assert refusal(expand, content=b" " * 30_000_000) == (413, "too-long")
