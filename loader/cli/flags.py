"""The options that choose and describe sources, which `ingest` and `tune` share."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from linker.cli.conventions import PATH, file_options, labels_option, options
from linker.encoder.presets import DEFAULT_PRESET, PRESETS
from linker.errors import InputError
from linker.tables.cells import FileOptions
from linker.tables.reading.columns import parse_role
from linker.terminology.umls import GROUP_TITLES, parse_group, parse_language
from linker.text.stored.normalisers import NORMALISERS
from loader.sources.opening import source_name
from loader.sources.records import Selection


def _listed(parse: Callable[[str], str], word: str = "all", meaning: Iterable[str] = ()) -> Any:
    """A callback for an option that takes a comma-separated list, or one `word` for a whole set."""

    def convert(_context: click.Context, _option: object, values: tuple[str, ...]) -> Any:
        items = [item.strip() for value in values for item in value.split(",") if item.strip()]
        if word in map(str.lower, items):
            return frozenset(meaning)
        return frozenset(map(parse, items))

    return {"multiple": True, "callback": convert}


def _suppressed(_context: click.Context, _option: object, value: str) -> frozenset[str]:
    flags = {"ALL": "OEY", "NONE": ""}.get(value.upper(), value.upper().replace(",", ""))
    if not set(flags) <= set("OEY"):
        raise InputError(f"--suppressed {value}: give all, none, or some of the letters O, E, Y")
    return frozenset(flags)


def _trust(_context: click.Context, _option: object, values: tuple[str, ...]) -> Any:
    given: dict[str, float | None] = {}
    for value in values:
        file, _, text = value.rpartition("=")
        try:
            level = None if text == "auto" else float(text)
            if not file or not 0 <= (level or 0) <= 1:
                raise ValueError
        except ValueError:
            raise InputError(f"--trust {value}: write FILE=0 to FILE=1, or FILE=auto") from None
        given[source_name(Path(file)) if Path(file).is_file() else file] = level
    return given


def _prefixes(_context: click.Context, _option: object, values: tuple[str, ...]) -> dict[str, str]:
    given = {}
    for value in values:
        file, _, prefix = value.rpartition("=")
        if not re.fullmatch(r"(?!UMLS$)[^\W\d_][\w.-]{0,39}", prefix.upper()):
            raise InputError(f"--prefix {value}: write FILE=NAME, with a word of your own as NAME")
        given[source_name(Path(file)) if "." in file else file] = prefix
    return given


def _columns(_context: click.Context, _option: object, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(header.strip() for _, _, header in pairs):
        raise InputError("--column takes ROLE=HEADER, such as name=Term or cui=Code")
    named: dict[str, str] = {}
    for role, _, header in pairs:
        if (first := named.setdefault(parse_role(role), header)) != header:
            raise InputError(f"--column gives both {first!r} and {header!r} for {role}; give one")
    return named


columns_option = click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_columns,
    metavar="ROLE=HEADER",
    help="The header of a column, such as cui, name, text, type, lang, code or parent.",
)
source_options = options(
    click.argument("sources", type=PATH, nargs=-1, required=True),
    file_options,
    labels_option,
    columns_option,
    click.option(
        "--prefix",
        "prefixes",
        multiple=True,
        callback=_prefixes,
        metavar="[FILE=]NAME",
        help="Keep a vocabulary table's own ids, as NAME:ID.",
    ),
    click.option(
        "--type",
        "default_group",
        metavar="T",
        callback=lambda _context, _option, value: value and parse_group(value),
        help="The semantic group of MedDRA, and of a table's rows that give none.",
    ),
    click.option(
        "--lang",
        "languages",
        metavar="L",
        help="Languages, or all.  [default: all]",
        **_listed(parse_language),
    ),
    click.option(
        "--group",
        "groups",
        metavar="G",
        help="Semantic groups, or all.  [default: from UMLS, DISO,CHEM,ANATOMY; else all]",
        **_listed(parse_group, "all", GROUP_TITLES),
    ),
    click.option(
        "--source",
        "vocabularies",
        metavar="SAB",
        help="Source vocabularies of UMLS or Athena, or all.  [default: all]",
        **_listed(str.upper),
    ),
    click.option(
        "--exclude-source",
        "without_vocabularies",
        metavar="SAB",
        help="Source vocabularies of UMLS or Athena to leave out, or none.",
        **_listed(str.upper, "none"),
    ),
    click.option(
        "--suppressed",
        default="all",
        show_default=True,
        callback=_suppressed,
        help="Suppressed UMLS rows to keep: all, none, or some of O,E,Y.",
    ),
    click.option("--obo-ids/--no-obo-ids", help="Use an ontology's own ids in place of CUIs."),
    click.option(
        "--obo-group",
        default="DISO",
        show_default=True,
        callback=lambda _context, _option, value: parse_group(value),
        help="The semantic group of an ontology's terms.",
    ),
    click.option(
        "--trust",
        multiple=True,
        callback=_trust,
        metavar="FILE=X",
        help="Set an annotation source's trust: 0 to 1, or auto. Under 0.6 it is doubted.",
    ),
    click.option(
        "--encoder",
        metavar="NAME",
        help=f"{', '.join(PRESETS)}, a hub name or a folder.  [default: {DEFAULT_PRESET}]",
    ),
    click.option(
        "--pooling",
        type=click.Choice(["cls", "mean"]),
        help="[default: the model's own, or cls]",
    ),
    click.option(
        "--preprocess",
        type=click.Choice(list(dict.fromkeys(n.name for n in NORMALISERS))),
        help="[default: medical]",
    ),
)
building_options = options(
    click.option("--shards", type=click.IntRange(1), help="Shards a collection, on a cluster."),
    click.option(
        "--replicas",
        type=click.IntRange(1),
        help="Copies of each shard.  [default: one on each node, up to 3]",
    ),
    click.option("--no-publish", is_flag=True, help="Leave the release staged, for `publish`."),
    click.option(
        "--check",
        type=PATH,
        metavar="GOLD",
        multiple=True,
        help="Publish only if Acc@1 on these mentions does not fall.",
    ),
    click.option("--check-texts", type=PATH, help="A folder of their DOCUMENT_ID.txt files."),
)
release_option = click.option("--release", metavar="NAME", help="[default: the date and a number]")


def selection_from(settings: dict[str, Any]) -> Selection:
    settings["files"] = FileOptions(*map(settings.pop, ("encoding", "sheet", "columns", "labels")))
    return Selection(
        **{
            name: settings.pop(name)
            for name in settings.keys() & Selection.__dataclass_fields__.keys()
        }
    )


def explicit_options() -> frozenset[str]:
    """The names of the current command's options that the user has set, to whatever value."""
    context = click.get_current_context()
    is_default = click.core.ParameterSource.DEFAULT
    return frozenset(n for n in context.params if context.get_parameter_source(n) != is_default)
