"""`linker serve` and `linker mcp`."""

import os
from dataclasses import replace

import click

from linker.api import Linker
from linker.cli.conventions import start_logging
from linker.cli.flags import opening_options
from linker.errors import LinkerError
from linker.opening.index import OpenIndex
from linker.opening.options import OpenOptions


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=8000,
    show_default=True,
    help="The port to listen on.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="A name, besides loopback's, that requests may have in their Host header.",
)
@click.option("--allow-anyone", is_flag=True, help="Listen beyond loopback without a key.")
@click.option(
    "--workers", type=click.IntRange(1, 64), default=1, show_default=True, help="Processes."
)
@opening_options
def serve(
    host: str,
    port: int,
    allowed_hosts: tuple[str, ...],
    allow_anyone: bool,
    workers: int,
    opening: OpenOptions,
) -> None:
    """Serve the HTTP API and a page to try it. LINKER_API_KEY, if set, guards the API."""
    try:
        from linker.service.server import Service
        from linker.service.supervisor import supervise
    except ModuleNotFoundError as error:
        raise LinkerError(
            f'serving needs {error.name}; in the project\'s folder, run pip install ".[serve]"'
        ) from error
    key = os.environ.get("LINKER_API_KEY", "").strip()
    service = Service(
        replace(opening, in_service=True), host, port, key, allowed_hosts, allow_anyone
    )
    if workers > 1:
        supervise(service, workers, start_logging)
    else:
        service.run()


@click.command()
@opening_options
def mcp(opening: OpenOptions) -> None:
    """Give an assistant read-only tools, by the Model Context Protocol over stdio."""
    try:
        from linker.service.tools import tool_server
    except ModuleNotFoundError as error:
        raise LinkerError(
            f'this needs {error.name}; in the project\'s folder, run pip install ".[mcp]"'
        ) from error
    with Linker(OpenIndex.open(opening)) as linker:
        tool_server(linker).run("stdio")
