"""Restores what a released version wrote, and asks it the questions that were recorded."""

import csv
import json
import tarfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from released.dumps import restore
from support import invoke, live_release, opened, sheet_rows

from linker import Mention


def restore_index(version, location, folder, request):
    """Put what `record.py` saved at the location, and its sources in the folder.

    Returns the recorded answers.
    """
    on_server = "://" in location
    name = f"{version}-{'server' if on_server else 'folder'}.tar.xz"
    with tarfile.open(Path(__file__).with_name(name)) as archive:
        archive.extractall(folder, filter="data")
    if on_server:
        url = request.getfixturevalue("server")[0].get("rest") or pytest.skip("it needs REST")
        dumped = json.loads((folder / "server.json").read_text("utf-8"))
        restore(dumped, f"{url}#{location.partition('#')[2]}")
    return json.loads((folder / "answers.json").read_text("utf-8"))


def stored_records(location):
    """All that a loader may write, except its lock."""
    kinds = "release", "collection", "artifact", "tagger", "corrections", "superseded"
    with opened(location) as store:
        records = {kind: store.records(kind) for kind in kinds}
        return records | {"live": store.read("live"), "aliases": store.collection_aliases()}


def live_contents(location):
    with opened(location) as store:
        return table_contents(live_release(store).table)


def table_contents(table):
    """All that a name table holds of each name and concept, whatever the order of its rows."""

    def records(column, rows):
        return [json.loads(bytes(r) or b"{}") for r in table.file.lists(column).records(rows)]

    rows = np.arange(len(table))
    facts, numbers = table.facts(rows), table.facts(rows)["concept"].astype(np.int64)
    columns = {
        "name": records("names", rows),
        "annotations": records("annotations", rows),
        "concept_record": records("concepts", numbers),
        "details": records("details", numbers),
        "order": table.file.column("orders").take(rows).tolist(),
        "is_alias": table.is_alias(rows).tolist(),
    }
    for fact in set(facts.dtype.names) - {"words", "preferred_words"}:  # These two are rows.
        columns[fact] = facts[fact].tolist()
    return {
        (table.groups[group], columns["name"][row][0], columns["concept_record"][row][0]): {
            column: values[row] for column, values in columns.items()
        }
        for row, group in enumerate(table.group_of(rows))
    }


def called(linker, method, argument, options):
    """What a method of `Linker` returns, as JSON holds it."""
    if method == "link_many":
        argument = [Mention(**item) if isinstance(item, dict) else item for item in argument]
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
