import base64
import subprocess
from dataclasses import asdict
from functools import partial
from pathlib import Path

import background_tasks
import pytest
from servers import SERVICE_KEY, wait_until
from starlette.testclient import TestClient
from support import command, invoke_json, missing_from, open_index, sample_rows, workers

from linker import InputError, Linker, Mention
from linker.errors import UnavailableError
from linker.linking.options import LinkOptions
from linker.opening.index import OpenIndex
from linker.service import app, schemas
from linker.service.app import create_app
from linker.service.batcher import MAX_WAITING_REQUESTS, Batcher


@pytest.fixture
def index(sample_index):
    with open_index(sample_index) as opened_index:
        yield opened_index


def test_the_routes(api, sample_index, service_log):
    one = api.post("/v1/link", json={"text": "кашля", "type": "DISO"}).json()
    assert one == invoke_json("linker", "query", "кашля", "--type", "DISO", "--index", sample_index)
    batch = {"mentions": [{"text": "MS"}, {"text": "flu"}], "context": "multiple sclerosis (MS)"}
    results = api.post("/v1/link/batch", json=batch | {"top_k": 1}).json()["results"]
    assert [[c["cui"] for c in r["candidates"]] for r in results] == [["C0026769"], ["C0021400"]]
    assert api.post("/v1/link/batch", json={"mentions": []}).json() == {"results": []}
    assert api.get("/v1/concepts/C0010200").json()["preferred"]["RUS"] == "кашель"
    assert api.get("/v1/concepts/C1234567").status_code == 404
    embedding = api.post("/v1/embed", json={"text": "Кашля"}).json()
    assert (embedding["norm"], len(embedding["vector"])) == ("кашель", 384)
    assert api.get("/readyz").json() == {"status": "ready", "release": "sample"}
    assert (
        'linker_requests_total{route="/v1/concepts/{cui}",status="404"}' in api.get("/metrics").text
    )
    assert not any(
        private in service_log.read_text() for private in ("кашля", "C0010200", SERVICE_KEY)
    )


def test_the_key_guards_all_but_health_and_the_page(api):
    wrong = {"Authorization": "Bearer wrong"}
    paths = ["/v1/concepts/C0010200", "/metrics", "/livez", "/readyz", "/", "/openapi.json"]
    assert [api.get(path, headers=wrong).status_code for path in paths] == [401] * 2 + [200] * 4


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"mentions": [{"text": "x" * (schemas.MAX_TEXT + 1)}]}, "mentions.0.text"),
        ({"mentions": [{"text": "x"}] * (schemas.MAX_BATCH + 1)}, "at most 1000"),
        ({"mentions": [{"text": "x"}, {"text": "x", "type": "DRUG"}]}, "mentions.1: unknown type"),
        ({"mentions": [], "context": "x" * (schemas.MAX_CONTEXT + 1)}, "context"),
        ({"mentions": [{"text": "x"}], "min_confidence": 1.5}, "min_confidence"),
    ],
)
def test_values_past_their_limits(api, body, cause):
    answer = api.post("/v1/link/batch", json=body)
    assert (answer.status_code, cause in answer.text, "xxx" in answer.text) == (422, True, False)


def test_a_large_body_is_refused_whether_or_not_it_declares_its_length(api):
    body = b" " * (schemas.MAX_BODY_BYTES + 1)
    assert [api.post("/v1/link", content=c).status_code for c in (body, iter([body]))] == [413, 413]


