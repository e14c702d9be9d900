"""Coding a sheet of terms: its added columns, its queue for review, and a later recheck."""

from linker.coding.answers import Answer, Coder, Report
from linker.coding.decisions import Decision, read_decisions
from linker.coding.frames import code_frame
from linker.coding.omop import FORMATS, LONGEST_VOCABULARY, check_is_athena, write_mapping
from linker.coding.recheck import RECHECK_HEADER, changed_rows
from linker.coding.review import Doubt, earlier_work, queue_of, unapplied, write_queue
from linker.coding.sheets import CodedSheet
from linker.coding.terms import Terms

__all__ = [
    "FORMATS",
    "LONGEST_VOCABULARY",
    "RECHECK_HEADER",
    "Answer",
    "CodedSheet",
    "Coder",
    "Decision",
    "Doubt",
    "Report",
    "Terms",
    "changed_rows",
    "check_is_athena",
    "code_frame",
    "earlier_work",
    "queue_of",
    "read_decisions",
    "unapplied",
    "write_mapping",
    "write_queue",
]
