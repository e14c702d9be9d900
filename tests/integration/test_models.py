"""Tiny models, laid out as the repositories that users name are."""

import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
import transformers
from support import ROOT, SAMPLE, mini, opened, top, vocabulary

from linker.encoder.cache import hashed
from linker.encoder.files import describe, locate, weight_files
from linker.encoder.lazy import LazyEncoder
from linker.encoder.presets import PRESETS
from linker.errors import ModelError
from linker.index.manifest import Manifest
from loader.building.flow import ingest
from loader.building.settings import Options
from loader.sources.records import Selection
from loader.training.tune.flow import tune
from loader.training.tune.model import TrainableEncoder
from loader.training.tune.settings import TuneOptions

pytestmark = pytest.mark.slow

TEXTS = ["инфаркт миокарда", "cough", "acute renal failure of the left kidney"]
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
LETTERS = [*"abcdefghijklmnopqrstuvwxyzабвгдежзиклмнопрстуфхцчшщъыьэюя"]
WORD_PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{x}" for x in LETTERS)]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LINKER_CACHE", str(tmp_path / "exports"))
    monkeypatch.setenv("LINKER_DEVICE", "cpu")


def tiny(folder, architecture="bert", weights="model.safetensors"):
    """Neither kind has a tokenizer.json: only a vocab.txt, or only a SentencePiece model."""
    folder.mkdir(exist_ok=True)
    torch.manual_seed(0)
    if architecture == "bert":
        (folder / "vocab.txt").write_text("\n".join(WORD_PIECES), "utf-8")
        config = transformers.BertConfig(vocab_size=len(WORD_PIECES), **TINY)
    else:
        shutil.copy(locate(mini()[0]) / "sentencepiece.bpe.model", folder)
        config = transformers.XLMRobertaConfig(vocab_size=250_002, **TINY)
    model = transformers.AutoModel.from_config(config)
    model.save_pretrained(folder)
    if weights == "pytorch_model.bin":
        (folder / "model.safetensors").unlink()
        torch.save(model.state_dict(), folder / weights)
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the hub: gives only those files of a folder that a download asks for."""
    from huggingface_hub.utils import filter_repo_objects

    mini()
    repositories = {}

    def download(name, revision, allow_patterns, local_files_only):
        source, snapshot = repositories[name], tmp_path / "cache" / "revision"
        files = [str(p.relative_to(source)) for p in source.rglob("*") if p.is_file()]
        for file in (
            () if local_files_only else filter_repo_objects(files, allow_patterns=allow_patterns)
        ):
            (snapshot / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / file, snapshot / file)
        return snapshot

    def publish(name, folder):
        repositories[name] = folder
        monkeypatch.setattr("huggingface_hub.snapshot_download", download)

    return publish


@pytest.mark.parametrize(
    ("preset", "architecture", "weights"),
    [
        ("sapbert", "xlm-roberta", "pytorch_model.bin"),
        ("bergamot", "xlm-roberta", "pytorch_model.bin"),
        ("bergamot", "xlm-roberta", "model.safetensors"),
        ("gebert", "bert", "pytorch_model.bin"),
    ],
)
def test_each_preset_gives_its_models_first_token(tmp_path, hub, preset, architecture, weights):
    hub(PRESETS[preset].name, folder := tiny(tmp_path / "repository", architecture, weights))
    vectors = LazyEncoder(describe(preset)).encode(TEXTS)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer(TEXTS, padding=True, return_tensors="pt")
    assert tokenizer.unk_token_id not in tokens["input_ids"]
    states = transformers.AutoModel.from_pretrained(folder)(**tokens).last_hidden_state
    assert vectors == pytest.approx(torch.nn.functional.normalize(states[:, 0]).detach(), abs=1e-5)
    assert list(tmp_path.glob("exports/**/float32.onnx"))


def sentence_model(folder, pooling="cls", layers="DN", prompt="", include_prompt=True, safe=True):
    """Saved by sentence-transformers itself. `layers` has D for Dense and N for Normalize."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    steps = [modules.Transformer(str(tiny(folder.with_name("base"))))]
    steps.append(modules.Pooling(16, pooling, include_prompt))
    size = steps[-1].get_embedding_dimension()
    for layer in layers:
        steps.append(modules.Dense(size, size := 12) if layer == "D" else modules.Normalize())
    prompts = {"prompts": {"q": prompt}, "default_prompt_name": "q"} if prompt else {}
    model = SentenceTransformer(modules=steps, device="cpu", **prompts)
    model.save(str(folder), create_model_card=False, safe_serialization=safe)
    return model


