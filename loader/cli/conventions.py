"""How `loader` commands open the index and print their reports."""

from contextlib import closing

import click

from linker.cli.conventions import echo_json
from linker.store import open_writer
from linker.store.protocol import Writer

_PATIENCE_SECONDS = 180.0  # long enough for a server to restart


def opened(index: str | None, api_key: str | None = None) -> closing[Writer]:
    return closing(open_writer(index, api_key, patience=_PATIENCE_SECONDS))


def show(as_json: bool, data: object, text: str) -> None:
    if as_json:
        echo_json(data)
    else:
        click.echo(text)
