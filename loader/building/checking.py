"""`--check`: a new release's answers on gold mentions, against those of the live release."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from linker.encoder.backends import Encoder
from linker.encoder.lazy import LazyEncoder
from linker.errors import InputError
from linker.evaluation.outcomes import Outcome, link_gold
from linker.index.manifest import Manifest
from linker.index.release import Release
from linker.linking.flow import Pipeline
from linker.store.protocol import Reader
from linker.tables.reading.mentions import Gold, read_gold
from linker.terminology.concepts import shown_name

log = logging.getLogger(__name__)

_CHANGES_SHOWN = 50


@dataclass(frozen=True)
class ChangedAnswer:
    """`verdict` is `broken`, `mended` or `still wrong`. The answers are an id and a name."""

    text: str
    gold: str | None
    before: str
    after: str
    verdict: str


@dataclass(frozen=True)
class Check:
    """Acc@1 in mode best, without corrections. `before` is None if no release was live."""

    mentions: int
    before: float | None
    after: float
    changed: list[ChangedAnswer]

    @property
    def has_fallen(self) -> bool:
        return self.before is not None and self.after < self.before


def gold_for_check(
    paths: Sequence[Path], texts: Path | None, ontology_ids: bool, prefix: str | None
) -> list[Gold]:
    gold = [row for row in read_gold(paths, texts, ontology_ids, prefix=prefix) if row.cui]
    if paths and not gold:
        raise InputError(f"{paths[0]}: no row has a concept; --check takes mentions with CUIs")
    return gold


def check(
    store: Reader, gold: Sequence[Gold], new: Manifest, live: Manifest | None, encoder: Encoder
) -> Check:
    def outcomes(manifest: Manifest) -> list[Outcome]:
        is_same = manifest.encoder == new.encoder
        release = Release(store, manifest, encoder if is_same else LazyEncoder(manifest.encoder))
        return link_gold(Pipeline(release, "best"), gold)

    after, before = outcomes(new), outcomes(live) if live else []
    changed = [
        ChangedAnswer(now.mention.text, now.gold, _answer(then), _answer(now), _verdict(then, now))
        for then, now in zip(before, after, strict=False)
        if then.right != now.right or not (now.right or _first(then) == _first(now))
    ]
    changed = sorted(dict.fromkeys(changed), key=lambda change: change.verdict)
    result = Check(len(gold), _accuracy(before) if live else None, _accuracy(after), changed)
    _report(result)
    return result


def _report(result: Check) -> None:
    was = "" if result.before is None else f", against {result.before:.4f} in the live release"
    log.info("Acc@1 on %d gold mentions is %.4f%s", result.mentions, result.after, was)
    for change in result.changed[:_CHANGES_SHOWN]:
        log.info("  %s: %r was %s, is %s", change.verdict, change.text, change.before, change.after)
    if len(result.changed) > _CHANGES_SHOWN:
        log.info("  --json lists all %d answers that changed", len(result.changed))


def _accuracy(outcomes: Sequence[Outcome]) -> float:
    return sum(outcome.right for outcome in outcomes) / len(outcomes)


def _first(outcome: Outcome) -> list[str]:
    return [candidate.cui for candidate in outcome.result.candidates[:1]]


def _answer(outcome: Outcome) -> str:
    named = (f"{c.cui} {shown_name(c.preferred, c.name)}" for c in outcome.result.candidates)
    return next(named, "nothing")


def _verdict(then: Outcome, now: Outcome) -> str:
    return "mended" if now.right else "broken" if then.right else "still wrong"
