"""Each operation, from its parameters to its resource. One release answers the whole of it."""

import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from linker.errors import InputError
from linker.index.release import Release
from linker.linking.options import LinkOptions
from linker.opening.index import OpenIndex
from linker.service.fhir.resources import Code, NotFoundError, Uri, outcome, parameters, parts
from linker.store.protocol import Json
from linker.terminology import systems
from linker.terminology.hierarchy import descendants
from linker.terminology.search import MAX_PAGE, Search
from linker.terminology.systems import UMLS, Entry, System
from linker.terminology.umls import parse_language

_TAGS = {"ENG": "en", "RUS": "ru", "GER": "de", "FRE": "fr", "SPA": "es"}
_IMPLICIT_SET = re.compile(r"([^?|]+?)(?:/vs|\?fhir_vs(?:=(.*))?)?(?:\|([^|?]*))?")
_IS_A = re.compile(r"isa/(\S+)|ecl/ ?<< ?([0-9]+)(?: ?\|[^|]*\|)?")
_INVALID_CODE = {
    "system": "http://hl7.org/fhir/tools/CodeSystem/tx-issue-type",
    "code": "invalid-code",
}
_USUAL_COUNT = 20


class Request:
    def __init__(self, given: Mapping[str, str], index: OpenIndex, release: Release) -> None:
        self.given, self.index, self.release = given, index, release
        self.systems, self.lang = systems.systems_of(release), "ENG"
        with suppress(InputError):
            self.lang = parse_language(given.get("displayLanguage", "en")[:2])

    def value(self, *names: str) -> str:
        if value := next(filter(None, map(self.given.get, names)), None):
            return value
        raise InputError(f"the parameter {names[0]} is missing")

    def number(self, name: str, usual: int) -> int:
        if not re.fullmatch("[0-9]{1,9}", text := self.given.get(name, str(usual))):
            raise InputError(f"{name} takes a whole number")
        return int(text)

    def system(self, uri: str, version: str | None = None) -> System:
        if not (system := self.systems.get(systems.OTHER_URIS.get(uri, uri))):
            raise NotFoundError(f"{uri[:100]} is not here; use one of {', '.join(self.systems)}")
        if version and version.rpartition("/")[2] != system.version:
            raise NotFoundError(f"the only version of {system.uri} here is {system.version}")
        return system

    def own_system(self, *names: str) -> System:
        version = self.given.get("version") or self.given.get("coding.version")
        return self.system(self.value(*names), version)

    def entry(self, system: System, code: str) -> Entry:
        if not (entry := systems.entry_of(self.release, system.source, code)):
            raise NotFoundError(f"{system.uri} has no code {code[:60]} here")
        return entry

    def coding(self, system: System, entry: Entry) -> Json:
        return {"system": system.uri, "code": entry.code, "display": entry.display(self.lang)}

    def value_set(self) -> tuple[System, frozenset[str] | None]:
        """The system, and the concepts of the set unless it is the whole system."""
        if not (url := _IMPLICIT_SET.fullmatch(self.value("url"))):
            raise NotFoundError("give the url SYSTEM?fhir_vs, or SYSTEM?fhir_vs=isa/CODE")
        system = self.system(url[1], url[3])
        if not url[2]:
            return system, None
        if not (is_a := _IS_A.fullmatch(url[2])):
            raise InputError(
                f"{url[2][:60]!r} is not understood; use ?fhir_vs or ?fhir_vs=isa/CODE"
            )
        top = self.in_hierarchy(system, is_a[1] or is_a[2])
        if top.level == "LLT":
            raise InputError(f"{top.code} is an LLT, which has nothing under it; give its PT")
        source = systems.hierarchy_source(self.release, system.source)
        return system, frozenset(descendants(self.release, top.concepts[0].cui, source))

    def in_hierarchy(self, system: System, code: str) -> Entry:
        if not (entry := self.entry(system, code)).is_own:
            raise InputError(f"{code} is only mapped to a concept; its own hierarchy is not here")
        return entry


def lookup(request: Request) -> Json:
    system = request.own_system("system", "coding.system")
    entry = request.entry(system, request.value("code", "coding.code"))
    designations = [
        ("designation", [("language", Code(_TAGS.get(lang, ""))), ("value", name)])
        for lang, names in entry.names.items()
        for name in names
    ]
    facts = [("inactive", not entry.is_active), *[("level", entry.level)] * bool(entry.level)]
    facts += [(name, Code(value)) for name, value in entry.properties]
    properties = [("property", [("code", Code(name)), ("value", value)]) for name, value in facts]
    about = (
        ("name", system.source),
        ("version", system.version),
        ("display", entry.display(request.lang)),
    )
    return parameters([*about, *designations, *properties])


def validate_in_system(request: Request) -> Json:
    return _validated(request, request.own_system("url", "system", "coding.system"), None)


def validate_in_set(request: Request) -> Json:
    return _validated(request, *request.value_set())


def _validated(request: Request, system: System, within: frozenset[str] | None) -> Json:
    code, given = request.value("code", "coding.code"), request.given
    uri = given.get("system") or given.get("coding.system") or system.uri
    entry = systems.entry_of(request.release, system.source, code)
    display, fault = given.get("display") or given.get("coding.display"), ""
    about: list[tuple[str, Any]] = [
        ("code", Code(code)),
        ("system", Uri(uri)),
        ("version", system.version),
    ]
    if entry is None or systems.OTHER_URIS.get(uri, uri) != system.uri:
        fault = f"{system.uri} has no code {code[:60]} of {uri[:100]} here"
    else:
        names = {name.casefold() for names in entry.names.values() for name in names}
        about += [
            ("display", entry.display(request.lang)),
            ("inactive", not entry.is_active or None),
        ]
        if within is not None and within.isdisjoint(concept.cui for concept in entry.concepts):
            fault = f"{code} is not in the value set"
        elif display and display.casefold() not in names:
            fault = f"the display of {code} is {entry.display(request.lang)!r}"
        elif not entry.is_active:
            successors = [f"; use {v}" for name, v in entry.properties if name == "replaced-by"]
            about.append(("message", f"{code} is inactive{''.join(successors)}"))
    if fault:
        about += [
            ("message", fault),
            ("issues", outcome("code-invalid", fault, coding=[_INVALID_CODE])),
        ]
    return parameters([("result", not fault), *about])


