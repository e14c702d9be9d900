"""The time and the peak memory of `loader upgrade`, with its workers. Linux only.

python benchmarks/upgrade.py INDEX

INDEX is a folder or a server's URL that an earlier version wrote, and it is upgraded in place. An
index with synthetic vectors has no model, so it must have version 2 of the medical normaliser.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

from memory import watching


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    index = parser.parse_args().index
    loader = [sys.executable, "-c", "from loader.cli import main; main()"]
    started = time.perf_counter()
    process = subprocess.Popen(
        [*loader, "upgrade", "--json", "--index", index], stdout=subprocess.PIPE
    )
    with watching(process.pid, tempfile.gettempdir() if "://" in index else index) as peaks:
        output = process.communicate()[0]
        seconds = time.perf_counter() - started
    if process.returncode:
        sys.exit(process.returncode)
    report, times = json.loads(output), os.times()
    print(
        f"upgrade of {index}: {len(report['upgraded'])} releases, {seconds:.1f} s, "
        f"{times.children_user + times.children_system:.1f} s of CPU, "
        f"{peaks['memory']:.2f} GB anonymous, {peaks['disk']:.1f} GB more disk at the peak; "
        f"{report['embedded']} strings embedded"
    )


if __name__ == "__main__":
    main()
