"""The package as a user installs it, away from the checkout.

The new environment borrows this one's dependencies, but not its link to the checkout.
"""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support import ROOT

pytestmark = pytest.mark.slow


def output_of(*arguments, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    """Built from the source distribution, so that one must be whole too."""
    output_of(sys.executable, "-m", "build", "--outdir", folder, ROOT, folder=folder)
    [built] = folder.glob("*.whl")
    return built


def git_url(folder):
    """A new repository with the files of the checkout as they are now, but for the ignored ones."""
    if shutil.which("git") is None:
        pytest.skip("no git on PATH")
    repository = folder / "repository.git"
    output_of("git", "init", "--bare", repository, folder=folder)
    git = "git", f"--git-dir={repository}", f"--work-tree={ROOT}"
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    output_of(*git, "add", "--all", folder=ROOT)
    output_of(*git, *author, "commit", "--no-gpg-sign", "--message=All", folder=ROOT)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("origin", [wheel, git_url])
def test_the_demo_runs_from_the_installed_package(tmp_path, origin):
    output_of(sys.executable, "-m", "venv", "--without-pip", "env", folder=tmp_path)
    python = tmp_path / "env/bin/python"
    pip = sys.executable, "-m", "pip", "--python", python
    output_of(*pip, "install", "--no-deps", origin(tmp_path), folder=tmp_path)
    [site_packages] = tmp_path.glob("env/lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    for package in ("linker", "loader"):
        script = f"import {package}; print({package}.__file__)"
        assert output_of(python, "-c", script, folder=tmp_path).startswith(str(site_packages))
        files = [path.relative_to(ROOT) for path in (ROOT / package).rglob("[!.]*.*")]
        absent = [file for file in files if not (site_packages / file).exists()]
        assert [file for file in absent if "__pycache__" not in file.parts] == []

    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    make = "make", "--file", ROOT / "Makefile", "--assume-old=.venv/.installed", "BIN=env/bin"
    printed = output_of(*make, "demo", folder=tmp_path)
    assert all(cui in printed for cui in ("C0151744", "C0018681", "C0004057", "C0027051"))
