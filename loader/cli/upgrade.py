"""`loader upgrade`."""

from dataclasses import asdict

import click

from linker.cli.conventions import encoder_copy_option, index_option, json_option, options
from loader.cli import display
from loader.cli.conventions import opened, show


@click.command("upgrade")
@click.option(
    "--dry-run", is_flag=True, help="Check the releases and list them, and write nothing."
)
@click.option(
    "--drop", multiple=True, metavar="RELEASE", help="Give up a release, if it is damaged."
)
@options(encoder_copy_option, json_option, index_option)
def upgrade_command(
    dry_run: bool, drop: tuple[str, ...], encoder: str | None, index: str | None, as_json: bool
) -> None:
    """Convert every kept release of an older index to this version's format.

    It needs no sources, and embeds only names whose normal form changes. If it is interrupted, run
    it again. The old collections stay until `loader prune`.
    """
    from loader.upgrade.flow import upgrade

    with opened(index) as store:
        report = upgrade(store, dry_run, drop, encoder)
    show(as_json, asdict(report), display.upgraded(report, dry_run))
