"""Patients' text is for its owner, and neither it nor a key goes where the user did not send it."""

import os
import socket
import stat
from contextlib import closing

import pytest
from reuse import copy_index
from servers import free_port
from support import invoke, write_table

from linker import InputError, Linker, LinkerError
from linker.service.server import Service
from linker.store import open_reader


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(("mask", "expected"), [("", 0o600), ("027", 0o640), ("007", 0o660)])
def test_outputs_and_corrections_are_private_unless_widened(sample_index, tmp_path, mask, expected):
    index = copy_index(sample_index, tmp_path / "index")
    terms = write_table(tmp_path / "terms.tsv", ["text"], [["мутит, кашель"]])
    (out := tmp_path / "out").mkdir()
    for command in (
        ("linker", "link", terms, "-o", out / "coded.xlsx", "--review", out / "queue.csv"),
        ("linker", "annotate", terms, "-o", out / "mentions.jsonl"),
        ("linker", "annotate", terms, "-o", out / "brat"),
        ("loader", "correct", "мутит", "C0027497"),
        ("loader", "corrections", "-o", out / "corrections.csv"),
    ):
        invoke(*command, "--index", index, LINKER_UMASK=mask)

    files = [*filter(os.path.isfile, out.rglob("*")), *(index / "records/corrections").iterdir()]
    assert (len(files), set(map(mode, files))) == (7, {expected})
    assert mode(out / "brat") & 0o666 == expected


@pytest.fixture
def proxy(monkeypatch):
    """Gives a function that says whether anything has connected to the configured proxy."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        for name in ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{listener.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
            monkeypatch.delenv(name, raising=False)

        def was_used():
            try:
                listener.accept()[0].close()
            except BlockingIOError:
                return False
            return True

        yield was_used


@pytest.mark.parametrize("address", ["http://127.0.0.1", "http://localhost", "grpc://127.0.0.1"])
def test_a_server_on_this_machine_is_reached_without_the_proxy(proxy, address):
    with closing(open_reader(f"{address}:{free_port()}", "key", patience=0.2)) as store:
        with pytest.raises(LinkerError, match="cannot reach"):
            store.read("live")
        assert not proxy()


def test_a_language_model_on_this_machine_is_reached_without_the_proxy(sample_index, proxy):
    url = f"http://127.0.0.1:{free_port()}/v1"
    with Linker.open(sample_index, llm=url, llm_model="m", llm_timeout=1) as linker:
        with pytest.raises(LinkerError, match="is down"):
            linker.link("тромбостекс")
        assert not proxy()


def test_no_key_goes_to_another_host_unencrypted_unless_allowed(sample_index, monkeypatch):
    """Opening connects to nothing."""
    monkeypatch.setenv("LINKER_LLM_KEY", "key")
    llm = {"llm": "http://model.invalid/v1", "llm_model": "m"}
    with pytest.raises(InputError, match="LINKER_LLM_KEY would travel"):
        Linker.open(sample_index, **llm)
    with pytest.raises(InputError, match="QDRANT_API_KEY would travel"):
        open_reader("http://qdrant.invalid", "key")
    open_reader("https://qdrant.invalid", "key").close()

    monkeypatch.setenv("LINKER_ALLOW_UNENCRYPTED", "1")
    Linker.open(sample_index, **llm).close()
    open_reader("http://qdrant.invalid", "key").close()


def test_the_service_needs_a_key_or_leave_to_listen_beyond_loopback():
    with pytest.raises(InputError, match="LINKER_API_KEY"):
        Service(None, "0.0.0.0", 8000, None, ())
    for key, allows_anyone in (("key", False), (None, True)):
        assert Service(None, "0.0.0.0", 8000, key, (), allows_anyone).host == "0.0.0.0"
