"""The `loader` command."""

import click

from linker.cli.conventions import Commands
from loader.cli import copy, corrections, diff, ingest, releases, training, upgrade

_COMMANDS = [
    ingest.ingest_command,
    releases.publish_command,
    copy.copy_command,
    releases.status,
    releases.releases_command,
    diff.diff_command,
    releases.rollback,
    releases.prune,
    releases.verify_command,
    upgrade.upgrade_command,
    corrections.correct_command,
    corrections.corrections_command,
    training.fit_command,
    training.tune_command,
]


@click.group(cls=Commands, commands=_COMMANDS)
@click.version_option(package_name="biomedical-linker")
def main() -> None:
    """Build and update the linker's index."""
