"""The manual's examples run, and print what their pages show.

The blocks of a page run in order, in one shell and in a new folder that has `examples/`.

- A `sh` or `python` block must succeed. A `text` block right after it is its standard output.
- In a `console` block, each command starts with `$ `, and what it prints follows it.
- In shown output, `...` stands for any text, and a decimal may be a little off.
- A block that starts with `# Needs: ` is not run, and only its commands' options are checked.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click
import pytest
from reuse import copy_index
from servers import free_port
from support import ROOT, sheet_rows, whole_release

from linker.cli import main as linker_command
from loader.cli import main as loader_command

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PROGRAMS = {"linker": linker_command, "loader": loader_command}
BUILD_DEMO = "loader ingest examples/sample_vocab.tsv --encoder mini --index demo-index"
RECODE = "linker link examples/meddra/reports.csv --levels MDR --split --audit -o recoded.csv"
NEEDS = "# Needs: "
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
PROMPTED = re.compile(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", re.MULTILINE)
DECIMAL = r"(\d+\.\d+)"
# Vectors differ in their last digits from one processor to another.
TOLERANCE = 0.02


class Step(NamedTuple):
    """`shown` is None where the page shows no output. A console shows standard error too."""

    command: str
    shown: str | None
    is_console: bool = False


def blocks_of(page):
    return BLOCK.findall(page.read_text("utf-8"))


def steps_of(page):
    steps = []
    for language, code, shown in blocks_of(page):
        if code.startswith(NEEDS):
            continue
        if language == "console":
            steps += [Step(*prompted, is_console=True) for prompted in PROMPTED.findall(code)]
        elif language == "sh":
            steps.append(Step(code, shown or None))
        elif language == "python":
            steps.append(Step(f"python -c {shlex.quote(code)}", shown or None))
    return steps


def matches(shown, printed):
    # Which device encodes, and in which precision, depends on the machine.
    printed = re.sub(r"(?m)^encoding on .*\n", "", printed)
    pattern = ".*?".join(map(re.escape, re.split(r"(?m)^\.\.\.\n|\.\.\.", shown.strip() + "\n")))
    match = re.fullmatch(
        re.sub(r"\d+\\\.\d+", lambda _: DECIMAL, pattern), printed.strip() + "\n", re.DOTALL
    )
    return match is not None and list(map(float, match.groups())) == pytest.approx(
        list(map(float, re.findall(DECIMAL, shown))), abs=TOLERANCE
    )


def run_steps(steps, folder):
    """What each step printed. A service that the steps leave running is killed."""
    (folder / "examples").symlink_to(ROOT / "examples")
    outputs = [folder / f".output-{number}" for number in range(len(steps))]
    script = "".join(
        f"{{\n{step.command}\n}} > {output.name}{' 2>&1' if step.is_console else ''}\n"
        for step, output in zip(steps, outputs, strict=True)
    )
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (folder / ".errors").open("w") as errors:
        shell = subprocess.Popen(
            ["bash", "-ec", re.sub(r"\b8000\b", str(free_port()), script)],
            cwd=folder,
            env=os.environ | {"PATH": search_path, "no_proxy": "127.0.0.1"},
            stdin=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
    try:
        status = shell.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = [output.read_text("utf-8-sig") for output in outputs if output.exists()]
    last_step = steps[len(printed) - 1].command
    assert status == 0, f"{last_step}\n{printed[-1]}\n{(folder / '.errors').read_text('utf-8')}"
    return printed


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def demo_index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run_steps([Step(BUILD_DEMO, None)], folder)
    return folder / "demo-index"


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("page", list(filter(steps_of, PAGES)), ids=name_of)
def test_the_examples_print_what_the_page_shows(page, tmp_path, request):
    steps = steps_of(page)
    commands = "".join(step.command for step in steps)
    if "demo-index" in commands and BUILD_DEMO not in commands:
        copy_index(request.getfixturevalue("demo_index"), tmp_path / "demo-index")
    wrong = [
        f"$ {step.command}{printed}"
        for step, printed in zip(steps, run_steps(steps, tmp_path), strict=True)
        if step.shown is not None and not matches(step.shown, printed)
    ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("location", ["grpc"], indirect=True)
def test_the_guide_to_production_runs_on_servers(location, tmp_path, monkeypatch):
    monkeypatch.setenv("STAGING", f"{location}-staging")
    monkeypatch.setenv("PRODUCTION", location)
    run_steps(steps_of(ROOT / "docs/how-to/promote-a-release.md"), tmp_path)
    assert whole_release(location) == "2026AA"


@pytest.mark.slow
def test_the_coders_guide_keeps_its_decisions_through_the_update(location, tmp_path):
    steps = steps_of(ROOT / "docs/tutorials/coding-with-meddra.md")
    steps = [
        s._replace(command=s.command.replace("=meddra-index", f"='{location}'")) for s in steps
    ]
    run_steps([*steps, Step(RECODE, None)], tmp_path)
    header, *rows = sheet_rows(tmp_path / "recoded.csv")
    columns = [header.index(c) for c in ("MDR_LLT_name", "MDR_PT_name", "release", "decided_by")]
    coded = {row[2]: [row[at] for at in columns] for row in rows}
    assert coded["мутит"] == ["Queasy", "Nausea", "2.0", ""]
    assert coded["felt like a zombie"] == ["Lassitude", "Fatigue", "2.0", "second-reviewer"]
    changes = {(row[0], row[2]) for row in sheet_rows(tmp_path / "changes.csv")}
    expected = {("merged", "Lassitude"), ("moved", "Somnolence"), ("path_changed", "Syncope")}
    assert expected <= changes and ("moved", "Syncope") not in changes
    assert [(*row[1:3], row[8]) for row in sheet_rows(tmp_path / "recheck.csv")[1:]] == [
        ("passed out", "other code", "2026-006"),
        ("Lassitude", "merged", "2026-007"),
        ("Drowsiness", "other code", "2026-009"),
        ("felt like a zombie", "merged", "2026-011"),
    ]


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=name_of)
def test_the_examples_name_commands_and_options_that_exist(page):
    for language, code, _ in blocks_of(page):
        assert language in ("sh", "console", "python", "text", "json", "toml"), code
        if language == "python":
            compile(code, name_of(page), "exec")
        if language != "sh":
            continue
        calls = re.findall(r"\b(linker|loader) ([a-z]+)\b(.*)", code.replace("\\\n", ""))
        for program, name, arguments in calls:
            command = PROGRAMS[program].get_command(click.Context(PROGRAMS[program]), name)
            assert command is not None, f"{program} {name}"
            known = {
                flag for option in command.params for flag in option.opts + option.secondary_opts
            }
            assert set(re.findall(r"(?<= )--?[a-z][a-z-]*", arguments)) <= known, arguments


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("cosine 0.82\n", "encoding on cpu\ncosine 0.83\n", True),
        ("cosine 0.82\n", "cosine 0.92\n", False),
        ("...\nlast: ...\n", "first\nsecond\nlast: 3\n", True),
        ("first\n", "first\nsecond\n", False),
        ("2 auto\n", "3 auto\n", False),
    ],
)
def test_shown_output_is_compared_closely(shown, printed, expected):
    assert matches(shown, printed) is expected
