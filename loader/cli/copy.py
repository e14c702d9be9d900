"""`loader copy`."""

import os
from dataclasses import asdict
from typing import Any

import click

from linker.cli.conventions import encoder_copy_option, json_option, options
from loader.cli import display
from loader.cli.conventions import opened, show
from loader.cli.flags import building_options


@click.command("copy")
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option(
    "--release", "original", metavar="NAME", help="A kept release.  [default: the live one]"
)
@click.option("--as", "release", metavar="NAME", help="Its name in TO.  [default: the same]")
@click.option(
    "--force", is_flag=True, help="Even if it has far fewer names than TO's live release."
)
@options(building_options, encoder_copy_option, json_option)
def copy_command(
    source: str, target: str, original: str | None, no_publish: bool, as_json: bool, **settings: Any
) -> None:
    """Copy a release and the corrections from one folder or server to another, and publish it.

    It needs no sources, and no model unless you give --check. If it is interrupted, run it again.
    QDRANT_SOURCE_API_KEY is the key of FROM, if that differs from QDRANT_API_KEY.
    """
    from loader.building.settings import Options
    from loader.copying.flow import copy

    with opened(source, os.environ.get("QDRANT_SOURCE_API_KEY")) as old, opened(target) as new:
        report = copy(old, original, new, Options(publish=not no_publish, **settings))
    show(as_json, asdict(report), display.ingested(report, dry_run=False))
