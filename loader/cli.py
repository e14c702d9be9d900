"""The `loader` command."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from linker.cli import PATH, Commands, echo_json, index_option, json_option, options, texts_option
from linker.encoder.presets import DEFAULT_PRESET, PRESETS
from linker.errors import InputError, StoreError
from linker.store import open_store
from linker.store.base import Store
from linker.store.manifest import Manifest, Pointer
from linker.text import NORMALISERS
from linker.umls import GROUP_TITLES, parse_group, parse_language
from loader import display, releases, verify
from loader.ingest import Options, ingest
from loader.sources import source_name
from loader.sources.records import Selection

_PATIENCE_SECONDS = 180.0  # long enough for a server to restart


def _listed(parse: Callable[[str], str], everything: Any = ()) -> Any:
    """A callback for an option that may be repeated or hold a comma-separated list."""

    def convert(_context: click.Context, _option: object, values: tuple[str, ...]) -> Any:
        items = [item.strip() for value in values for item in value.split(",") if item.strip()]
        if everything and "all" in map(str.lower, items):
            return frozenset(everything)
        return frozenset(map(parse, items))

    return {"multiple": True, "callback": convert}


def _suppressed(_context: click.Context, _option: object, value: str) -> frozenset[str]:
    flags = {"ALL": "OEY", "NONE": ""}.get(value.upper(), value.upper().replace(",", ""))
    if not set(flags) <= set("OEY"):
        raise InputError(f"--suppressed {value}: give all, none, or some of the letters O, E, Y")
    return frozenset(flags)


def _trust(_context: click.Context, _option: object, values: tuple[str, ...]) -> Any:
    given: dict[str, float | None] = {}
    for value in values:
        file, _, text = value.rpartition("=")
        try:
            level = None if text == "auto" else float(text)
            if not file or not 0 <= (level or 0) <= 1:
                raise ValueError
        except ValueError:
            raise InputError(f"--trust {value}: write FILE=0 to FILE=1, or FILE=auto") from None
        given[source_name(Path(file)) if Path(file).is_file() else file] = level
    return given


_source_options = options(
    click.argument("sources", type=PATH, nargs=-1, required=True),
    click.option(
        "--lang",
        "languages",
        metavar="L",
        help="Languages.  [default: all]",
        **_listed(parse_language),
    ),
    click.option(
        "--group",
        "groups",
        metavar="G",
        help="Semantic groups, or all.  [default: from UMLS, DISO,CHEM,ANATOMY; else all]",
        **_listed(parse_group, GROUP_TITLES),
    ),
    click.option(
        "--source",
        "vocabularies",
        metavar="SAB",
        help="UMLS source vocabularies.  [default: all]",
        **_listed(str.upper),
    ),
    click.option(
        "--exclude-source",
        "without_vocabularies",
        metavar="SAB",
        help="UMLS source vocabularies to leave out.",
        **_listed(str.upper),
    ),
    click.option(
        "--suppressed",
        default="all",
        show_default=True,
        callback=_suppressed,
        help="Suppressed UMLS rows to keep: all, none, or some of O,E,Y.",
    ),
    click.option("--obo-ids", is_flag=True, help="Use an ontology's own ids in place of CUIs."),
    click.option(
        "--obo-group",
        default="DISO",
        show_default=True,
        callback=lambda _context, _option, value: parse_group(value),
        help="The semantic group of an ontology's terms.",
    ),
    click.option(
        "--trust",
        multiple=True,
        callback=_trust,
        metavar="FILE=X",
        help="Set an annotation source's trust: 0 to 1, or auto. Under 0.6 it is doubted.",
    ),
    click.option(
        "--encoder",
        metavar="NAME",
        help=f"{', '.join(PRESETS)}, a hub name or a folder.  [default: {DEFAULT_PRESET}]",
    ),
    click.option(
        "--pooling",
        type=click.Choice(["cls", "mean"]),
        help="[default: the model's own, or cls]",
    ),
    click.option("--preprocess", type=click.Choice(list(NORMALISERS)), help="[default: medical]"),
)
_release_option = click.option("--release", metavar="NAME", help="[default: the date and a number]")


def _selection(settings: dict[str, Any]) -> Selection:
    return Selection(**{name: settings.pop(name) for name in Selection.__dataclass_fields__})


def _store(index: str | None) -> closing[Store]:
    return closing(open_store(index, patience=_PATIENCE_SECONDS))


def _show(as_json: bool, data: object, text: str) -> None:
    if as_json:
        echo_json(data)
    else:
        click.echo(text)


@click.group(cls=Commands)
@click.version_option(package_name="biomedical-linker")
def main() -> None:
    """Build and update the linker's index."""


