"""The options that several `linker` commands take, and the check of an output against them."""

from collections.abc import Iterable
from pathlib import Path

import click

from linker.cli.conventions import PATH, encoder_copy_option, gathered, index_option, options
from linker.errors import InputError
from linker.opening.options import OpenOptions
from linker.store import resolve_location
from linker.tables.writing.outputs import refuse_overwriting
from linker.types import MAX_TOP_K


def _columns(_context: click.Context, _option: object, values: tuple[str, ...]) -> dict[str, str]:
    named: dict[str, str] = {}
    for value in values:
        role, _, header = value.partition("=")
        is_role = header and role in (
            "text",
            "type",
            "context",
            "document_id",
            "spans",
            "code",
            "case",
        )
        role, header = (role, header) if is_role else ("text", value)
        if named.setdefault(role, header) != header:
            raise InputError(
                f"--column gives both {named[role]!r} and {header!r} for the {role}; a run takes "
                "one, so run the command once for each"
            )
    return named


columns_option = click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_columns,
    metavar="HEADER",
    help="The column with the text. ROLE=HEADER names type, context, document_id, code or case.",
)
detection_options = options(
    click.option("--type", "types", metavar="T", multiple=True, help="Find only these types."),
    click.option("--longest", is_flag=True, help="Of mentions that overlap, keep the longest."),
)
top_k_option = click.option(
    "--top-k",
    type=click.IntRange(1, MAX_TOP_K),
    default=5,
    show_default=True,
    help="How many concepts to give for each mention.",
)
quick_option = click.option(
    "--quick", is_flag=True, help="With --top-k 1: no search for the name of just one concept."
)
release_options = options(
    index_option,
    click.option(
        "--mode",
        type=click.Choice(["best", "paper"]),
        default="best",
        show_default=True,
        help="`paper` is the published method.",
    ),
    encoder_copy_option,
    click.option("--release", metavar="NAME", help="A kept release.  [default: the live one]"),
)
_assistance_options = options(
    click.option("--cues", type=PATH, help="Further cues and headings, as TOML."),
    click.option("--rewrites", type=PATH, help="A table of rewrites, which gains the model's."),
    click.option("--llm", metavar="URL", help="Send doubtful mentions to this language model."),
    click.option("--llm-model", metavar="NAME", help="The model's name at that endpoint."),
    click.option("--llm-sentence", is_flag=True, help="Send each mention's sentence too."),
    click.option(
        "--llm-timeout",
        type=click.FloatRange(0.1, 3600),
        metavar="SECONDS",
        help="The wait for one answer.  [default: 60, and 5 in the service]",
    ),
)


corrections_option = click.option(
    "--corrections/--no-corrections",
    default=None,
    help="Apply your corrections.  [default: yes, but not to an earlier release or in evaluate]",
)
opening_options = gathered(
    "opening", OpenOptions.of, corrections_option, release_options, _assistance_options
)
filter_options = options(
    click.option(
        "--source", metavar="SAB", multiple=True, help="Only concepts with a current code here."
    ),
    click.option("--tui", metavar="T047", multiple=True, help="Only concepts of this type."),
    click.option("--under", metavar="ID", multiple=True, help="Only this concept's descendants."),
)
abstention_options = options(
    click.option("--min-confidence", type=float, help="Abstain below this probability."),
    click.option("--max-entropy", type=float, help="Abstain above this; for mode paper."),
    click.option(
        "--entropy-percentile",
        type=float,
        help="Abstain above this percentile of the batch's entropies; the published rule is 80.",
    ),
)


def check_output(
    output: Path, tables: Iterable[Path], texts: Path | None, index: str | None, encoder: str | None
) -> None:
    """Refuse an output that would overwrite a table, a text, the index or the model."""
    place = resolve_location(index)
    parts = ("records", "collections", "artifacts")
    folders = [place / part for part in parts] if isinstance(place, Path) else []
    files = [*tables, *(texts.glob("*.txt") if texts else ())]
    refuse_overwriting(output, [*files, *(Path(encoder).rglob("*") if encoder else ())], folders)


def check_linker_output(
    output: Path, tables: Iterable[Path], texts: Path | None, opening: OpenOptions
) -> None:
    """Also refuses the file of cues, and the file of rewrites, which may not exist yet."""
    given = (Path(opening.cues.name) if opening.cues else None), opening.rewrites
    if any(path and path.resolve() == output.resolve() for path in given):
        raise InputError(f"{output} is also an input; choose another name for the output")
    check_output(output, tables, texts, opening.index, opening.encoder)
