"""The back end for CPUs, against transformers on the same files."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import onnx
import psutil
import pytest
import torch
import transformers
from support import SAMPLE, mini, opened, sample_rows

from linker.encoder import cache
from linker.encoder.files import describe, locate
from linker.encoder.lazy import LazyEncoder, approximate, is_shared
from linker.encoder.onnx import exports
from linker.encoder.onnx.export.steps import _is_close
from linker.encoder.torch.transformer import TransformerEncoder
from linker.errors import ModelError
from loader.building.flow import ingest
from loader.building.settings import Options

TEXTS = ["", "cough", "very " * 100 + "long", "cough", "Ёж, café 5'-НТ 中文", "a <pad> [PAD] b"]
TEXTS += [name for *_, name in sample_rows()]
LETTERS = [*"abcdefghijklmnopqrstuvwxyzабвгдежзиклмнопрстуфхцчшщъыьэюя"]
WORD_PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{x}" for x in LETTERS)]
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
ENCODE = """
import logging, sys
from linker.encoder.files import describe
from linker.encoder.lazy import LazyEncoder
logging.basicConfig(level="INFO")
print(LazyEncoder(describe(sys.argv[1])).encode(["cough"]).tolist())
assert not {"torch", "transformers"} & set(sys.modules)
"""


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("LINKER_DEVICE", "cpu")
    monkeypatch.delenv("LINKER_BACKEND", raising=False)


def small(folder, architecture="bert", **settings):
    """With a head, as published models have, and weights large enough for errors to show.

    The XLM-R has BERGAMOT's layout: `.bin` weights, and here only a SentencePiece tokenizer.
    """
    torch.manual_seed(0)
    folder.mkdir(exist_ok=True)
    settings |= SMALL | {"intermediate_size": 32, "initializer_range": 0.3}
    if architecture == "xlm-roberta":
        config = transformers.XLMRobertaConfig(vocab_size=250_002, **settings)
        shutil.copy(locate(mini()[0]) / "sentencepiece.bpe.model", folder)
    else:
        config = transformers.AutoConfig.for_model(
            architecture, vocab_size=len(WORD_PIECES), **settings
        )
        pieces = {piece: at for at, piece in enumerate(WORD_PIECES)}
        transformers.BertTokenizer(vocab=pieces).save_pretrained(folder)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    model.save_pretrained(folder)
    if architecture == "xlm-roberta":
        (folder / "model.safetensors").unlink()
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return describe(str(folder))


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LINKER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def first_export(tmp_path_factory):
    root = tmp_path_factory.mktemp("bergamot")
    spec = small(root / "model", "xlm-roberta")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LINKER_CACHE", str(root / "cache"))
        exports.exported(root / "model", spec)
    return spec, root / "cache"


@pytest.fixture
def bergamot(first_export, own_cache):
    """A tiny model of that layout, which this test's own cache holds already."""
    shutil.copytree(first_export[1], own_cache)
    return first_export[0]


def export_of(spec):
    return exports.export_folder(locate(spec), spec)


def assert_as_torch(spec):
    ours, expected = LazyEncoder(spec), TransformerEncoder.load(locate(spec), spec)
    assert ours.encode(TEXTS) == pytest.approx(expected.encode(TEXTS), abs=2e-5)
    assert ours.encode(TEXTS[1:2]) == pytest.approx(expected.encode(TEXTS[1:2]), abs=2e-5)
    assert ours.encode([]).shape == (0, spec.dim)


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finished(process):
    try:
        output, errors = process.communicate(timeout=200)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output, errors


@pytest.mark.slow
def test_the_real_model_gives_torchs_vectors_with_fused_attention():
    assert_as_torch(spec := mini()[0])
    graph = onnx.load(export_of(spec) / "int8.onnx", load_external_data=False).graph
    kinds = [node.op_type for node in graph.node]
    assert (kinds.count("MultiHeadAttention"), kinds.count("MatMul")) == (12, 0)


@pytest.mark.slow
def test_bergamots_layout_gives_torchs_vectors(bergamot):
    assert_as_torch(bergamot)
    assert is_shared(bergamot)


