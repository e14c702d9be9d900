import ctypes
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import current_thread

import numpy as np
import pytest
import torch
from support import SAMPLE, invoke, mini

from linker import Linker
from linker.encoder.files import describe, locate
from linker.encoder.lazy import LazyEncoder
from linker.encoder.recipe import Recipe
from linker.encoder.torch.devices import best_devices
from linker.encoder.torch.network import Network, load_model, padded_length
from linker.encoder.torch.transformer import TransformerEncoder
from linker.errors import ModelError

CUBLAS_FULL = RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`")
NO_KERNEL = RuntimeError("CUDA error: no kernel image is available for execution on the device")
TEXTS = ["инфаркт миокарда", "cough", "very " * 100 + "long", "cough", "", "боль в груди слева"]


@pytest.fixture(scope="module")
def reference():
    """The model as transformers gives it, one text at a time."""
    spec = mini()[0]
    tokenizer, model = load_model(locate(spec), spec.name)
    with torch.no_grad():
        inputs = (tokenizer(t, truncation=True, max_length=48, return_tensors="pt") for t in TEXTS)
        states = [model(**tokens).last_hidden_state[0].numpy() for tokens in inputs]
    pooled = {"mean": [s.mean(axis=0) for s in states], "cls": [s[0] for s in states]}
    vectors = {k: np.array(v) / np.linalg.norm(v, axis=1, keepdims=True) for k, v in pooled.items()}
    return tokenizer, model, vectors


@pytest.mark.slow
@pytest.mark.parametrize(("pooling", "devices"), [("mean", "cpu"), ("cls", "cpu,cpu")])
def test_batched_vectors_equal_plain_ones(reference, monkeypatch, pooling, devices):
    monkeypatch.setenv("LINKER_DEVICE", devices)
    spec = replace(mini()[0], pooling=pooling)
    encoder = TransformerEncoder.load(locate(spec), spec)
    encoder._budget = 16
    assert encoder.encode(TEXTS) == pytest.approx(reference[2][pooling], abs=1e-4)
    assert encoder.encode([]).shape == (0, 384)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_half_precision_on_cuda_is_close(reference):
    spec = mini()[0]
    vectors = TransformerEncoder.load(locate(spec), spec).encode(TEXTS)
    assert (vectors * reference[2]["mean"]).sum(axis=1).min() > 0.999
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.fixture(scope="module")
def network(reference):
    tokenizer, model, _ = reference
    return Network(tokenizer, model, torch.nn.Identity(), Recipe("mean"), 48)


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA out of memory"), CUBLAS_FULL])
def test_batches_shrink_after_running_out_of_memory(reference, network, error):
    def fits_50_tokens(_model, _arguments, inputs):
        if inputs["input_ids"].numel() > 50:
            raise error

    with network.model.register_forward_pre_hook(fits_50_tokens, with_kwargs=True):
        found = TransformerEncoder([network], mini()[0]).encode(TEXTS)
    assert found == pytest.approx(reference[2]["mean"], abs=1e-4)


@pytest.mark.parametrize(("error", "cause"), [(CUBLAS_FULL, "single name"), (NO_KERNEL, "driver")])
def test_a_device_that_keeps_failing_gets_a_clear_message(network, error, cause):
    def fail(*_):
        raise error

    with network.model.register_forward_pre_hook(fail), pytest.raises(ModelError, match=cause):
        TransformerEncoder([network], mini()[0]).encode(TEXTS)


def test_a_listed_gpu_that_cannot_calculate_is_passed_over_with_a_warning(monkeypatch, caplog):
    def no_kernel(*_, **__):
        raise NO_KERNEL

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert best_devices() == [torch.device("cpu")]
    assert "not using cuda:0: CUDA error: no kernel image" in caplog.text
    monkeypatch.setenv("LINKER_DEVICE", "cuda:0")
    with pytest.raises(ModelError, match="no kernel image"):
        best_devices()


def test_a_driver_that_is_too_old_for_torch_is_named(monkeypatch, caplog):
    class Driver:
        def cuDriverGetVersion(self, version):
            version._obj.value = 12080

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(ctypes, "CDLL", lambda _: Driver())
    for built_for, warned in (("12.9", False), ("13.0", True)):
        monkeypatch.setattr(torch.version, "cuda", built_for)
        assert best_devices() == [torch.device("cpu")]
        assert ("update the driver to 580 or later" in caplog.text) == warned


def test_each_device_keeps_one_thread_whoever_calls(network):
    threads, encoder = set(), TransformerEncoder([network, network], mini()[0])
    with network.model.register_forward_pre_hook(lambda *_: threads.add(current_thread())):
        for text in TEXTS * 2:
            with ThreadPoolExecutor(1) as caller:
                caller.submit(encoder.encode, [text]).result()
    assert 1 <= len(threads) <= 2 < 2 * len(TEXTS)


def test_cuda_gets_few_shapes_and_padding_changes_no_vector(reference, network, monkeypatch):
    assert {padded_length(n, torch.device("cuda")) for n in range(1, 49)} == {*range(8, 49, 8)}
    monkeypatch.setattr("linker.encoder.torch.network.padded_length", lambda n, _: n + 7)
    found = TransformerEncoder([network], mini()[0]).encode(TEXTS)
    assert found == pytest.approx(reference[2]["mean"], abs=1e-4)


def test_non_finite_vectors_are_refused(network):
    embeddings = network.model.embeddings
    overflow = embeddings.register_forward_hook(lambda _m, _i, output: output * torch.inf)
    with overflow, pytest.raises(ModelError, match="non-finite"):
        TransformerEncoder([network], mini()[0]).encode(["cough"])


@pytest.mark.slow
def test_a_copy_of_the_weights_is_accepted_and_other_weights_are_not(sample_index, tmp_path):
    copy = shutil.copytree(locate(mini()[0]), tmp_path / "copy")
    assert describe(str(copy)).space == mini()[0].space
    with Linker.open(sample_index, encoder=copy) as linker:
        assert linker.link("severe coughing").candidates[0].cui == "C0010200"
    with (copy / "model.safetensors").open("r+b") as weights:
        weights.seek(-4, 2)
        weights.write(b"\0\0\0\1")
    done = invoke(
        "linker", "query", "severe coughing", "--index", sample_index, "--encoder", copy, status=1
    )
    assert "not those that the index was built with" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["./no-such-folder", "not/a/hub/name", "damaged"])
def test_a_model_that_cannot_be_loaded_names_the_alternatives(tmp_path, name):
    if name == "damaged":
        name = tmp_path
        (name / "config.json").write_text('{"model_type": "bert", "hidden_size": 8}')
        (name / "model.safetensors").write_text("cut")
    done = invoke(
        "loader", "ingest", SAMPLE, "--encoder", name, "--index", tmp_path / "i", status=1
    )
    assert done.stderr.count("\n") == 1
    assert "bergamot, gebert, sapbert, mini" in done.stderr


def test_the_onnx_back_end_is_close(reference, monkeypatch):
    monkeypatch.setenv("LINKER_BACKEND", "onnx")
    spec = mini()[0]
    vectors = LazyEncoder(spec).encode(TEXTS)
    assert (vectors * reference[2]["mean"]).sum(axis=1).mean() > 0.99
