"""`linker serve`."""

import os
from dataclasses import replace

import click

from linker.assistance import Assistance
from linker.cli.conventions import start_logging
from linker.cli.flags import assistance_options, corrections_option, linker_options
from linker.errors import LinkerError
from linker.types import Mode


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="A name, besides loopback's, that requests may have in their Host header.",
)
@click.option(
    "--workers", type=click.IntRange(1, 64), default=1, show_default=True, help="Processes."
)
@corrections_option
@linker_options
@assistance_options
def serve(
    assistance: Assistance,
    host: str,
    port: int,
    allowed_hosts: tuple[str, ...],
    workers: int,
    index: str | None,
    mode: Mode,
    encoder: str | None,
    release: str | None,
    corrections: bool | None,
) -> None:
    """Serve the HTTP API and a page to try it. LINKER_API_KEY, if set, guards the API."""
    try:
        from linker.service.server import Service
        from linker.service.supervisor import supervise
    except ModuleNotFoundError as error:
        raise LinkerError(
            f'serving needs {error.name}; in the project\'s folder, run pip install ".[serve]"'
        ) from error
    key = os.environ.get("LINKER_API_KEY")
    service = Service(
        index,
        mode,
        encoder,
        release,
        corrections,
        host,
        port,
        key,
        allowed_hosts,
        replace(assistance, in_service=True),
    )
    if workers > 1:
        supervise(service, workers, start_logging)
    else:
        service.run()
