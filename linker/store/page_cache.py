"""Leaving a folder's index in the system's page cache for the next command.

The engine evicts a shard's files when the shard is closed or freed. The next process then reads
them from the disk a page at a time, which among millions of names takes longer than linking.
"""

_held: list[object] | None = None


def keep_cached() -> None:
    """From now on, closing a reader leaves its shards open. End the process with `os._exit`."""
    global _held
    _held = _held or []


def hold(shard: object) -> bool:
    """After `keep_cached`, keep the shard until the process ends. Says whether it was kept."""
    if _held is not None:
        _held.append(shard)
    return _held is not None
