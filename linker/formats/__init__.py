"""Tables and texts as people save them in; results out."""

from linker.formats import charsets, streams
from linker.formats.cells import (
    SHOWN_PROBLEMS,
    FileOptions,
    Margin,
    Remarks,
    Values,
    as_text,
    guarded,
)
from linker.formats.corpora.notes import Corpus, Note, Place, Unread, corpus_files
from linker.formats.corpora.standoff import USUAL_LABELS, is_brat
from linker.formats.mentions import Gold, Texts, read_gold, read_mentions
from linker.formats.outputs import refuse_overwriting, replacing, replacing_bytes
from linker.formats.results.annotated import (
    ANNOTATED_SUFFIXES,
    LEGEND,
    highlight_style,
    highlighted,
    write_annotated,
)
from linker.formats.results.extending import (
    CODED_SUFFIXES,
    check_output_kind,
    own_suffix,
    write_extended,
)
from linker.formats.results.flat import FLAT_SUFFIXES, note_id, write_flat, write_note_nlp
from linker.formats.results.grids import SHEET_SUFFIXES, check_suffix, write_table
from linker.formats.results.linked import as_json, write_json_lines, write_submission
from linker.formats.tables import (
    AS_FOUND,
    SPREADSHEET_ERRORS,
    Row,
    Sheet,
    Table,
    parse_role,
    plain,
    positions,
    read_sheet,
    read_table,
    tidy,
)

__all__ = [
    "ANNOTATED_SUFFIXES",
    "AS_FOUND",
    "CODED_SUFFIXES",
    "FLAT_SUFFIXES",
    "LEGEND",
    "SHEET_SUFFIXES",
    "SHOWN_PROBLEMS",
    "SPREADSHEET_ERRORS",
    "USUAL_LABELS",
    "Corpus",
    "FileOptions",
    "Gold",
    "Margin",
    "Note",
    "Place",
    "Remarks",
    "Row",
    "Sheet",
    "Table",
    "Texts",
    "Unread",
    "Values",
    "as_json",
    "as_text",
    "charsets",
    "check_output_kind",
    "check_suffix",
    "corpus_files",
    "guarded",
    "highlight_style",
    "highlighted",
    "is_brat",
    "note_id",
    "own_suffix",
    "parse_role",
    "plain",
    "positions",
    "read_gold",
    "read_mentions",
    "read_sheet",
    "read_table",
    "refuse_overwriting",
    "replacing",
    "replacing_bytes",
    "streams",
    "tidy",
    "write_annotated",
    "write_extended",
    "write_flat",
    "write_json_lines",
    "write_note_nlp",
    "write_submission",
    "write_table",
]
