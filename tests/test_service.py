import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from servers import READ_KEY, serving, wait_until
from support import ROOT, SAMPLE, command, edit, load, run_json, sample_rows, vocabulary

from linker import Linker, Mention
from linker.errors import UnavailableError
from linker.service import schemas
from linker.service.batcher import MAX_WAITING_REQUESTS, Batcher, Choices

KEY = "service-key-31d8"
AUTHORISED = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("service") / "log"


@pytest.fixture(scope="module")
def api(sample_index, log):
    with (
        serving(sample_index, log, LINKER_API_KEY=KEY) as url,
        httpx.Client(base_url=url, headers=AUTHORISED, timeout=60) as client,
    ):
        yield client


def test_the_routes(api, sample_index, log):
    one = api.post("/v1/link", json={"text": "кашля", "type": "DISO"}).json()
    assert one == run_json("linker", "query", "кашля", "--type", "DISO", "--index", sample_index)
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
    assert not any(private in log.read_text() for private in ("кашля", "C0010200", KEY))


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
        ({"mentions": [{"text": "x"}], "min_confidence": 0.5}, "loader fit"),
    ],
)
def test_values_past_their_limits(api, body, cause):
    answer = api.post("/v1/link/batch", json=body)
    assert (answer.status_code, cause in answer.text, "xxx" in answer.text) == (422, True, False)


def test_a_large_body_is_refused_whether_or_not_it_declares_its_length(api):
    body = b" " * (schemas.MAX_BODY_BYTES + 1)
    assert [api.post("/v1/link", content=c).status_code for c in (body, iter([body]))] == [413, 413]


