"""Loops that NumPy cannot express, compiled by numba when they are first called."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """The function takes arrays and numbers. It runs without the GIL and checks no bounds."""

    @cache
    def machine_code() -> Any:
        import numba

        try:
            return numba.njit(function, nogil=True, cache=True)
        except RuntimeError:  # No folder is writable, so each process compiles it again.
            return numba.njit(function, nogil=True)

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        result: R = machine_code()(*arguments, **keywords)
        return result

    return call