def test_waiting_requests_share_a_batch_but_no_context_and_overload_is_refused(index):
    sizes = []
    batcher, options = Batcher(index, sizes.append), LinkOptions()
    mentions = [
        Mention(text, document_id="1")
        for text in ["heart attack", "heart failure"] * (MAX_WAITING_REQUESTS // 2)
    ]
    futures = [batcher.link([mention], options, list) for mention in mentions]
    with pytest.raises(UnavailableError):
        batcher.link(mentions[:1], options, list)
    batcher.start()
    assert [f.result() for f in futures[:2]] == [index.link([m], options) for m in mentions[:2]]
    assert sizes == [MAX_WAITING_REQUESTS]
    assert batcher.link(mentions[:1], options, list).result()
    batcher.stop()


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(api, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    arguments = [
        "run",
        f"{api.base_url}/openapi.json",
        "--checks",
        checks,
        "--seed",
        "1",
        "-n",
        "40",
    ]
    arguments += ["--header", f"Authorization: Bearer {SERVICE_KEY}"]
    done = subprocess.run(
        [command("schemathesis"), *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_a_failure_fails_only_its_own_request(index):
    """The routes refuse an empty text, so here it stands for any mention that fails a batch."""
    batcher = Batcher(index, lambda size: None)
    futures = [batcher.link([Mention(text)], LinkOptions(), list) for text in ("cough", "")]
    batcher.start()
    assert futures[0].result()[0].candidates[0].cui == "C0010200"
    assert isinstance(futures[1].exception(), InputError)
    batcher.stop()


@pytest.fixture
def batcher(index):
    batcher = Batcher(index, lambda size: None)
    batcher.start()
    yield batcher
    batcher.stop()
    assert workers() == []


def begin_held(batcher, folder):
    """A request of the largest size, and the temporary file that it has made."""
    folder.mkdir()
    future = batcher.call_long(partial(background_tasks.held, folder))
    wait_until((folder / "begun").exists)
    return future, Path((folder / "begun").read_text())


def test_every_smaller_size_passes_the_largest_with_the_same_answers(
    batcher, sample_index, tmp_path
):
    context = "Patients with multiple sclerosis (MS) were seen."
    texts = ["MS", *(row[3] for row in sample_rows())] * 2
    large = [Mention(t, context=context, spans=f"{n}-{n + n % 5}") for n, t in enumerate(texts)]
    options = LinkOptions()
    assert batcher.call(OpenIndex.check).result() == "sample"
    assert workers() == []
    held, _ = begin_held(batcher, tmp_path / "held")
    behind = batcher.link(large, options, list)
    smaller = [batcher.link(large[:size], options, list).result() for size in (1, 20, 100)]
    assert not (held.done() or behind.done())
    (tmp_path / "held" / "go").touch()
    assert held.result() == workers()[0].pid
    with Linker.open(sample_index) as linker:
        for results in (*smaller, behind.result()):
            alone = linker.link_many(large[: len(results)])
            assert missing_from([*map(asdict, results)], [*map(asdict, alone)]) == []
    assert [*map(len, smaller), len(behind.result())] == [1, 20, 100, len(large)]


@pytest.mark.slow
def test_the_background_process_reports_failures_is_replaced_and_leaves_no_file(batcher, tmp_path):
    with pytest.raises(InputError, match="no release named"):
        batcher.call_long(partial(OpenIndex.concept, cui="C0010200", release="none")).result()
    with pytest.raises(RuntimeError, match=r"(?s)in failing.*ValueError"):
        batcher.call_long(background_tasks.failing).result()

    killed, first_file = begin_held(batcher, tmp_path / "killed")
    workers()[0].kill()
    with pytest.raises(UnavailableError, match="has ended"):
        killed.result()
    stopped, second_file = begin_held(batcher, tmp_path / "stopped")
    assert (first_file.exists(), second_file.exists()) == (False, True)
    batcher.stop()
    assert isinstance(stopped.exception(), UnavailableError)
    assert not second_file.exists()


def test_a_request_that_waits_too_long_gets_503(index, monkeypatch):
    monkeypatch.setattr(app, "MAX_WAIT_SECONDS", 0.01)
    client = TestClient(create_app(index))  # outside `with`, nothing serves the queues
    answer = client.post("/v1/link", json={"text": "cough"})
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "1")


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:80", "127.0.0.2", "[::1]:8000", "Linker.Example.")),
        *((host, 400) for host in ("site.example", "localhost.example", "a@localhost", "[", "")),
    ],
)
def test_only_known_hosts_are_served(host, status):
    client = TestClient(create_app(None, hosts=["linker.example"]))
    assert client.get("/livez", headers={"Host": host}).status_code == status


def test_with_a_key_any_host_is_served(api):
    assert api.get("/livez", headers={"Host": "site.example"}).status_code == 200


def test_a_batch_takes_a_default_type_and_repeats_ids(api):
    mentions = [{"text": "heart", "id": "007"}, {"text": "heart", "type": "ANAT", "id": 8}]
    results = api.post("/v1/link/batch", json={"mentions": mentions, "type": "DISO"}).json()[
        "results"
    ]
    assert [(result["id"], result["type"]) for result in results] == [
        ("007", "DISO"),
        (8, "ANATOMY"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a,b\n1,2\n", "the sheet: found no column"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"text" + b"," * 2000 + b"\na\n" * 1000, "1,000,000 cells"),
        (b"text\n" + b"".join(b"%d\n" % n for n in range(5001)), "5,000 distinct terms"),
    ],
    ids=["no column", "damaged", "cells", "terms"],
)
def test_a_sheet_that_cannot_be_coded(api, content, cause):
    answer = api.post("/v1/sheet", json={"content": base64.b64encode(content).decode()})
    assert (answer.status_code, cause in answer.text) == (422, True)


def test_a_sheet_gets_the_warnings_that_the_command_would_give(api):
    content = f"term,type\ncough,urgent\n{'ab ' * 4000},\n".encode()
    answer = api.post("/v1/sheet", json={"content": base64.b64encode(content).decode()}).json()
    assert not answer["complete"]
    assert [note.split(": ")[0] for note in answer["notes"]] == ["the sheet"] * 2
    assert "it is yours" in answer["notes"][0] and "not coded" in answer["notes"][1]


def test_an_answer_that_could_be_huge_is_refused(api):
    for path, body in (
        ("/v1/annotate", {"text": "cough " * 16_000}),
        ("/v1/link/batch", {"mentions": [{"text": "cough"}] * 1000}),
    ):
        refusal = api.post(path, json=body | {"top_k": 100})
        assert (refusal.status_code, "lower top_k" in refusal.text) == (422, True)


def test_a_batch_is_embedded_as_its_texts_are(api):
    texts = ["Кашля", "headaches"]
    batch = api.post("/v1/embed", json={"texts": texts}).json()["results"]
    for text, embedding in zip(texts, batch, strict=True):
        single = api.post("/v1/embed", json={"text": text}).json()
        assert embedding.pop("vector") == pytest.approx(single.pop("vector"), abs=1e-4)
        assert embedding == single
    assert api.post("/v1/embed", json={"text": "a", "texts": ["a"]}).status_code == 422