def test_waiting_requests_share_a_batch_but_no_context_and_overload_is_refused(sample_index):
    with Linker.open(sample_index) as linker:
        sizes = []
        batcher, choices = Batcher(linker, sizes.append), Choices(5, None, None)
        mentions = [
            Mention(text, document_id="1")
            for text in ["heart attack", "heart failure"] * (MAX_WAITING_REQUESTS // 2)
        ]
        futures = [batcher.link([mention], choices) for mention in mentions]
        with pytest.raises(UnavailableError):
            batcher.link(mentions[:1], choices)
        batcher.start()
        assert [f.result() for f in futures[:2]] == [linker.link_many([m]) for m in mentions[:2]]
        assert sizes == [MAX_WAITING_REQUESTS]
        assert batcher.link(mentions[:1], choices).result()
        batcher.stop()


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
    arguments += ["--header", f"Authorization: Bearer {KEY}"]
    done = subprocess.run(
        [command("schemathesis"), *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_the_page_in_a_browser(api, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(str(api.base_url))
    hostile = "<img src=x onerror=\"document.title='hacked'\">"
    page.fill("#mentions", f"инфаркта миокарда\n\n{hostile}")
    page.click("#link")
    page.fill("#key", KEY)
    page.click("#link")
    row = page.locator("tbody tr").first.inner_text()
    assert all(
        part in row
        for part in ("C0027051", "myocardial infarction", "инфаркт миокарда", "same name")
    )
    assert page.locator("h2").nth(1).inner_text().startswith(hostile)
    assert page.locator("img").count() == 0
    assert all(url.startswith((str(api.base_url), "data:")) for url in requests)


def renumbered(path):
    return vocabulary(path, [(f"C9{cui[2:]}", *rest) for cui, *rest in sample_rows()])


def test_both_examples_agree_with_the_linker_across_an_update(own_server, tmp_path):
    tie = vocabulary(tmp_path / "tie.tsv", [("C0000001", "ENG", "DISO", "cough")])
    texts = ["инфаркта миокарда", "cough", 'severe "coughing"', "боли в голове"]
    load(own_server.url, SAMPLE, tie)
    with serving(
        own_server.url, tmp_path / "log", LINKER_API_KEY=KEY, QDRANT_API_KEY=READ_KEY
    ) as url:
        settings = {
            "QDRANT_URL": own_server.url,
            "QDRANT_API_KEY": READ_KEY,
            "LINKER_URL": url,
            "LINKER_API_KEY": KEY,
        }

        def agreed():
            with Linker.open(own_server.url, mode="paper") as linker:
                expected = [linker.link(text, "DISO").candidates[0].cui for text in texts]
            for client in (
                [sys.executable, "examples/direct_read.py"],
                ["bash", "examples/direct_read.sh"],
            ):
                assert expected == [
                    subprocess.check_output(
                        [*client, text, "DISO"], cwd=ROOT, env=os.environ | settings, text=True
                    ).strip()
                    for text in texts
                ]
            return set(expected)

        before = agreed()
        load(own_server.url, renumbered(tmp_path / "new.tsv"), tie, force=True)
        assert agreed().isdisjoint(before)


def test_sixteen_clients_through_an_update_a_rollback_and_a_restart(own_server, tmp_path):
    index, done, answers = own_server.grpc_url, threading.Event(), []
    load(index, SAMPLE, release="0")

    def client(number):
        cui, _, group, text = sample_rows()[number * 15]
        with httpx.Client(base_url=url, timeout=60) as http:
            while not done.wait(0.1):
                sent = time.monotonic()
                answer = http.post("/v1/link", json={"text": text, "type": group})
                body = answer.json()
                if answer.status_code != 503:
                    assert body["candidates"][0]["cui"] == f"C{body['release']}{cui[2:]}"
                answers.append((body.get("release"), sent, time.monotonic()))

    def clients_get(release):
        since = len(answers)
        wait_until(lambda: [answer[0] for answer in answers[since:]].count(release) >= 16)

    with serving(index, tmp_path / "log") as url, ThreadPoolExecutor(16) as pool:
        clients = [pool.submit(client, number) for number in range(16)]
        try:
            clients_get("0")
            load(index, renumbered(tmp_path / "new.tsv"), release="9", force=True)
            clients_get("9")
            edit(index, "rollback", None)
            clients_get("0")
            down = time.monotonic()
            own_server.kill()
            clients_get(None)
            assert [
                httpx.get(f"{url}/{p}", timeout=60).status_code for p in ("livez", "readyz")
            ] == [200, 503]
            own_server.start()
            up = time.monotonic()
            clients_get("0")
        finally:
            done.set()
            for finished in clients:
                finished.result()
    assert all(sent < up and got > down for release, sent, got in answers if release is None)


def test_the_direct_read_contract(own_server):
    load(own_server.url, SAMPLE, release="one")
    with httpx.Client(
        base_url=f"{own_server.url}/collections", headers={"api-key": READ_KEY}
    ) as rest:

        def scroll(collection, key, value):
            only = {"must": [{"key": key, "match": {"value": value}}]}
            answer = rest.post(f"/{collection}/points/scroll", json={"filter": only})
            return answer.json()["result"]["points"][0]["payload"]

        pointer = rest.get("/umls__meta/points/0").json()["result"]["payload"]
        assert json.loads(pointer["json"])["live"] == "one"
        manifest = json.loads(scroll("umls__meta", "key", "release/one")["json"])
        assert (manifest["format"], manifest["encoder"]["dim"], manifest["preprocess"]) == (
            1,
            384,
            "medical",
        )
        point = scroll("umls_DISO", "norm", "кашель")
        assert point == scroll(manifest["groups"]["DISO"]["name"], "norm", "кашель")
        assert (
            point.items()
            >= {
                "cui": "C0010200",
                "lang": "RUS",
                "langs": ["RUS"],
                "names": ["кашель"],
                "order": 0,
                "preferred": {"ENG": "cough", "RUS": "кашель"},
            }.items()
        )
        indexes = rest.get("/umls_DISO").json()["result"]["payload_schema"]
        assert {indexes[field]["data_type"] for field in ("cui", "norm", "lang", "langs")} == {
            "keyword"
        }
        assert rest.delete("/umls__meta").status_code == 403
