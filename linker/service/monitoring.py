"""Prometheus metrics. No label holds anything that a client sent."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.parser import text_string_to_metric_families
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from linker.system import scratch


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "linker_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "linker_request_seconds", "Time to answer.", ["route"], registry=registry
        )
        self.batches = Histogram(
            "linker_batch_mentions",
            "Mentions linked together.",
            buckets=[1, 2, 4, 8, 16, 64, 256, 1024],
            registry=registry,
        )
        self.waiting = Gauge("linker_waiting_requests", "Requests in the queue.", registry=registry)
        self.release = Info("linker_release", "The release last answered from.", registry=registry)

    def exposition(self) -> bytes:
        return generate_latest(self.registry)


class SharedMetrics(Metrics):
    """Any of several workers may be asked, so each answers for all, with a `worker` label.

    Each worker writes its metrics to a shared folder once a second.
    """

    def __init__(self, folder: Path, worker: int) -> None:
        super().__init__()
        self._file = folder / f"{worker}.txt"
        self._saving = threading.Lock()
        threading.Thread(target=self._keep_saving, daemon=True).start()

    def exposition(self) -> bytes:
        self._save()
        return generate_latest(self)

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for path in sorted(self._file.parent.glob("*.txt")):
            for family in text_string_to_metric_families(path.read_text("utf-8")):
                samples, family.samples = family.samples, []
                families.setdefault(family.name, family).samples += [
                    sample._replace(labels=sample.labels | {"worker": path.stem})
                    for sample in samples
                ]
        return families.values()

    def _save(self) -> None:
        # A full disk must not stop the service.
        with self._saving, suppress(OSError), scratch.atomically(self._file) as draft:
            draft.write_bytes(super().exposition())

    def _keep_saving(self) -> None:
        while True:
            self._save()
            time.sleep(1)


class Measured:
    """Middleware that counts and times the answers."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path_format", "other")
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, counted)
