import json
import signal
import subprocess

from support import (
    SAMPLE,
    command,
    invoke_json,
    mini,
    opened,
    run,
)

from linker import Linker
from linker.index.release import Release
from linker.linking.documents import parallel_key
from linker.tables.reading.mentions import read_gold
from loader.training.fit.examples import make_examples


def heed_interrupts():
    """A suite started in the background would pass its deafness to Ctrl-C on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_an_interrupted_run_resumes_into_a_model_that_ingest_and_fit_understand(tmp_path, labelled):
    out, index = tmp_path / "tuned", tmp_path / "index"
    arguments = ["tune", SAMPLE, labelled, "--encoder", "mini", "-o", out, "--max-steps", "12"]
    with subprocess.Popen(
        [command("loader"), *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_interrupts,
    ) as first:
        assert any(line.startswith("step 3") for line in first.stderr)
        first.send_signal(signal.SIGINT)
        assert "add --resume" in first.stderr.read()
    assert "--resume" in run("loader", *arguments, status=2).stderr
    resumed = run("loader", *arguments, "--resume", "--json")
    assert "step 3:" not in resumed.stderr
    report = json.loads(resumed.stdout)
    assert (report["steps"], report["improved"]) == (12, True)

    run("loader", "ingest", SAMPLE, labelled, "--encoder", out, "--index", index)
    encoder = invoke_json("loader", "status", "--index", index)["encoder"]
    assert encoder["pooling"] == "mean"
    assert encoder["fingerprint"] != mini()[0].fingerprint
    moved = out.rename(tmp_path / "elsewhere")
    assert "LINKER_ENCODER" in run("linker", "query", "odd", "--index", index, status=1).stderr
    with Linker.open(index, encoder=moved) as linker:
        assert linker.link("severe coughing").candidates[0].cui == "C0010200"
    gold = read_gold([labelled], None, False)
    with opened(index) as store:
        release = Release.live(store, str(moved))
        fitted_on = set(make_examples(release, gold).document)
    tuned_on = set(release.manifest.encoder.tuned_on)
    assert fitted_on and tuned_on
    assert fitted_on == {parallel_key(row.mention.document_id) for row in gold} - tuned_on
