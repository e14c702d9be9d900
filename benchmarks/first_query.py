"""What a server's client receives for its first query, with an empty cache.

python benchmarks/first_query.py DATA INDEX ROWS    INDEX is a folder that ingest.py has built

It needs `qdrant` on PATH. The server gets the index's artifacts as they are. The groups' points get
their ids and the start of their vectors, and no payloads, since mode best reads none.
"""

import argparse
import os
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from synthetic import SyntheticEncoder, Vocabulary, real_embeddings

from linker import Linker
from linker.encoder.lazy import LazyEncoder
from linker.index.artifacts import Artifact
from linker.index.manifest import Pointer
from linker.index.name_table import NAME_TABLE
from linker.index.pages import checksums_of
from linker.index.release import Release
from linker.store import open_reader, open_writer
from linker.store.protocol import CollectionConfig, Layout, Point

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from servers import READ_KEY, WRITE_KEY, Qdrant

DIM = 32
BATCH = 50_000


def copy(index, url, encode):
    folder = open_reader(index)
    release = Release.live(folder)
    manifest, table, start = release.manifest, release.table, 0
    with closing(open_writer(url, WRITE_KEY, patience=180)) as server, server.lock():
        for group in table.groups:
            collection = manifest.groups[group]
            server.create(collection.name, CollectionConfig(DIM, {}))
            every = np.arange(start, start := start + collection.points)
            for rows in np.array_split(every, len(every) // BATCH + 1):
                pairs = zip(
                    table.ids(rows), encode([n.norm for n in table.names(rows)]), strict=True
                )
                server.upsert(collection.name, [Point(int(id_), {}, v) for id_, v in pairs])
        for stored in manifest.artifacts.values():
            with folder.artifact_path(stored.name).open("rb") as file:
                Artifact.announce(server, stored.name, stored.size, checksums_of(file), "")
                server.write_artifact(stored.name, file, Layout())
        replace(manifest, engine=server.engine).write(server)
        Pointer.require(folder).write(server)
    return manifest.artifacts[NAME_TABLE].size


class Counting:
    """Passes connections on to a port, and counts the bytes that come back."""

    def __init__(self, port):
        self.received, self._port = 0, port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            client, server = (
                self._listener.accept()[0],
                socket.create_connection(("127.0.0.1", self._port)),
            )
            for ends in ((client, server, False), (server, client, True)):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, target, counted):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.received += counted * len(data)
                target.sendall(data)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("index", type=Path)
    parser.add_argument("rows", type=int)
    args = parser.parse_args()
    encoder = SyntheticEncoder(real_embeddings(args.data, args.index.parent))

    def encode(texts):
        vectors = encoder.encode(texts)[:, :DIM]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    LazyEncoder.encode = lambda _, texts: encode(texts)
    texts = Vocabulary(args.data).mentions(args.rows, 3)
    with TemporaryDirectory(dir=args.index.parent) as work, Qdrant(Path(work, "qdrant")) as server:
        print(f"the table has {copy(args.index, server.grpc_url, encode) / 1e6:.0f} MB")
        for url in (server.grpc_url, server.url):
            scheme, port = url.partition(":")[0], int(url.rpartition(":")[2])
            for at, (text, group) in enumerate((t, g) for t in texts for g in ("DISO", None)):
                os.environ["LINKER_CACHE"] = f"{work}/{scheme}-{at}"
                proxy, started = Counting(port), time.perf_counter()
                with Linker.open(f"{scheme}://127.0.0.1:{proxy.port}", api_key=READ_KEY) as linker:
                    assert len(linker.link(text, group).candidates) == 5
                print(
                    f"{scheme}, {len(text.split())} words, type {group}: "
                    f"{proxy.received / 1e6:.1f} MB in {time.perf_counter() - started:.1f} s"
                )


if __name__ == "__main__":
    main()
