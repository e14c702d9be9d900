"""The `linker` command, and the conventions that `loader` shares with it."""

import json
import logging
import os
import sys
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from linker import display
from linker.confidence import Abstention
from linker.errors import InputError, LinkerError
from linker.files import results as result_files
from linker.files.mentions import read_gold, read_mentions
from linker.pipeline import MAX_TOP_K, Linker
from linker.release import Release
from linker.store import DEFAULT_LOCATION, open_store
from linker.types import Mention, Mode
from linker.umls import parse_group, parse_language

log = logging.getLogger(__name__)
Decorator = Callable[[Callable[..., Any]], Any]


class Commands(click.Group):
    """Logs to standard error, and turns an expected failure into one line and an exit code."""

    def invoke(self, ctx: click.Context) -> Any:
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
        if not sys.stderr.isatty():
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        for package in ("linker", "loader"):
            logger = logging.getLogger(package)
            logger.handlers, logger.propagate = [logging.StreamHandler()], False
            logger.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except LinkerError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)


def options(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def echo_json(value: object) -> None:
    click.echo(json.dumps(value, ensure_ascii=False))


PATH = click.Path(path_type=Path, readable=False)
index_option = click.option(
    "--index",
    metavar="LOC",
    help=f"A folder or a Qdrant URL.  [default: $LINKER_INDEX, or {DEFAULT_LOCATION}]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
texts_option = click.option("--texts", type=PATH, help="A folder of DOCUMENT_ID.txt files.")
_top_k_option = click.option(
    "--top-k", type=click.IntRange(1, MAX_TOP_K), default=5, show_default=True, help="Concepts."
)
_linker_options = options(
    index_option,
    click.option(
        "--mode",
        type=click.Choice(["best", "paper"]),
        default="best",
        show_default=True,
        help="`paper` is the published method.",
    ),
    click.option("--encoder", metavar="FOLDER", help="This machine's copy of the index's model."),
)
_abstention_options = options(
    click.option("--min-confidence", type=float, help="Abstain below this; needs `loader fit`."),
    click.option("--max-entropy", type=float, help="Abstain above this."),
    click.option(
        "--entropy-percentile",
        type=float,
        help="Abstain above this percentile of the batch's entropies; the published rule is 80.",
    ),
)


@click.group(cls=Commands)
@click.version_option(package_name="biomedical-linker")
def main() -> None:
    """Link Russian and English biomedical mentions to UMLS concepts."""


@main.command()
@click.argument("texts", metavar="[MENTION]...", nargs=-1)
@click.option("--type", "group", metavar="T", help="DISO, CHEM, ANATOMY...  [default: all]")
@click.option("--lang", metavar="L", help="Search only the names in this language.")
@click.option("--context", metavar="TEXT", help="The text in which the mentions stand.")
@options(_top_k_option, _abstention_options, json_option, _linker_options)
def query(
    texts: tuple[str, ...],
    group: str | None,
    lang: str | None,
    context: str | None,
    as_json: bool,
    index: str | None,
    mode: Mode,
    encoder: str | None,
    **settings: Any,
) -> None:
    """Link the mentions given, or one from each line of standard input."""
    group = None if group is None else parse_group(group)
    lang = None if lang is None else parse_language(lang)
    with Linker.open(index, mode=mode, encoder=encoder) as linker:
        mentions = [Mention(t, group, lang=lang, context=context) for t in texts or _input_lines()]
        for result in linker.link_many(mentions, **settings):
            click.echo(result_files.as_json(result) if as_json else display.result(result))


@main.command()
@click.argument("file", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="A .tsv submission, or .jsonl.")
@options(texts_option, _top_k_option, _abstention_options, _linker_options)
def link(
    file: Path,
    output: Path,
    texts: Path | None,
    index: str | None,
    mode: Mode,
    encoder: str | None,
    **settings: Any,
) -> None:
    """Link a table of mentions."""
    if output.suffix.lower() not in (".tsv", ".jsonl"):
        raise InputError(f"{output}: name the output .tsv for a submission, or .jsonl")
    _refuse_overwriting(output, file)
    submission = output.suffix.lower() == ".tsv"
    mentions = read_mentions(file, texts, keyed=submission)
    with (
        Linker.open(index, mode=mode, encoder=encoder) as linker,
        result_files.replacing(output) as out,
    ):
        linked = zip(mentions, linker.link_many(mentions, **settings), strict=True)
        if submission:
            result_files.write_submission(out, linked, settings["top_k"])
        else:
            result_files.write_json_lines(out, linked)
    log.info("linked %d mentions into %s", len(mentions), output)


@main.command()
@click.argument("gold", type=PATH, nargs=-1, required=True)
@click.option("--report", type=PATH, help="Write the analysis of errors as one HTML page.")
@options(texts_option, _abstention_options, json_option, _linker_options)
def evaluate(
    gold: tuple[Path, ...],
    report: Path | None,
    texts: Path | None,
    as_json: bool,
    index: str | None,
    mode: Mode,
    encoder: str | None,
    **thresholds: float | None,
) -> None:
    """Score the linker on mentions whose concepts are known."""
    from linker.evaluation.metrics import summarise
    from linker.evaluation.outcomes import link_gold

    if report:
        _refuse_overwriting(report, *gold)
    with (
        closing(open_store(index)) as store,
        result_files.replacing(report) if report else nullcontext() as page,
    ):
        release = Release.live(store, encoder)
        labelled = read_gold(gold, texts, release.manifest.ontology_ids)
        outcomes = link_gold(release, labelled, mode, Abstention(**thresholds), page is not None)
        summary = {"release": release.manifest.release, "mode": mode, **summarise(outcomes)}
        if page:
            from linker.evaluation.report import render

            page.write(render(outcomes, summary, [path.name for path in gold]))
    if as_json:
        echo_json(summary)
    else:
        click.echo(display.evaluation(summary))


@main.command()
@click.argument("cui")
@options(json_option, _linker_options)
def concept(cui: str, as_json: bool, index: str | None, mode: Mode, encoder: str | None) -> None:
    """Show a concept's names and codes, or what became of it."""
    with Linker.open(index, mode=mode, encoder=encoder) as linker:
        found = linker.concept(cui)
        if found is None:
            raise InputError(
                f"release {linker.release} has no concept {cui}; find one by name with "
                "`linker query`"
            )
    if as_json:
        echo_json(asdict(found))
    else:
        click.echo(display.concept(found))


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@_linker_options
def serve(host: str, port: int, index: str | None, mode: Mode, encoder: str | None) -> None:
    """Serve the HTTP API and a page to try it. LINKER_API_KEY, if set, guards the API."""
    try:
        from linker.service.server import run
    except ModuleNotFoundError as error:
        raise LinkerError(
            f'serving needs {error.name}; in the project\'s folder, run pip install ".[serve]"'
        ) from error
    run(index, mode, encoder, host, port, os.environ.get("LINKER_API_KEY"))


def _input_lines() -> list[str]:
    if sys.stdin.isatty():
        log.info("type one mention a line, then Ctrl-D")
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"standard input, row {row}: not UTF-8; convert it, or use `linker link` on a file"
        ) from None
    return [line.strip() for line in text.split("\n") if line.strip()]


def _refuse_overwriting(output: Path, *inputs: Path) -> None:
    if output.resolve() in [path.resolve() for path in inputs]:
        raise InputError(f"{output} is also the input; choose another name for the output")
