"""The training loop: contrastive steps, validation, checkpoints."""

import json
import logging
import time
from dataclasses import asdict, dataclass
from itertools import chain
from statistics import fmean

import numpy as np
import safetensors
import torch
from safetensors.torch import save_file

from linker.encoder.presets import EncoderSpec
from linker.encoder.torch.devices import best_devices, is_out_of_memory, out_of_memory
from linker.errors import InputError
from linker.system import scratch
from linker.system.progress import progress
from loader.training.tune import output
from loader.training.tune.batches import Sampler
from loader.training.tune.corpus import Corpus
from loader.training.tune.model import TrainableEncoder
from loader.training.tune.settings import Budget, TuneOptions, TuneReport
from loader.training.tune.step import Optimiser

log = logging.getLogger(__name__)

_WARM_UP_STEPS = 30
_VALIDATIONS = 4
_CHECKPOINT_SECONDS = 60


@dataclass
class State:
    """What a checkpoint holds beside tensors. `run` identifies the corpus and starting weights."""

    run: str
    before: dict[str, float]
    best: dict[str, float]
    best_step: int = 0
    step: int = 0
    seconds: float = 0.0


def train(corpus: Corpus, spec: EncoderSpec, settings: TuneOptions, budget: Budget) -> TuneReport:
    try:
        return Trainer(corpus, spec, settings, budget).run()
    except RuntimeError as error:
        if not is_out_of_memory(error, device := best_devices()[0]):
            raise
        raise out_of_memory(device, "with the model alone") from None


class Trainer:
    def __init__(
        self, corpus: Corpus, spec: EncoderSpec, settings: TuneOptions, budget: Budget
    ) -> None:
        torch.manual_seed(settings.seed)
        self._corpus = corpus
        self._spec = spec
        self._settings = settings
        self._budget = budget
        held_out = (name for name, _ in chain(corpus.pool, *corpus.queries.values()))
        self._encoder = TrainableEncoder(spec, chain(held_out, *(c.names for c in corpus.concepts)))
        self._optimiser = Optimiser(self._encoder)
        self._best_weights = self._encoder.weights()

    def run(self) -> TuneReport:
        folder, run = self._settings.output, f"{self._corpus.digest()}/{self._spec.space}"
        if self._settings.resume:
            state = self._restore(run)
        else:
            scores = self._validate()
            state = State(run, scores, scores)
            self._checkpoint(state)
        try:
            self._train(state)
        except KeyboardInterrupt:
            self._checkpoint(state)
            log.warning("stopped at step %d; add --resume to go on", state.step)
            raise
        improved = state.best_step > 0
        self._encoder.model.load_state_dict(self._best_weights)
        with output.writing(folder):
            self._encoder.save(folder)
            documents = self._corpus.documents if improved else set()
            hidden = self._encoder.model.config.hidden_size
            output.describe_model(folder, self._spec, self._encoder.recipe, hidden, documents)
            (folder / output.CHECKPOINT).unlink()
        minutes = round(self._budget.elapsed / 60, 1)
        return TuneReport(
            str(folder), state.step, state.best_step, minutes, improved, state.before, state.best
        )

    def _train(self, state: State) -> None:
        size = self._optimiser.pairs
        sampler = Sampler(self._corpus.concepts, self._corpus.owners, size, self._encoder.encode)
        batches = sampler.batches(np.random.default_rng([self._settings.seed, state.step]))
        used, saved = self._budget.used(state.step), time.monotonic()
        if used >= 1 and state.step:
            self._keep_if_best(state)
        with progress("tuning", "%", 100) as bar:
            while used < 1:
                cuis, batch = next(batches)
                pace = min((state.step + 1) / _WARM_UP_STEPS, 1 - used)
                sampler.remember(cuis, self._optimiser.step(batch, pace)[1])
                state.step += 1
                before, used = used, self._budget.used(state.step)
                bar.update(100 * used - bar.n)
                if int(used * _VALIDATIONS) > int(before * _VALIDATIONS):
                    self._keep_if_best(state)
                if time.monotonic() - saved > _CHECKPOINT_SECONDS:
                    self._checkpoint(state)
                    saved = time.monotonic()

    def _validate(self) -> dict[str, float]:
        """For each kind of held-out name, the mean reciprocal rank of its concept in the pool."""
        started = time.monotonic()
        names, cuis = zip(*self._corpus.pool, strict=True)
        pool, scores = self._encoder.encode(names), {}
        for kind, pairs in self._corpus.queries.items():
            texts, answers = zip(*pairs, strict=True)
            cosines = np.nan_to_num(self._encoder.encode(texts) @ pool.T)
            right = np.array(answers)[:, None] == np.array(cuis)
            nearest_right = np.where(right, cosines, -np.inf).max(axis=1, keepdims=True)
            ranks = 1 + ((cosines >= nearest_right) & ~right).sum(axis=1)
            scores[kind] = round(float((1 / ranks).mean()), 4)
        self._budget.reserved = max(self._budget.reserved, 1.5 * (time.monotonic() - started) + 5)
        return scores

    def _keep_if_best(self, state: State) -> None:
        scores = self._validate()
        log.info(
            "step %d: held-out MRR %s", state.step, ", ".join(f"{k} {v}" for k, v in scores.items())
        )
        if fmean(scores.values()) > fmean(state.best.values()):
            state.best, state.best_step = scores, state.step
            self._best_weights = self._encoder.weights()

    def _checkpoint(self, state: State) -> None:
        moments = self._optimiser.adam.state_dict()["state"]
        parts = {"now": self._encoder.weights(), "best": self._best_weights, **moments}
        tensors = {
            f"{part}/{k}": v.cpu() for part, values in parts.items() for k, v in values.items()
        }
        state.seconds = self._budget.elapsed
        path = self._settings.output / output.CHECKPOINT
        with output.writing(path.parent), scratch.atomically(path) as draft:
            save_file(tensors, draft, {"state": json.dumps(asdict(state))})

    def _restore(self, run: str) -> State:
        path = self._settings.output / output.CHECKPOINT
        parts: dict[str, dict[str, torch.Tensor]] = {}
        with output.writing(path.parent), safetensors.safe_open(path, "pt") as file:
            state = State(**json.loads(file.metadata()["state"]))
            for key in list(file.keys()):
                part, _, name = key.partition("/")
                parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
        if state.run != run:
            raise InputError(
                f"the checkpoint in {path.parent} is of other sources, options or encoder; "
                "repeat the first command with --resume, or name a new folder"
            )
        self._encoder.model.load_state_dict(parts.pop("now"))
        self._best_weights = parts.pop("best")
        moments = {int(i): values for i, values in parts.items()}
        self._optimiser.adam.load_state_dict(self._optimiser.adam.state_dict() | {"state": moments})
        self._budget.started -= state.seconds
        return state