def test_int8_is_close_and_does_not_depend_on_the_batch(monkeypatch):
    encoder = LazyEncoder(mini()[0])
    twin = approximate(encoder)
    assert approximate(mini()[1]) is mini()[1]
    together, exact = twin.encode(TEXTS), encoder.encode(TEXTS)
    cosines = (together * exact).sum(axis=1)
    assert 0.995 < cosines.mean() < 0.99999
    assert cosines.min() > 0.97
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    for size in (1, 7):
        apart = np.vstack([twin.encode(TEXTS[at : at + size]) for at in range(0, 70, size)])
        assert apart == pytest.approx(together[:70], abs=1e-6)


@pytest.mark.slow
def test_int8_products_cannot_overflow_without_vnni(bergamot):
    tensors = onnx.load(export_of(bergamot) / "int8.onnx").graph.initializer
    weights = [onnx.numpy_helper.to_array(t) for t in tensors if t.data_type == t.INT8]
    assert 2 * 255 * max(int(np.abs(each).max()) for each in weights) < 2**15


def test_the_check_of_int8_refuses_vectors_that_are_far_or_mixed_up():
    apart, alike = np.eye(4, dtype=np.float32), 1 + np.eye(4, dtype=np.float32) / 20
    alike /= np.linalg.norm(alike, axis=1, keepdims=True)
    assert _is_close(apart, apart) and _is_close(alike, alike)
    assert not _is_close(0.96 * apart + 0.28 * apart[::-1], apart)
    assert not _is_close(alike[::-1], alike)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "passed", "in_int8"),
    [
        ("", True, [False, True]),
        ("", False, [False, False]),
        ("onnx", False, [True, True]),
        ("onnx-float", True, [False, False]),
        ("torch", True, [False, False]),
    ],
)
def test_where_int8_is_used(bergamot, monkeypatch, backend, passed, in_int8):
    exact = LazyEncoder(bergamot).encode(TEXTS[:9])
    record = export_of(bergamot) / exports.RECORD
    record.write_text(json.dumps(json.loads(record.read_text()) | {"int8_is_close": passed}))
    monkeypatch.setenv("LINKER_BACKEND", backend)
    both = (encoder := LazyEncoder(bergamot), approximate(encoder))
    assert [np.abs(each.encode(TEXTS[:9]) - exact).max() > 1e-4 for each in both] == in_int8
    assert is_shared(bergamot) == (backend != "torch")


def test_an_unknown_back_end_is_refused(monkeypatch):
    monkeypatch.setenv("LINKER_BACKEND", "numpy")
    with pytest.raises(ModelError, match="torch, onnx or onnx-float"):
        LazyEncoder(mini()[0]).encode(["cough"])


@pytest.mark.slow
def test_all_that_decides_the_vectors_is_in_the_key(tmp_path):
    spec = small(tmp_path)
    keys = [export_of(spec), export_of(describe(str(tmp_path), "mean"))]
    settings = json.loads((file := tmp_path / "tokenizer_config.json").read_text())
    file.write_text(json.dumps(settings | {"do_lower_case": False}))
    keys += [export_of(spec), export_of(small(tmp_path, hidden_act="relu"))]
    assert len(set(keys)) == 4


def test_a_checksum_is_remembered_until_the_file_changes(tmp_path, own_cache, monkeypatch):
    (file := tmp_path / "weights").write_bytes(b"one")
    expected, before, reads = cache.hashed([file]), file.stat(), []

    def matches():
        return cache.has_checksum([file], expected, lambda: reads.append(1) or cache.hashed([file]))

    assert matches() and matches() and len(reads) == 2, "a new file's time stamp is not trusted"
    monkeypatch.setattr(cache, "_CLOCK_TICK_NS", 0)
    assert matches() and matches() and len(reads) == 3
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(b"two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not matches()


@pytest.mark.slow
def test_damage_to_any_cached_file_is_noticed_and_mended(bergamot, caplog):
    expected, folder = LazyEncoder(bergamot).encode(TEXTS), export_of(bergamot)
    for file in folder.iterdir():
        whole = file.read_bytes()
        for damaged in (whole[:-1], whole[:9] + bytes([whole[9] ^ 1]) + whole[10:]):
            file.write_bytes(damaged)
            assert exports._whole(folder) is None
        file.write_bytes(whole)
        assert exports._whole(folder)
    (folder / exports.WEIGHTS).unlink()
    assert LazyEncoder(bergamot).encode(TEXTS) == pytest.approx(expected, abs=1e-6)
    assert "is damaged, and is made again" in caplog.text
    assert exports._whole(folder)


@pytest.mark.slow
def test_a_model_that_does_not_export_runs_in_torch_and_is_not_tried_again(
    tmp_path, own_cache, monkeypatch
):
    """ONNX has no operator for FNet's Fourier transform."""
    spec = small(tmp_path / "model", "fnet")
    assert is_shared(spec)
    first = LazyEncoder(spec).encode(["cough"])
    assert not is_shared(spec)
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("exported again"))
    assert approximate(LazyEncoder(spec)).encode(["cough"]) == pytest.approx(first, abs=1e-6)


