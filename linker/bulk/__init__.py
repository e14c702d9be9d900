"""Linking a whole file: on several cores, and in the same memory however long it is."""

from linker.bulk.pool import Pool
from linker.bulk.prunes import outlasting_prunes
from linker.bulk.source import Source
from linker.bulk.spool import spooled

__all__ = ["Pool", "Source", "outlasting_prunes", "spooled"]
