"""A long run keeps to one release, which may be replaced and pruned before the run ends."""

import logging
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from linker.errors import LinkerError, UnavailableError
from linker.index.manifest import Pointer
from linker.opening.options import OpenOptions
from linker.store import open_reader

log = logging.getLogger(__name__)
T = TypeVar("T")


def on_pinned_release(options: OpenOptions, work: Callable[[OpenOptions], T]) -> T:
    """If the release is pruned meanwhile, the work starts again, unless the user named it."""
    if options.release is not None:
        return work(options.pinned())
    with closing(open_reader(options.index)) as store:
        while True:
            before = Pointer.read(store)
            try:
                return work(options.pinned())
            except UnavailableError:
                raise
            except LinkerError:
                now = Pointer.read(store)
                if not (before and now) or before.live in now.releases:
                    raise
                log.warning(
                    "release %s was pruned during the run; starting again with %s",
                    before.live,
                    now.live,
                )
