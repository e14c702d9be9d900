"""FHIR's parameters and errors, as JSON."""

from collections.abc import Iterable, Iterator
from typing import Any

from starlette.responses import JSONResponse

from linker.errors import InputError
from linker.store.protocol import Json

_ISSUES = {401: "login", 404: "not-found", 405: "not-supported", 413: "too-long", 503: "transient"}
_TYPES = {bool: "valueBoolean", int: "valueInteger", str: "valueString", dict: "valueCoding"}
_LONGEST_VALUE = 1000


class FhirResponse(JSONResponse):
    media_type = "application/fhir+json"


class NotFoundError(InputError):
    """A code system, a value set or a code is unknown."""


class Code(str):
    """A text that FHIR types as a code."""


class Uri(str):
    pass


def outcome(issue: str, text: str, **details: Any) -> Json:
    details["text"] = text.encode(errors="replace").decode()
    issues = [{"severity": "error", "code": issue, "details": details}]
    return {"resourceType": "OperationOutcome", "issue": issues}


def failure(status: int, text: str, headers: dict[str, str] | None = None) -> FhirResponse:
    return FhirResponse(outcome(_ISSUES.get(status, "invalid"), text), status, headers)


def parameters(pairs: Iterable[tuple[str, Any]]) -> Json:
    return {"resourceType": "Parameters", "parameter": list(parts(pairs))}


def parts(pairs: Iterable[tuple[str, Any]]) -> Iterator[Json]:
    """A list becomes nested parts. FHIR has no empty values, so those are left out."""
    for name, value in pairs:
        if isinstance(value, list):
            yield {"name": name, "part": list(parts(value))}
        elif isinstance(value, dict) and "resourceType" in value:
            yield {"name": name, "resource": value}
        elif value not in (None, ""):
            kind = {**_TYPES, Code: "valueCode", Uri: "valueUri"}[type(value)]
            yield {"name": name, kind: value}


def given_in(resource: Any) -> dict[str, str]:
    """The values of a `Parameters` resource. A Coding gives `NAME.system` and `NAME.code`."""
    try:
        if resource["resourceType"] != "Parameters":
            raise KeyError
        given: dict[str, Any] = {}
        for parameter in resource.get("parameter", ()):
            [value] = (
                v for key, v in parameter.items() if key.startswith(("value", "resource", "part"))
            )
            name = parameter["name"]
            if isinstance(value, dict) and "coding" in value:
                [value], name = value["coding"], "coding"
            fields = value.items() if isinstance(value, dict) else [("", value)]
            given |= {f"{name}.{field}".rstrip("."): item for field, item in fields}
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError("send Parameters, each with a name and one value or one coding") from None
    return {n: str(v).lower() if isinstance(v, bool) else str(v) for n, v in given.items()}


def check_values(given: dict[str, str]) -> None:
    for name, value in given.items():
        if len(value) > _LONGEST_VALUE or value.encode(errors="replace").decode() != value:
            raise InputError(f"{name[:40]} is not valid text of up to {_LONGEST_VALUE} characters")
