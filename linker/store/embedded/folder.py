"""The files of an embedded index: its records, its writer's lock and the room left on its disk."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from linker.errors import REPAIR, InputError, StoreError, brief
from linker.store.protocol import Json
from linker.system import scratch
from linker.system.privacy import private_mode

_SPARE_BYTES = 32 << 20
_PRIVATE_KINDS = ("corrections/", "correction_keys/")
"""These records hold terms from patients' reports."""
_NOT_SHARED = (
    "the corrections in {0} are for their owner alone; to share them, the owner runs `chmod -R "
    "g+r {0}/records` and sets LINKER_UMASK=027; or link with --no-corrections"
)
_STRAY = re.compile(r"^\.|[ (]")
"""Hidden files, such as `._*` of macOS, and the copies that file managers make."""


class Folder:
    def __init__(self, root: Path) -> None:
        self.location = str(root)
        self.root = root.absolute()

    def read(self, key: str) -> Json | None:
        with self._reporting(f"read {key}.json"):
            try:
                return dict(json.loads(self._record_path(key).read_bytes()))
            except (FileNotFoundError, NotADirectoryError):
                return None
            except PermissionError:
                if not key.startswith(_PRIVATE_KINDS):
                    raise
                raise StoreError(_NOT_SHARED.format(self.location)) from None
            except (ValueError, TypeError):
                return {}

    def write(self, key: str, record: Json) -> None:
        path, mode = self._record_path(key), private_mode()
        with self._reporting(f"write {key}.json"):
            path.parent.mkdir(parents=True, exist_ok=True)
            is_private = key.startswith(_PRIVATE_KINDS)
            with scratch.atomically(
                path, mode=0o600 if is_private else None, durable=True
            ) as draft:
                if is_private:
                    with suppress(PermissionError):  # Some file systems have no permissions.
                        draft.chmod(mode)
                draft.write_text(json.dumps(record, ensure_ascii=False, indent=1), "utf-8")

    def erase(self, key: str) -> None:
        with self._reporting(f"remove {key}.json"):
            self._record_path(key).unlink(missing_ok=True)

    def record_names(self, kind: str) -> list[str]:
        names = []
        with self._reporting(f"list {kind}"), suppress(FileNotFoundError, NotADirectoryError):
            names = [
                p.stem for p in (self.root / "records" / kind).iterdir() if p.suffix == ".json"
            ]
        return sorted(name for name in names if not _STRAY.search(name))

    def records(self, kind: str) -> dict[str, Json]:
        records = {name: self.read(f"{kind}/{name}") for name in self.record_names(kind)}
        return {name: record for name, record in records.items() if record is not None}

    def count_records(self, kind: str) -> int:
        return len(self.record_names(kind))

    @contextmanager
    def lock(self) -> Iterator[Callable[[], None]]:
        """The system frees this lock when its holder dies, and never before."""
        from filelock import FileLock, Timeout

        if self.root.is_file():
            raise InputError(f"{self.location} is a file; --index takes a folder or a Qdrant URL")
        lock = FileLock(self.root / "loader.lock")
        with self._reporting("write"):
            self.root.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                raise StoreError(
                    f"another loader is working on {self.location}; wait for it to finish"
                ) from None
        try:
            yield lambda: None
        finally:
            lock.release()

    @contextmanager
    def lock_corrections(self) -> Iterator[object]:
        from filelock import FileLock

        with self._reporting("write"):
            held = FileLock(self.root / "corrections.lock").acquire()
        with held:
            yield None

    def free_bytes(self) -> float:
        return shutil.disk_usage(self.root).free

    def _collection_path(self, name: str) -> Path:
        return self.root / "collections" / name

    def _record_path(self, key: str) -> Path:
        return self.root / "records" / f"{key}.json"

    def _require_room(self, needed: int) -> None:
        """The engine writes through memory maps, where a full disk would kill the process."""
        free = int(self.free_bytes())
        if free < needed + _SPARE_BYTES:
            raise StoreError(
                f"the disk of {self.location} is too full: the next step needs "
                f"{(needed + _SPARE_BYTES) >> 20} MB and {free >> 20} MB are free; free some "
                "space (`loader prune` may help) and run the command again to resume"
            )

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # The engine raises plain exceptions, and a panic in it is not even an Exception.
            expected = isinstance(error, Exception) or type(error).__name__ == "PanicException"
            if not expected or isinstance(error, StoreError):
                raise
            raise StoreError(
                f"cannot {action} in the index {self.location}: {brief(error)}; check the "
                f"folder's permissions and free space, and if they are in order, {REPAIR}"
            ) from error