@main.command("ingest")
@options(_source_options, _release_option)
@click.option("--shards", type=click.IntRange(1), help="Shards a collection, on a cluster.")
@click.option("--replicas", type=click.IntRange(1), help="Copies of each shard, on a cluster.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option("--force", is_flag=True, help="Update despite many removals or unreadable rows.")
@click.option("--rebuild", is_flag=True, help="Build every collection anew, reusing only vectors.")
@options(json_option, index_option)
def ingest_command(
    sources: tuple[Path, ...], index: str | None, as_json: bool, **settings: Any
) -> None:
    """Publish SOURCES as the whole new release.

    A source is a vocabulary or mention table, a UMLS release or an OBO file. An update keeps the
    live release's encoder, preprocessing, given trust and layout unless told otherwise.
    """
    selection = _selection(settings)
    with _store(index) as store:
        report = ingest(store, sources, Options(selection, **settings))
    _show(as_json, asdict(report), display.ingested(report, settings["dry_run"]))


@main.command()
@options(json_option, index_option)
def status(index: str | None, as_json: bool) -> None:
    """Describe the live release."""
    with _store(index) as store:
        live = Manifest.read(store, Pointer.require(store).live)
        facts = {
            **_summary(live),
            "groups": {group: asdict(collection) for group, collection in live.groups.items()},
            "encoder": {k: v for k, v in asdict(live.encoder).items() if k != "tuned_on"},
            "preprocess": live.preprocess,
            "sources": [asdict(source) for source in live.sources],
            "format": live.format,
            "unpublished": releases.unpublished(store),
            "stale_aliases": sorted(releases.stale_aliases(store, live)),
        }
    _show(as_json, facts, display.status(live, facts))


@main.command("releases")
@options(json_option, index_option)
def releases_command(index: str | None, as_json: bool) -> None:
    """List the releases that are kept, oldest first."""
    with _store(index) as store:
        live = Pointer.require(store).live
        rows = [_summary(m) | {"live": m.release == live} for m in releases.kept(store)]
    _show(as_json, rows, display.releases(rows))


@main.command()
@click.argument("release", required=False)
@options(json_option, index_option)
def rollback(release: str | None, index: str | None, as_json: bool) -> None:
    """Make RELEASE live: by default, the one that the live release replaced."""
    with _store(index) as store:
        Pointer.require(store)
        with releases.editing(store) as editor:
            live = editor.rollback(release)
    _show(as_json, _summary(live), f"{live.release} is live")


@main.command()
@click.option(
    "--keep", type=click.IntRange(0), default=1, show_default=True, help="Releases beside the live."
)
@click.option("--dry-run", is_flag=True, help="Show what would go, and remove nothing.")
@options(json_option, index_option)
def prune(keep: int, dry_run: bool, index: str | None, as_json: bool) -> None:
    """Remove old releases, and what interrupted runs left behind."""
    with _store(index) as store:
        if not store.records("collection"):
            Pointer.require(store)
        with releases.editing(store) as editor:
            names, collections = editor.prune(keep, dry_run)
    verb = "would remove" if dry_run else "removed"
    text = f"{verb} {len(collections)} collections; releases: {', '.join(names) or 'none'}"
    _show(as_json, {"releases": names, "collections": collections}, text)


@main.command("verify")
@options(json_option, index_option)
def verify_command(index: str | None, as_json: bool) -> None:
    """Check the live release's points, indexes, recall and aliases."""
    with _store(index) as store:
        live = Manifest.read(store, Pointer.require(store).live)
        found = [
            verify.check(store, c, 1 if c == live.retired else live.encoder.dim)
            for c in live.collections
        ]
        stale = sorted(releases.stale_aliases(store, live))
    damaged = any(verdict.faults for verdict in found)
    facts = {
        "release": live.release,
        "ok": not (damaged or stale),
        "collections": [asdict(verdict) for verdict in found],
        "stale_aliases": stale,
    }
    _show(as_json, facts, display.verdicts(found))
    if damaged:
        raise StoreError(
            f"release {live.release} is damaged; run `loader rollback`, or ingest its sources "
            "again with --rebuild"
        )
    if stale:
        raise StoreError(
            f"the aliases of {', '.join(stale)} are stale; `loader rollback {live.release}` "
            "mends them and changes nothing else"
        )


@main.command("fit")
@click.argument("gold", type=PATH, nargs=-1, required=True)
@click.option("--encoder", metavar="FOLDER", help="This machine's copy of the index's model.")
@options(texts_option, _release_option, json_option, index_option)
def fit_command(
    gold: tuple[Path, ...],
    texts: Path | None,
    encoder: str | None,
    release: str | None,
    index: str | None,
    as_json: bool,
) -> None:
    """Learn ranking and confidence from GOLD mentions, and publish them as a new release."""
    from loader.fit import fit

    with _store(index) as store:
        report = fit(store, gold, texts, release, encoder)
    _show(as_json, asdict(report), report.describe())


@main.command("tune")
@_source_options
@click.option("-o", "--output", type=PATH, required=True, help="A new or empty folder.")
@click.option(
    "--max-minutes",
    type=click.FloatRange(0, min_open=True),
    default=30,
    show_default=True,
    help="The time budget.",
)
@click.option("--max-steps", type=click.IntRange(1), help="Stop by steps, for a repeatable run.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@click.option(
    "--fit-share",
    type=click.FloatRange(0, 0.9),
    default=0.2,
    show_default=True,
    help="The share of annotated documents left unseen, for validation and `loader fit`.",
)
@click.option("--resume", is_flag=True, help="Go on from the checkpoint in the output folder.")
@json_option
def tune_command(sources: tuple[Path, ...], as_json: bool, **settings: Any) -> None:
    """Adapt an encoder to the synonyms in SOURCES."""
    from loader.tune import Settings, tune

    selection = _selection(settings)
    report = tune(sources, Settings(selection, **settings))
    _show(as_json, asdict(report), report.describe())


def _summary(manifest: Manifest) -> dict[str, Any]:
    return {
        "release": manifest.release,
        "names": manifest.names,
        "created": manifest.created,
        "parent": manifest.parent,
        "fit": manifest.fit is not None,
    }
