"""What the `linker` and `loader` commands share: logging, errors, options and JSON output."""

import codecs
import json
import logging
import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn

import click

from linker.errors import InputError, LinkerError
from linker.store import DEFAULT_LOCATION
from linker.system import notices, scratch
from linker.system.terminal import printable, printable_json
from linker.system.workers import collect_seldom
from linker.terminology.umls import parse_group

_HAS_PRINTED = "linker.has_printed_json"

Decorator = Callable[[Callable[..., Any]], Any]


class _PrintableFormatter(logging.Formatter):
    """A message may have lines of its own, but the values in it are users' text."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, super().format(record).split("\n")))


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PrintableFormatter())
    for package in ("linker", "loader"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)


class Commands(click.Group):
    """Logs to standard error, and turns an expected failure into one line and an exit code."""

    def main(self, *arguments: Any, **settings: Any) -> Any:
        collect_seldom()
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
        if not sys.stderr.isatty():
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        start_logging()
        try:
            scratch.sweep()
            with scratch.handling_termination():
                return super().main(*arguments, **settings)
        except LinkerError as error:
            _fail(str(error), _status_of(error))
        except UnicodeEncodeError as error:
            near = error.object[max(error.start - 40, 0) : error.end + 20]
            _fail(f"a name or an argument is not UTF-8, near {near!r}; rename or retype it", 2)
        except OSError as error:
            # Python would try the failed write again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            subject = error.filename or "standard output"
            _fail(f"{subject}: {error.strerror or error}; check its permissions and free space", 1)

    def invoke(self, context: click.Context) -> None:
        wants_json = "--json" in context.args
        try:
            with notices.collected() as said:
                super().invoke(context)
        except (LinkerError, click.UsageError) as error:
            if wants_json and not context.meta.get(_HAS_PRINTED):
                echo_json(_refusal(error))
            raise
        if said.has_loss:
            context.exit(3)


def _refusal(error: LinkerError | click.UsageError) -> dict[str, object]:
    if isinstance(error, click.UsageError):
        return {"error": error.format_message(), "status": 2}
    return {**error.details, "error": str(error), "status": _status_of(error)}


def _status_of(error: LinkerError) -> int:
    return 2 if isinstance(error, InputError) else 1


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"error: {printable(message)}", err=True)
    sys.exit(status)


def options(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def gathered(name: str, make: Callable[..., object], *decorators: Decorator) -> Decorator:
    """Adds some options. The command gets them as one argument, which `make` makes of them."""
    add_options = options(*decorators)
    names = [option.name for option in add_options(lambda: None).__click_params__]

    def apply(command: Callable[..., Any]) -> Any:
        @wraps(command)
        def gathering(**given: Any) -> Any:
            made = make(**{option: given.pop(option) for option in names})
            return command(**given, **{name: made})

        return add_options(gathering)

    return apply


def echo_json(value: object) -> None:
    click.get_current_context().meta[_HAS_PRINTED] = True
    click.echo(printable_json(json.dumps(value, ensure_ascii=False)))


PATH = click.Path(path_type=Path, readable=False)
index_option = click.option(
    "--index",
    metavar="LOC",
    help=f"A folder or a Qdrant URL.  [default: $LINKER_INDEX, or {DEFAULT_LOCATION}]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
encoder_copy_option = click.option(
    "--encoder", metavar="FOLDER", help="This machine's copy of the index's model."
)


def _codec(_context: click.Context, _option: object, name: str | None) -> str | None:
    try:
        if name:
            "a".encode(name)  # refuses codecs that are not for text
        return name and codecs.lookup(name).name
    except (LookupError, UnicodeError):
        raise InputError(f"--encoding {name} is unknown; write utf-8, cp1251 or the like") from None


encoding_option = click.option(
    "--encoding", metavar="NAME", callback=_codec, help="Of the text files.  [default: detected]"
)
file_options = options(
    encoding_option,
    click.option(
        "--sheet", metavar="NAME", help="The sheet of a workbook that has several tables."
    ),
)


def _labels(_context: click.Context, _option: object, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.rpartition("=") for value in values]
    if not all(label for label, _, _ in pairs):
        raise InputError("--label takes LABEL=TYPE, such as Symptom=DISO, or LABEL=none")
    return {a.lower(): "" if b.lower() == "none" else parse_group(b) for a, _, b in pairs}


labels_option = click.option(
    "--label",
    "labels",
    multiple=True,
    callback=_labels,
    metavar="LABEL=T",
    help="The type of a BRAT or PubTator label, or none.",
)
texts_option = click.option("--texts", type=PATH, help="A folder of DOCUMENT_ID.txt files.")
