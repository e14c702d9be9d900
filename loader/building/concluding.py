"""The last step of an ingest or a copy: publish the release that was built, or stage it."""

from dataclasses import asdict, replace

from linker.errors import InputError
from linker.index.manifest import Manifest
from linker.store.protocol import Writer
from loader.building.report import IngestReport
from loader.releases.publisher import Publisher, differs
from loader.releases.records import staged


def conclude(
    store: Writer,
    publisher: Publisher,
    built: Manifest,
    report: IngestReport,
    name: str | None,
    publish: bool,
) -> IngestReport:
    """A release that fails its check stays staged, so that it can be looked into."""
    failed = report.check if report.check and report.check.has_fallen else None
    # A run that is repeated does not stage the same release again.
    alike = (m for m in staged(store) if name in (None, m.release) and not differs(built, m))
    twin = next(alike, None)
    if publish and not failed:
        manifest = publisher.promote(twin) if twin else publisher.publish(built, name)
        report = replace(report, release=manifest.release, published=True)
    else:
        manifest = twin or publisher.stage(built, name)
        report = replace(report, release=manifest.release, staged=True)
    if failed:
        error = InputError(
            f"Acc@1 fell from {failed.before:.4f} to {failed.after:.4f}, so release "
            f"{report.release} is only staged; mend the sources, or accept it with "
            f"`loader publish {report.release}`"
        )
        error.details = asdict(report)
        raise error
    return report