def subsumes(request: Request) -> Json:
    system = request.own_system("system", "codingA.system")
    if request.system(request.given.get("codingB.system", system.uri)) != system:
        raise InputError("the two codes must be of one system")
    one, other = (
        request.in_hierarchy(system, request.value(f"code{n}", f"coding{n}.code")) for n in "AB"
    )
    return parameters(
        [("outcome", Code(systems.subsumes(request.release, system.source, one, other)))]
    )


def expand(request: Request) -> Json:
    system, within = request.value_set()
    offset, count = (
        request.number("offset", 0),
        min(request.number("count", _USUAL_COUNT), MAX_PAGE),
    )
    if text := request.given.get("filter", "").strip():
        entries, total = _filtered(request, system, Search(text, offset, count, within=within))
    else:
        codes = systems.all_codes(request.release, system.source, within)
        seen = list(islice(codes, offset + count + 1 if within is None else None))
        entries = [request.entry(system, code) for code in seen[offset : offset + count]]
        total = len(seen) if within is not None or len(seen) <= offset + count else None
    used = [
        ("filter", text),
        ("count", count),
        ("used-codesystem", Uri(f"{system.uri}|{system.version}")),
    ]
    expansion = {
        "identifier": uuid.uuid4().urn,
        "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
        "total": total,
        "offset": offset,
        "parameter": list(parts(used)),
        "contains": [request.coding(system, entry) for entry in entries] or None,
    }
    expansion = {name: value for name, value in expansion.items() if value is not None}
    return {"resourceType": "ValueSet", "status": "active", "expansion": expansion}


def _filtered(request: Request, system: System, asked: Search) -> tuple[list[Entry], int | None]:
    """A concept has the code of the name that matched, or its main code if that is retired."""
    release, source = request.release, system.source
    options = LinkOptions(source=None if source == UMLS else source, release=release.name)
    page, entries = request.index.search(asked, options), []
    for match in page.matches:
        codes = systems.codes_in(release, source, match.cui)
        own = (match.code or "").partition(":")[2]
        entries.append(request.entry(system, own if own in codes else codes[0]))
    return entries, page.total


def translate(request: Request) -> Json:
    if request.given.get("reverse") == "true" or "url" in request.given:
        raise InputError("there are no named maps; give system, code and targetsystem")
    system = request.own_system("system", "sourceSystem", "coding.system", "sourceCoding.system")
    code = request.value("code", "sourceCode", "coding.code", "sourceCoding.code")
    wanted = request.given.get("targetsystem") or request.given.get("targetSystem")
    targets = (
        [request.system(wanted)] if wanted else [s for s in request.systems.values() if s != system]
    )
    entry = systems.entry_of(request.release, system.source, code)

    def matches(known: Entry) -> Iterator[tuple[str, Any]]:
        for target in targets:
            for other, is_same in systems.translations(
                request.release, system.source, known, target.source
            ):
                equivalence = Code("equivalent" if is_same else "relatedto")
                yield (
                    "match",
                    [("equivalence", equivalence), ("concept", request.coding(target, other))],
                )

    found = list(matches(entry)) if entry else []
    message = "" if found else f"no code there shares a concept with {code[:60]}"
    message = f"{code} is inactive" if found and entry and not entry.is_active else message
    return parameters([("result", bool(found)), ("message", message), *found])


def metadata(request: Request) -> Json:
    about = {"status": "active", "date": request.release.manifest.created, "kind": "instance"}
    about_us = {
        "implementation": {"description": f"Concept linker, release {request.release.name}"}
    }
    if request.given.get("mode") == "terminology":
        listed = [
            {"uri": s.uri, "version": [{"code": s.version}]} for s in request.systems.values()
        ]
        return {
            "resourceType": "TerminologyCapabilities",
            **about,
            **about_us,
            "codeSystem": listed,
        }
    by_type: dict[str, list[Json]] = {}
    for kind, name in (route.split("/$") for route in OPERATIONS if "$" in route):
        definition = f"http://hl7.org/fhir/OperationDefinition/{kind}-{name}"
        by_type.setdefault(kind, []).append({"name": name, "definition": definition})
    resources = [{"type": kind, "operation": operations} for kind, operations in by_type.items()]
    return {
        "resourceType": "CapabilityStatement",
        **about,
        **about_us,
        "instantiates": ["http://hl7.org/fhir/CapabilityStatement/terminology-server"],
        "fhirVersion": "4.0.1",
        "format": ["application/fhir+json"],
        "rest": [{"mode": "server", "resource": resources}],
    }


OPERATIONS: dict[str, Callable[[Request], Json]] = {
    "metadata": metadata,
    "CodeSystem/$lookup": lookup,
    "CodeSystem/$validate-code": validate_in_system,
    "CodeSystem/$subsumes": subsumes,
    "ValueSet/$expand": expand,
    "ValueSet/$validate-code": validate_in_set,
    "ConceptMap/$translate": translate,
}


def answer(operation: str, given: Mapping[str, str], index: OpenIndex) -> Json:
    return index.read(lambda release: OPERATIONS[operation](Request(given, index, release)))