@pytest.mark.slow
def test_an_unwritable_cache_leaves_the_work_to_torch(tmp_path, own_cache, caplog):
    own_cache.write_text("not a folder")
    assert_as_torch(spec := small(tmp_path / "model"))
    assert "set LINKER_CACHE to a writable folder" in caplog.text
    assert not is_shared(spec)


@pytest.mark.slow
def test_non_finite_vectors_are_refused(tmp_path, own_cache):
    """The export's own phrases do not have this word, so the model exports."""
    small(folder := tmp_path / "model")
    model = transformers.AutoModel.from_pretrained(folder)
    model.embeddings.word_embeddings.weight.data[WORD_PIECES.index("[MASK]")] = np.inf
    model.save_pretrained(folder)
    with pytest.raises(ModelError, match="non-finite"):
        LazyEncoder(spec := describe(str(folder))).encode(["[MASK]"])
    assert is_shared(spec)


@pytest.mark.slow
def test_after_a_killed_export_two_processes_export_once(tmp_path, own_cache):
    folder = export_of(small(tmp_path / "model"))
    with python(ENCODE, tmp_path / "model") as doomed:
        assert any("exporting" in line for line in doomed.stderr)
        (child,) = psutil.Process(doomed.pid).children()
        doomed.kill()
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    assert not folder.exists()
    both = [python(ENCODE, tmp_path / "model") for _ in range(2)]
    outputs, logs = zip(*map(finished, both), strict=True)
    assert outputs[0] == outputs[1]
    assert "".join(logs).count("exporting") == 1
    assert [path for path in folder.parent.iterdir() if path.is_dir()] == [folder]


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["", "torch"])
def test_encoders_work_in_a_forked_child(bergamot, monkeypatch, backend):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("LINKER_BACKEND", backend)
    monkeypatch.delenv("TOKENIZERS_PARALLELISM", raising=False)
    script = """
import gc, os, signal, sys
from linker.encoder.files import describe
from linker.encoder.lazy import LazyEncoder, approximate
spec, texts = describe(sys.argv[1]), [f"cough {'and ' * (n % 20)}{n}" for n in range(400)]
inherited = approximate(LazyEncoder(spec))
expected = inherited.encode(texts)
if os.fork() == 0:
    signal.alarm(100)
    for encoder in (approximate(LazyEncoder(spec)), inherited):
        assert abs(encoder.encode(texts) - expected).max() < 1e-5
    del encoder, inherited
    gc.collect()
    sys.exit()
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    finished(python(script, bergamot.name))


@pytest.mark.slow
def test_a_query_with_bergamots_layout_imports_no_torch(bergamot, tmp_path):
    with opened(tmp_path / "index") as store:
        ingest(store, [SAMPLE], Options(encoder=bergamot.name))
    script = """
import sys
from linker.cli import main
main(["query", "severe coughing", "--index", sys.argv[1]], standalone_mode=False)
assert "onnxruntime" in sys.modules and not {"torch", "transformers"} & set(sys.modules)
"""
    assert "severe coughing" in finished(python(script, tmp_path / "index"))[0]


@pytest.mark.slow
def test_a_search_imports_neither_torch_nor_transformers(sample_index):
    script = """
import sys
from linker import Linker
with Linker.open(sys.argv[1]) as linker:
    assert linker.link("severe coughing").candidates[0].cui == "C0010200"
assert not {"torch", "transformers"} & set(sys.modules)
"""
    finished(python(script, sample_index))
