"""Coding a sheet of terms: its added columns, its queue for review, and a later recheck."""

from linker.coding.answers import Answer, Coder
from linker.coding.decisions import Decision, read_decisions
from linker.coding.frames import code_frame
from linker.coding.recheck import RECHECK_HEADER, changed_rows
from linker.coding.review import Doubt, earlier_work, queue_of, unapplied, write_queue
from linker.coding.sheets import CodedSheet
from linker.coding.terms import Terms

__all__ = [
    "RECHECK_HEADER",
    "Answer",
    "CodedSheet",
    "Coder",
    "Decision",
    "Doubt",
    "Terms",
    "changed_rows",
    "code_frame",
    "earlier_work",
    "queue_of",
    "read_decisions",
    "unapplied",
    "write_queue",
]
