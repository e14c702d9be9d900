"""Progress bars on standard error."""

from __future__ import annotations

import io
import logging
import sys
from datetime import datetime
from typing import TYPE_CHECKING, NoReturn

from linker.system.terminal import printable

if TYPE_CHECKING:
    from tqdm import tqdm


_LINE = "{desc}: {n_fmt}{unit} in {elapsed}"
_TIME_LEFT = ", {percentage:.0f}% of {total_fmt}, {remaining} left"


class _LogLines(io.StringIO):
    """Turns each redrawing of a bar into a line of its own."""

    def write(self, text: str) -> int:
        if line := text.strip():
            print(timestamp() + line, file=sys.stderr, flush=True)
        return len(text)


def timestamp() -> str:
    """What starts a line of progress in a log. On a terminal it is empty."""
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    return "" if sys.stderr.isatty() else f"{now} "


def progress(
    title: str, unit: str, total: float | None = None, shown: bool = True, done: int = 0
) -> tqdm[NoReturn]:
    """A bar on a terminal, a dated line twice a minute in a log, and nothing in library use."""
    from tqdm import tqdm

    terminal = sys.stderr.isatty()
    return tqdm(
        desc=printable(title),
        unit=f" {unit}",
        total=total,
        initial=done,
        unit_scale=True,
        file=sys.stderr if terminal else _LogLines(),
        bar_format=None if terminal else _LINE + _TIME_LEFT * bool(total),
        leave=not terminal,
        position=None if terminal else 0,
        delay=0.5 if terminal else 10,
        mininterval=0.2 if terminal else 30,
        maxinterval=30,
        disable=not (shown and logging.getLogger("linker").isEnabledFor(logging.INFO)),
    )
