"""Progress bars on standard error."""

from __future__ import annotations

import logging
import sys
from typing import TYPE_CHECKING, NoReturn

from linker.system.terminal import printable

if TYPE_CHECKING:
    from tqdm import tqdm


def progress(
    title: str, unit: str, total: float | None = None, shown: bool = True, done: int = 0
) -> tqdm[NoReturn]:
    """A live bar on a terminal, a line twice a minute in a log, and nothing in library use."""
    from tqdm import tqdm

    terminal = sys.stderr.isatty()
    return tqdm(
        desc=printable(title),
        unit=f" {unit}",
        total=total,
        initial=done,
        unit_scale=True,
        leave=not terminal,
        delay=0.5 if terminal else 10,
        mininterval=0.2 if terminal else 30,
        maxinterval=30,
        disable=not (shown and logging.getLogger("linker").isEnabledFor(logging.INFO)),
    )
