"""Puts a recorded question to an index, as it was put to the released commit."""

import csv
import json
from dataclasses import asdict
from pathlib import Path

from support import invoke, sheet_rows

from linker import Mention


def called(linker, method, argument, options):
    """What a method of `Linker` returns, as JSON holds it."""
    if method == "link_many":
        argument = [Mention(**fields) for fields in argument]
    return json.loads(json.dumps(getattr(linker, method)(argument, **options), default=asdict))


def printed(command):
    """The records that a command prints, run in the folder that holds the index."""
    output = invoke(*command, "--json", "--index", "index").stdout
    try:
        return [json.loads(output)]
    except json.JSONDecodeError:
        return [json.loads(line) for line in output.splitlines()]


def written(command, files):
    """The header and rows of each table that a command writes."""
    invoke(*command, "--index", "index")
    return {name: _rows(Path(name)) for name in files}


def _rows(path):
    if path.suffix != ".tsv":
        return sheet_rows(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))
