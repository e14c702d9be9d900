import pytest
from support import (
    SAMPLE,
    invoke,
    mini,
    sample_rows,
    vocabulary,
)

from linker.encoder.files import describe
from linker.encoder.lazy import LazyEncoder
from loader.cli import display
from loader.sources.records import Selection
from loader.training.tune import step
from loader.training.tune.flow import tune
from loader.training.tune.settings import TuneOptions


@pytest.mark.slow
def test_a_run_that_only_does_harm_says_so_and_keeps_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(step, "_SMALL_MODEL_RATE", 10.0)
    report = tune([SAMPLE], TuneOptions(Selection(), tmp_path / "out", "mini", max_steps=1))
    assert "no better than the start" in display.tuned(report)
    saved = LazyEncoder(describe(str(tmp_path / "out"))).encode(["кашель"])
    assert saved == pytest.approx(mini()[1].encode(["кашель"]), abs=1e-5)


def test_bad_input_is_refused_before_training(tmp_path):
    few = vocabulary(tmp_path / "few.tsv", sample_rows()[:20])
    assert (
        "add a vocabulary" in invoke("loader", "tune", few, "-o", tmp_path / "out", status=2).stderr
    )
    assert not (tmp_path / "out").exists()
    assert (
        "not an empty folder" in invoke("loader", "tune", SAMPLE, "-o", tmp_path, status=2).stderr
    )