@pytest.mark.parametrize(
    "recipe",
    [
        {},
        {"layers": "NDD", "pooling": "mean_sqrt_len_tokens", "safe": False},
        {"layers": "", "pooling": ("lasttoken", "max", "weightedmean")},
        {"layers": "", "pooling": "mean", "prompt": "query "},
        {"pooling": ("cls", "weightedmean"), "prompt": "query ", "include_prompt": False},
    ],
    ids=str,
)
def test_vectors_equal_those_of_sentence_transformers(tmp_path, hub, recipe):
    theirs = sentence_model(tmp_path / "model", **recipe).encode(TEXTS, normalize_embeddings=True)
    hub("someone/model", tmp_path / "model")
    assert LazyEncoder(describe("someone/model")).encode(TEXTS) == pytest.approx(theirs, abs=1e-5)
    assert list(tmp_path.glob("exports/**/float32.onnx"))


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("modules.json", "Dense", "LayerNorm"),
        ("2_Dense/config.json", "torch.nn.modules.activation.Tanh", "mine.Odd"),
        ("1_Pooling/config.json", "cls", "median"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, file, old, new):
    sentence_model(tmp_path / "model")
    path = tmp_path / "model" / file
    path.write_text(path.read_text().replace(f'{old}"', f'{new}"'))
    with pytest.raises(ModelError, match=f"{new}.* is not supported"):
        describe(str(tmp_path / "model"))


def test_an_index_that_left_the_layers_out_stays_so(tmp_path):
    sentence_model(folder := tmp_path / "model")
    new = describe(str(folder))
    old = replace(new, modules=False, dim=16, fingerprint=hashed(weight_files(folder)))
    more = vocabulary(tmp_path / "more.tsv", [("C9000001", "ENG", "DISO", "glass fever")])
    with opened(tmp_path / "index") as store:
        ingest(store, [SAMPLE], Options(), (old, LazyEncoder(old)))
        assert ingest(store, [SAMPLE, more], Options(encoder=str(folder))).embedded == 1
        assert Manifest.live(store).encoder == old
    assert top(tmp_path / "index", "glass fevers").similarity > 0.9
    with opened(tmp_path / "new") as store:
        ingest(store, [more], Options(encoder=str(folder)))
        assert (Manifest.live(store).encoder.dim, new.space != old.space) == (12, True)


def test_tuning_keeps_the_recipe_and_halves_its_batch_until_it_fits(tmp_path, monkeypatch, caplog):
    from sentence_transformers import SentenceTransformer

    real = TrainableEncoder.vectors

    def fits_40_names(self, names):
        if self.model.training and len(names) > 40:
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")
        return real(self, names)

    monkeypatch.setattr(TrainableEncoder, "vectors", fits_40_names)
    sentence_model(tmp_path / "model", ("max", "cls"), prompt="query ")
    out = tmp_path / "tuned"
    assert (
        tune([SAMPLE], TuneOptions(Selection(), out, str(tmp_path / "model"), max_steps=2)).steps
        == 2
    )
    assert "now 16 pairs a batch" in caplog.text
    theirs = SentenceTransformer(str(out), device="cpu").encode(TEXTS, normalize_embeddings=True)
    assert theirs.shape == (3, 12)
    assert LazyEncoder(describe(str(out))).encode(TEXTS) == pytest.approx(theirs, abs=1e-5)


def test_the_gpu_check_runs_without_the_other_dependencies():
    absent = "msgspec qdrant_client qdrant_edge pymorphy3 openpyxl chardet grpc"
    script = f"""if True:
        import runpy, sys
        sys.modules.update(dict.fromkeys({absent.split()}))
        sys.path.insert(0, "benchmarks")
        sys.argv[1:] = "--layers 1 --names 64 --steps 6".split()
        runpy.run_path("benchmarks/gpu.py", run_name="__main__")
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.endswith("passed\n"), done.stdout + done.stderr
