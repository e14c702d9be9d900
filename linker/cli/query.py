"""`linker query` and `linker concept`: answers on the terminal."""

import logging
import sys
from contextlib import closing
from dataclasses import asdict
from itertools import chain
from typing import Any

import click
import msgspec
import numpy as np

from linker.cli import display
from linker.cli.conventions import echo_json, encoding_option, gathered, json_option, options
from linker.cli.flags import (
    abstention_options,
    filter_options,
    opening_options,
    quick_option,
    release_options,
    top_k_option,
)
from linker.errors import InputError
from linker.index.release import Release
from linker.linking.options import LinkOptions
from linker.opening.index import OpenIndex
from linker.opening.options import OpenOptions
from linker.store import open_reader
from linker.system.terminal import printable, printable_json
from linker.tables import charsets, streams
from linker.tables.writing import linked
from linker.terminology.concepts import identified, preferred_names, shown_name
from linker.terminology.hierarchy import descendants
from linker.terminology.umls import parse_group, parse_language
from linker.types import Mention

log = logging.getLogger(__name__)


@click.command()
@click.argument("texts", metavar="[MENTION]...", nargs=-1)
@click.option("--type", "group", metavar="T", help="DISO, CHEM, ANATOMY...  [default: all]")
@click.option("--lang", metavar="L", help="Search only the names in this language.")
@click.option("--context", metavar="TEXT", help="The text in which the mentions stand.")
@options(encoding_option, json_option)
@gathered("linking", LinkOptions, top_k_option, quick_option, filter_options, abstention_options)
@opening_options
def query(
    texts: tuple[str, ...],
    group: str | None,
    lang: str | None,
    context: str | None,
    encoding: str | None,
    as_json: bool,
    linking: LinkOptions,
    opening: OpenOptions,
) -> None:
    """Link the mentions given, or one from each line of standard input."""
    group = None if group is None else parse_group(group)
    lang = None if lang is None else parse_language(lang)
    with OpenIndex.open(opening) as index:
        mentions = [
            Mention(t, group, lang=lang, context=context) for t in texts or _input_lines(encoding)
        ]
        sources = list(linking.source or ())
        for result in index.link(mentions, linking):
            click.echo(linked.as_json(result) if as_json else display.result(result, sources))


@click.command()
@click.argument("identifier", metavar="CUI|SAB:CODE")
@click.option("--descendants", "below", is_flag=True, help="List it and all that are a kind of it.")
@options(json_option, release_options)
def concept(
    identifier: str, below: bool, as_json: bool, index: str | None, release: str | None, **_: Any
) -> None:
    """Show a concept's names, codes and hierarchy, or what became of it."""
    with closing(open_reader(index)) as store:
        chosen = Release.live(store, name=release)
        if below:
            _list_descendants(chosen, identifier, as_json)
            return
        concepts = identified(chosen, identifier)
        if not concepts:
            raise InputError(
                f"release {chosen.name} has no concept {identifier}; find one by name with "
                "`linker query`"
            )
        for known in concepts:
            if as_json:
                echo_json(asdict(known))
            else:
                relatives = chain(*known.parents.values(), *known.children.values())
                click.echo(display.concept(known, preferred_names(chosen, relatives)))


def _list_descendants(release: Release, identifier: str, as_json: bool) -> None:
    """A branch may have 100,000 concepts, so they are printed in one piece."""
    table = release.table
    numbers = np.sort(table.concept_numbers(descendants(release, identifier)))
    rows = [(c.cui, shown_name(c.preferred, "")) for c in table.concepts(numbers)]
    if as_json:
        lines = msgspec.json.Encoder().encode_lines({"cui": c, "name": name} for c, name in rows)
        click.echo("\n".join(map(printable_json, lines.decode().split("\n"))), nl=False)
    else:
        click.echo("\n".join(printable(f"{cui}  {name}") for cui, name in rows))


def _input_lines(encoding: str | None) -> list[str]:
    if sys.stdin.isatty():
        log.info("type one mention a line, then Ctrl-D")
    content, name = sys.stdin.buffer.read(), "standard input"
    encoding = charsets.of_bytes([content], name, encoding)
    lines = map(str.strip, streams.lines(iter([content]), name, encoding))
    return [line for line in lines if line]
