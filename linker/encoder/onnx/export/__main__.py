"""Reads a `Request` from its input, and writes the export or the reason why there is none."""

import os
import sys
import threading
from pathlib import Path

import msgspec

from linker.encoder.onnx.exports import NO_ROOM, RECORD, STARTED, UNREADABLE, Record, Request
from linker.errors import ModelError, brief

_NO_ROOM = ("allocate", "bad_alloc", "out of memory", "No space left")


def main() -> int:
    request = msgspec.json.decode(sys.stdin.buffer.readline(), type=Request)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    from linker.encoder.onnx.export.steps import export
    from linker.encoder.runtime.network import Network

    output = Path(request.output)
    try:
        network = Network.load(Path(request.model), request.spec)
    except ModelError as error:
        _say(str(error))
        return UNREADABLE
    _say(STARTED)
    try:
        output.mkdir()
        record = export(network, request.spec, output)
    except Exception as error:  # The exporter, the optimiser and the runtime have many classes.
        if isinstance(error, OSError | MemoryError) or any(s in str(error) for s in _NO_ROOM):
            _say(brief(error))
            return NO_ROOM
        record = Record(failure=brief(error), checksum="", int8_is_close=False, may_pad=False)
        for file in output.iterdir():
            file.unlink()
    (output / RECORD).write_bytes(msgspec.json.encode(record))
    for file in output.iterdir():
        with file.open("r+b") as written:
            os.fsync(written.fileno())
    return 0


def _say(line: str) -> None:
    os.write(sys.stdout.fileno(), f"\n{line}\n".encode(errors="replace"))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    os._exit(main())  # An orderly exit with torch loaded takes a second.
