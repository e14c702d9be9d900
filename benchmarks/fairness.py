"""Ordinary clients of `linker serve`, alone and then beside the worst that the limits allow.

python benchmarks/fairness.py DATA INDEX [--minutes N]        needs the `test` extra
"""

import argparse
import http.client
import json
import random
import socket
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from servers import serving

from linker.service import schemas
from linker.tables.reading.mentions import read_mentions

ORDINARY_CLIENTS = 4
STALLED_CLIENTS = 30


def client(address, path, bodies, pause, done):
    """Each request's status and seconds. Answers are read, but not parsed."""
    answers = []
    while not done.wait(pause):
        body, connection = bodies(), http.client.HTTPConnection(address)
        content = body and json.dumps(body, ensure_ascii=False).encode()
        sent = time.perf_counter()
        headers = {"Content-Type": "application/json"}
        connection.request("POST" if body else "GET", path, content, headers)
        response = connection.getresponse()
        response.read()
        answers.append((response.status, time.perf_counter() - sent))
        connection.close()
    return answers


def stall(address, done):
    """Half a request from each client, which connects again whenever it is dropped."""
    host, port = address.split(":")
    waits = []
    while not done.is_set():
        started = time.perf_counter()
        clients = [socket.create_connection((host, port), 60) for _ in range(STALLED_CLIENTS)]
        for n, each in enumerate(clients):
            head = b"POST /v1/link HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"
            each.sendall(head[: n * 3])
        for each in clients:
            with each:
                each.recv(1)
            waits.append(("dropped", time.perf_counter() - started))
    return waits


def largest_batch(mentions, rng):
    """Either the most mentions and candidates, nested in one document, or the longest texts."""
    if rng.random() < 0.5:
        chosen = rng.sample(mentions, schemas.MAX_BATCH)
        items = [{"text": m.text, "spans": f"{n}-{9000 - n}"} for n, m in enumerate(chosen)]
        context = "heart failure (HF) " * (schemas.MAX_CONTEXT // 19)
        return {"mentions": items, "context": context, "top_k": 100}
    texts = (" ".join(m.text for m in rng.sample(mentions, 90)) for _ in range(schemas.MAX_BATCH))
    return {"mentions": [{"text": text[: schemas.MAX_TEXT]} for text in texts]}


def hard_word(rng):
    ending = "".join(rng.choices("бвгд", k=2))  # a new word each time, which no cache holds
    return {"text": rng.choice(["недо" * 24 + "боль", "не" * 498 + "й"]) + ending}


def phase(url, mentions, minutes, hostile):
    address, done, rng = url.removeprefix("http://"), threading.Event(), random.Random(0)

    def ordinary():
        mention = rng.choice(mentions)
        return {"text": mention.text, "type": mention.type}

    ask = partial(client, address)
    kinds = [("ordinary", partial(ask, "/v1/link", ordinary, 0.2))] * ORDINARY_CLIENTS
    kinds.append(("/readyz", partial(ask, "/readyz", lambda: None, 1)))
    if hostile:
        batches = partial(largest_batch, mentions, random.Random(1))
        kinds.append(("largest batches", partial(ask, "/v1/link/batch", batches, 0)))
        kinds.append(("hard words", partial(ask, "/v1/link", partial(hard_word, rng), 1)))
        kinds.append(("stalled", partial(stall, address)))
    with ThreadPoolExecutor(len(kinds)) as pool:
        running = [(kind, pool.submit(run, done)) for kind, run in kinds]
        time.sleep(60 * minutes)
        done.set()
    p99 = {}
    for kind in dict(kinds):
        answers = [answer for k, job in running if k == kind for answer in job.result()]
        p50, p99[kind] = np.percentile([1000 * seconds for _, seconds in answers], [50, 99])
        statuses = dict(Counter(status for status, _ in answers))
        print(f"  {kind}: {statuses}, p50 {p50:.0f} ms, p99 {p99[kind]:.0f} ms", flush=True)
    return p99["ordinary"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("index")
    parser.add_argument("--minutes", type=float, default=10, help="with the hostile clients")
    parser.add_argument("--quiet-minutes", type=float, default=2, help="without them")
    args = parser.parse_args()
    files = args.data.glob("bionnel/*_test.tsv")
    mentions = [mention for file in sorted(files) for mention in read_mentions(file)]
    p99 = []
    for hostile, minutes in ((False, args.quiet_minutes), (True, args.minutes)):
        print("beside the others" if hostile else "alone")
        with TemporaryDirectory() as folder, serving(args.index, Path(folder, "log")) as url:
            p99.append(phase(url, mentions, minutes, hostile))
    print(f"the p99 of ordinary requests grew {p99[1] / p99[0]:.1f} times")


if __name__ == "__main__":
    main()
