"""The compose file's keys, and the client's fit to its server."""

import json
import os
import re
import shutil
import subprocess
from importlib.metadata import version

import grpc
import pytest
from support import ROOT

from linker.errors import FullError, UnavailableError
from linker.store.server.connection import Connection

COMPOSE = ROOT / "docker-compose.yml"
KEYS = {"QDRANT_SERVER_WRITE_KEY": "w", "QDRANT_SERVER_READ_KEY": "r"}


def test_every_allowed_client_is_within_one_minor_version_of_the_server():
    server = int(re.search(r"qdrant/qdrant:v1\.(\d+)", COMPOSE.read_text())[1])
    bounds = re.search(r"qdrant-client>=1\.(\d+),<1\.(\d+)", (ROOT / "pyproject.toml").read_text())
    allowed = range(int(bounds[1]), int(bounds[2]))
    assert {minor - server for minor in allowed} <= {-1, 0, 1}
    assert int(version("qdrant-client").split(".")[1]) in allowed


def compose_config(environment):
    program = [shutil.which("docker-compose")] if shutil.which("docker-compose") else []
    program = program or ["docker", "compose"]
    if not shutil.which(program[0]) or subprocess.call([*program, "version"]):
        pytest.skip("no docker compose")
    arguments = ["--env-file", os.devnull, "--profile", "*", "config", "--format", "json"]
    command = [*program, "-f", COMPOSE, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    "variables",
    [
        {"QDRANT_API_KEY": "w", "QDRANT_READ_ONLY_API_KEY": "r"},
        {"QDRANT_SERVER_WRITE_KEY": "w"},
        KEYS | {"QDRANT_SERVER_WRITE_KEY": ""},
    ],
)
def test_compose_refuses_to_run_without_both_keys(tmp_path, variables):
    done = compose_config({"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | variables)
    assert done.returncode != 0
    assert all(name in done.stderr for name in KEYS)


@pytest.mark.parametrize(
    ("variables", "starts"),
    [
        (KEYS, True),
        (KEYS | {"QDRANT_API_KEY": "r"}, True),
        (KEYS | {"QDRANT_SERVER_READ_KEY": "w"}, False),
    ],
)
def test_the_server_starts_only_with_two_different_keys(tmp_path, variables, starts):
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | variables
    services = json.loads(compose_config(environment).stdout)["services"]
    (tmp_path / "entrypoint.sh").write_text("#!/bin/sh\necho $QDRANT__SERVICE__API_KEY")
    (tmp_path / "entrypoint.sh").chmod(0o755)
    done = subprocess.run(
        [word.replace("$$", "$") for word in services["qdrant"]["command"]],
        env=environment | services["qdrant"]["environment"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.stdout, "different keys" in done.stderr) == ("w\n" * starts, not starts)
    if starts:
        keys = [services[name]["environment"]["QDRANT_API_KEY"] for name in ("loader", "api")]
        assert keys == ["w", "r"]
        plain, on_gpu = services["qdrant"], services["qdrant-gpu"]
        assert on_gpu["image"] == f"{plain['image']}-gpu-nvidia"
        assert on_gpu["environment"] == plain["environment"] | {"QDRANT__GPU__INDEXING": "true"}
        assert all(on_gpu[key] == plain[key] for key in ("command", "ports", "volumes"))


@pytest.mark.parametrize(
    ("given", "used"),
    [("https://localhost#a", "https://localhost:6333#a"), ("grpc://[::1]", "grpc://[::1]:6334")],
)
def test_messages_show_the_port_that_is_used(given, used):
    assert Connection.open(given, None, 0).address.location == used


@pytest.mark.parametrize(
    ("trailers", "error"),
    [([("qdrant-insufficient-storage", "1")], FullError), ([], UnavailableError)],
)
def test_a_quota_over_grpc_is_not_retried_as_a_rate_limit_is(trailers, error):
    class Exhausted(grpc.RpcError):
        code = staticmethod(lambda: grpc.StatusCode.RESOURCE_EXHAUSTED)
        details = staticmethod(lambda: "a limit was reached")
        trailing_metadata = staticmethod(lambda: trailers)

    def refuse(_client):
        tries.append(1)
        raise Exhausted

    tries = []
    with pytest.raises(error):
        Connection.open("grpc://127.0.0.1", None, 0.3).call(refuse)
    assert (len(tries) == 1) == (error is FullError)
