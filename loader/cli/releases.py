"""The commands that describe, check, roll back and prune releases."""

import logging
from dataclasses import asdict
from typing import Any

import click

from linker.cli.conventions import index_option, json_option, options
from linker.cli.display import table
from linker.errors import REPAIR, StoreError
from linker.index.manifest import Manifest, Pointer
from loader.cli import display
from loader.cli.conventions import opened, show
from loader.corrections.recording import log_faults
from loader.releases import removal
from loader.releases.records import collection_records, kept, staged, stale_aliases, unpublished
from loader.releases.rollback import publish, roll_back
from loader.releases.verify import check_artifact, check_collection

log = logging.getLogger(__name__)


@click.command()
@options(json_option, index_option)
def status(index: str | None, as_json: bool) -> None:
    """Describe the live release."""
    with opened(index) as store:
        live = Manifest.live(store)
        facts = {
            **_summary(live),
            "groups": {group: asdict(collection) for group, collection in live.groups.items()},
            "encoder": {k: v for k, v in asdict(live.encoder).items() if k != "tuned_on"},
            "encoder_trust": live.encoder_trust,
            "preprocess": live.preprocess,
            "sources": [asdict(source) for source in live.sources],
            "options": live.selection,
            "layout": asdict(live.layout),
            "format": live.format,
            "unpublished": unpublished(store),
            "stale_aliases": sorted(stale_aliases(store, live)),
        }
    show(as_json, facts, display.status(live, facts))


@click.command("releases")
@options(json_option, index_option)
def releases_command(index: str | None, as_json: bool) -> None:
    """List the releases that are kept, oldest first."""
    with opened(index) as store:
        live = Pointer.require(store).live
        waiting = staged(store)
        rows = [
            _summary(m) | {"live": m.release == live, "staged": m in waiting} for m in kept(store)
        ]
    show(as_json, rows, display.releases(rows))


@click.command()
@click.argument("release", required=False)
@options(json_option, index_option)
def rollback(release: str | None, index: str | None, as_json: bool) -> None:
    """Make RELEASE live: by default, the one that the live release replaced.

    With RELEASE, this also restores a lost record of which release is live.
    """
    with opened(index) as store:
        live = roll_back(store, release)
    show(as_json, _summary(live), f"{live.release} is live")


@click.command("publish")
@click.argument("release")
@click.option("--force", is_flag=True, help="Even if another was published since it was built.")
@options(json_option, index_option)
def publish_command(release: str, force: bool, index: str | None, as_json: bool) -> None:
    """Make RELEASE live, which --no-publish or a failed --check has left staged."""
    with opened(index) as store:
        live = publish(store, release, force)
    show(as_json, _summary(live), f"{live.release} is live")


@click.command()
@click.option(
    "--keep", type=click.IntRange(0), default=1, show_default=True, help="Releases beside the live."
)
@click.option("--drop", multiple=True, metavar="RELEASE", help="Remove this staged release too.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and remove nothing.")
@options(json_option, index_option)
def prune(
    keep: int, drop: tuple[str, ...], dry_run: bool, index: str | None, as_json: bool
) -> None:
    """Remove old releases, and what interrupted runs left behind."""
    with opened(index) as store:
        gone = removal.prune(store, keep, dry_run, drop)
    rows = [
        ("would remove" if dry_run else "removed", ", ".join(gone.releases) or "no release"),
        ("", f"{len(gone.collections)} collections"),
        ("would keep" if dry_run else "kept", ", ".join(gone.staying)),
    ]
    facts = {"releases": gone.releases, "collections": gone.collections, "kept": gone.staying}
    show(as_json, facts, table(rows))


@click.command("verify")
@options(json_option, index_option)
def verify_command(index: str | None, as_json: bool) -> None:
    """Check the live release's points, indexes, recall, name table and aliases, and corrections."""
    with opened(index) as store:
        live = Manifest.live(store)
        checks = [check_collection(store, c, live.config(c)) for c in live.collections]
        stale = sorted(stale_aliases(store, live))
        records = collection_records(store)
        for check in checks:
            if not (check.collection in records and records[check.collection].verified):
                check.faults.append("its record is missing or damaged")
            elif not store.is_sealed(check.collection):
                log.info(
                    "%s has no inventory of its files; the next ingest adds one", check.collection
                )
        checks += [check_artifact(store, artifact) for artifact in live.artifacts.values()]
        corrections = log_faults(store)
    damaged = any(check.faults for check in checks)
    facts = {
        "release": live.release,
        "ok": not (damaged or stale or corrections),
        "collections": [asdict(check) for check in checks],
        "stale_aliases": stale,
        "corrections": corrections,
    }
    show(as_json, facts, display.checks(checks))
    if damaged:
        raise StoreError(f"release {live.release} is damaged; {REPAIR}")
    if corrections:
        raise StoreError(corrections[0])
    if stale:
        raise StoreError(
            f"the aliases of {', '.join(stale)} are stale; `loader rollback {live.release}` "
            "mends them and changes nothing else"
        )


def _summary(manifest: Manifest) -> dict[str, Any]:
    return {
        "release": manifest.release,
        "names": manifest.names,
        "created": manifest.created,
        "parent": manifest.parent,
        "fit": manifest.fit is not None,
    }
