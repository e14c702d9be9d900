"""The `linker` command."""

import atexit
import os
import sys
from contextlib import suppress
from typing import Any

import click

from linker.cli import annotate, cohort, count, evaluate, link, query, serve
from linker.cli.conventions import Commands
from linker.store.page_cache import keep_cached


class _Program(Commands):
    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        """`main()` is the installed program: it ends the process with `os._exit`.

        Python's usual exit would free the shards, which takes them out of the page cache. To run
        a command within a longer program, pass its arguments: `main(["query", "cough"])`.
        """
        if arguments or settings:
            return super().__call__(*arguments, **settings)
        keep_cached()
        try:
            super().__call__()
        except SystemExit as end:
            if isinstance(end.code, int):
                _exit_at_once(end.code)
            raise


def _exit_at_once(status: int) -> None:
    """Returns only if the output cannot be flushed, which the usual exit then reports."""
    atexit._run_exitfuncs()  # libraries remove their temporary files in these
    with suppress(OSError):
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)


@click.group(
    cls=_Program,
    commands=[
        query.query,
        link.link,
        link.recheck,
        count.count_command,
        annotate.annotate,
        cohort.cohort_command,
        evaluate.evaluate,
        query.concept,
        serve.serve,
        serve.mcp,
    ],
)
@click.version_option(package_name="biomedical-linker")
def main() -> None:
    """Link Russian and English biomedical mentions to UMLS concepts."""
