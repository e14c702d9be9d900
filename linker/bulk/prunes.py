"""A long run keeps to one release, which may be replaced and pruned before the run ends."""

import logging
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from linker.errors import LinkerError, UnavailableError
from linker.index.manifest import Pointer
from linker.store import open_reader

log = logging.getLogger(__name__)
T = TypeVar("T")


def outlasting_prunes(index: str | None, named: str | None, work: Callable[[], T]) -> T:
    """Do the work again if it fails because its release is gone, unless the user named that one."""
    if named is not None:
        return work()
    with closing(open_reader(index)) as store:
        while True:
            before = Pointer.read(store)
            try:
                return work()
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
