"""Takes the model's folder and an empty one, and writes the export or why there is none.

The first line of its input is the `EncoderSpec`. It ends as soon as its input is closed.
"""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from linker.encoder.onnx.exports import NO_ROOM, RECORD, STARTED, UNREADABLE, Record
from linker.encoder.presets import EncoderSpec
from linker.errors import ModelError, brief

_NO_ROOM = ("allocate", "bad_alloc", "out of memory", "No space left")


def main(model: Path, output: Path) -> int:
    spec = msgspec.json.decode(sys.stdin.buffer.readline(), type=EncoderSpec)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    from linker.encoder.onnx.export.steps import export
    from linker.encoder.torch.network import Network

    try:
        network = Network.load(model, spec)
    except ModelError as error:
        _say(str(error))
        return UNREADABLE
    _say(STARTED)
    try:
        record = export(network, spec, output)
    except Exception as error:  # The exporter, the optimiser and the runtime have many classes.
        if isinstance(error, OSError | MemoryError) or any(s in str(error) for s in _NO_ROOM):
            _say(brief(error))
            return NO_ROOM
        record = Record(failure=brief(error), checksum="", int8_is_close=False, may_pad=False)
        for file in output.iterdir():
            file.unlink()
    (output / RECORD).write_bytes(msgspec.json.encode(record))
    return 0


def _say(line: str) -> None:
    os.write(sys.stdout.fileno(), f"\n{line}\n".encode(errors="replace"))


def _end_with_parent() -> None:
    if sys.platform == "win32":
        # A pending read can block the loading of any library, so the pipe is only peeked at.
        import _winapi
        import msvcrt

        with suppress(OSError):
            while _winapi.PeekNamedPipe(msvcrt.get_osfhandle(sys.stdin.fileno())):
                time.sleep(0.5)
    else:
        os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    # An orderly exit with torch loaded takes a second.
    os._exit(main(*map(Path, sys.argv[1:])))
