import gc
import os
import random
import secrets
import shutil
import tempfile
from pathlib import Path

import httpx
import pytest
from hypothesis import settings
from reuse import first_ingests, share_loaded_models
from servers import SERVICE_KEY, WRITE_KEY, Qdrant, serving, three_nodes
from support import ROOT, SAMPLE, annotations, load, opened, sample_rows, workers

from linker.store.server import lease
from loader.building.indexing import builder
from loader.building.staging import columns, forms, merging

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ.pop("LINKER_INDEX", None)
os.environ.pop("LINKER_ENCODER", None)
share_loaded_models()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Besides the tests marked so, the slow tier takes all faults and every run on a server."""
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if (
            item.path.parent.name == "faults"
            or parameters.get("location", "embedded") != "embedded"
        ):
            item.add_marker("slow")
        if item.get_closest_marker("slow") and not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(1800))


def pytest_collection_finish():
    """Spare the garbage collector from walking through all the imported libraries again."""
    gc.freeze()


@pytest.fixture(scope="session")
def kept_indexes(tmp_path_factory):
    """A folder that all the processes of this run share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "kept-indexes"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def copying_first_ingests(request, kept_indexes):
    """A test that patches the code or reads its log may be about the ingest, so it runs its own."""
    if not {"monkeypatch", "caplog"} & set(request.fixturenames):
        first_ingests.folder = kept_indexes
    yield
    first_ingests.folder = None


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("LINKER_TEST_DATA", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the real data is absent; set LINKER_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """URLs by transport, and the write key."""
    if url := os.environ.get("QDRANT_TEST_URL"):
        yield (
            {"rest" if url.startswith("http") else "grpc": url},
            os.environ.get("QDRANT_API_KEY", ""),
        )
        return
    if shutil.which("qdrant") is None:
        pytest.skip("no qdrant on PATH, and QDRANT_TEST_URL is not set")
    with Qdrant(tmp_path_factory.mktemp("qdrant")) as qdrant:
        yield {"rest": qdrant.url, "grpc": qdrant.grpc_url}, WRITE_KEY


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with three_nodes(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture(scope="module")
def cluster(nodes):
    return {"cluster": nodes[0].grpc_url}, WRITE_KEY


@pytest.fixture(params=["embedded", "grpc"])
def location(request, tmp_path):
    """An empty index. Parametrise it indirectly for "rest" or "cluster"."""
    if request.param == "embedded":
        yield str(tmp_path / "index")
        return
    urls, key = request.getfixturevalue("cluster" if request.param == "cluster" else "server")
    if request.param not in urls:
        pytest.skip(f"QDRANT_TEST_URL is not for {request.param}")
    monkeypatch = request.getfixturevalue("monkeypatch")
    monkeypatch.setenv("QDRANT_API_KEY", key)
    if "rest" in urls:
        monkeypatch.setenv("QDRANT_REST_PORT", urls["rest"].rpartition(":")[2])
    namespace = f"test{secrets.token_hex(4)}"
    yield (url := f"{urls[request.param]}#{namespace}")
    monkeypatch.setenv("QDRANT_API_KEY", key)
    with opened(url) as store:
        for collection in store.connection.client.get_collections().collections:
            if collection.name.startswith(namespace):
                store.drop(collection.name)


@pytest.fixture
def own_server(tmp_path, monkeypatch):
    """A server that the test may kill."""
    monkeypatch.setenv("QDRANT_API_KEY", WRITE_KEY)
    with Qdrant(tmp_path / "qdrant") as qdrant:
        yield qdrant


@pytest.fixture(scope="session")
def sample_index(tmp_path_factory):
    """The bundled sample, embedded. Tests must not change it."""
    index = str(tmp_path_factory.mktemp("sample") / "index")
    load(index, SAMPLE, release="sample")
    return index


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def gold(tmp_path_factory):
    """Thirty labelled documents, enough for a fit."""
    not_concepts = ["tuesday", "паровоз", "violin", "spreadsheet"]
    rng, rows = random.Random(0), []
    for document in range(30):
        rows += [(f"{document}_ru", n, g, c) for c, _, g, n in rng.sample(sample_rows(), 8)]
        rows += [(f"{document}_ru", f"{w} {document}", "DISO", "CUILESS") for w in not_concepts]
    return annotations(tmp_path_factory.mktemp("gold") / "gold.tsv", rows)


@pytest.fixture(scope="session")
def service_log(tmp_path_factory):
    return tmp_path_factory.mktemp("service") / "log"


@pytest.fixture(scope="session")
def api(sample_index, service_log):
    with (
        serving(sample_index, service_log, LINKER_API_KEY=SERVICE_KEY) as url,
        httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {SERVICE_KEY}"}, timeout=60
        ) as client,
    ):
        yield client


@pytest.fixture
def labelled(tmp_path):
    rows = [
        (f"{n}_ru", f"{name} тяжёлый", g, c) for n, (c, _, g, name) in enumerate(sample_rows()[::4])
    ]
    return annotations(tmp_path / "labelled.tsv", rows)


@pytest.fixture
def enlarge(monkeypatch):
    """Gives a function that makes the sample count as a large vocabulary."""

    def lower_thresholds():
        monkeypatch.setattr(builder, "WORKER_FROM_POINTS", 0)
        monkeypatch.setattr(forms, "BATCH", 16)
        monkeypatch.setattr(forms, "BATCHES_WITHOUT_WORKERS", 1)
        monkeypatch.setattr(merging, "ROWS_IN_A_PART", 50)
        monkeypatch.setattr(columns, "ROWS_AT_ONCE", 1)  # so that the last batch is a full one

    yield lower_thresholds
    assert workers() == []


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """An empty TMPDIR, for this process and its children."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.5)
