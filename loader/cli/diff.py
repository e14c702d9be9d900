"""`loader diff`."""

import json
import sys
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import click

from linker.cli.conventions import PATH, index_option, json_option, options
from linker.cli.display import table
from linker.cli.flags import check_output
from linker.index.manifest import Manifest
from linker.system.terminal import printable_json
from linker.tables.writing.grids import check_suffix, write_table
from linker.tables.writing.outputs import replacing, replacing_bytes
from loader.cli.conventions import opened
from loader.releases.comparison import KINDS, Comparison, Difference, compared

_SHOWN = 5


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.option(
    "-o", "--output", type=PATH, help="Write every change, as .json, .csv, .tsv or .xlsx."
)
@options(json_option, index_option)
def diff_command(old: str, new: str, output: Path | None, index: str | None, as_json: bool) -> None:
    """List the concepts and names that changed from release OLD to release NEW."""
    if output:
        check_suffix(output, (".json", ".csv", ".tsv", ".xlsx"))
        check_output(output, [], None, index, None)
    with (
        opened(index) as store,
        compared(store, Manifest.kept(store, old), Manifest.kept(store, new)) as comparison,
    ):
        if output and output.suffix.lower() == ".json":
            with replacing(output) as text:
                _write_json(text, old, new, comparison)
        elif output:
            rows = (
                (kind, *_cells(change)) for kind in KINDS for change in comparison.changes(kind)
            )
            with replacing_bytes(output) as file:
                write_table(file, output.suffix, ["change", *Difference._fields], rows)
        if as_json:
            _write_json(sys.stdout, old, new, comparison)
        else:
            click.echo(_summary(comparison))


def _write_json(file: TextIO, old: str, new: str, comparison: Comparison) -> None:
    """One object, written change by change."""
    file.write(json.dumps({"old": old, "new": new, "counts": comparison.counts}).removesuffix("}"))
    for kind in KINDS:
        file.write(f', "{kind}": [')
        for number, change in enumerate(comparison.changes(kind)):
            fields = {name: value for name, value in change._asdict().items() if value is not None}
            file.write(", " * bool(number) + printable_json(json.dumps(fields, ensure_ascii=False)))
        file.write("]")
    file.write("}\n")


def _summary(comparison: Comparison) -> str:
    parts = []
    for kind, count in comparison.counts.items():
        shown = map(_cells, islice(comparison.changes(kind), _SHOWN))
        rows = [(c, name, f"{was} -> {now}" if was or now else "") for c, name, was, now in shown]
        more = ["  ..."] * (count > _SHOWN)
        parts += [f"{kind.replace('_', ' ')}: {count}", table(rows, "  "), *more]
    return "\n".join(filter(None, parts))


def _cells(change: Difference) -> list[str]:
    def text(value: Any) -> str:
        values = value.values() if isinstance(value, dict) else value
        return value if isinstance(value, str) else "; ".join(values or ())

    return list(map(text, change))
