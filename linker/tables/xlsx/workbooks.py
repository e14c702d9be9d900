"""The parts of an Excel workbook that its sheets share: names, strings and number formats."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from linker.errors import InputError, LinkerError
from linker.tables import streams

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384

_TO_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPED = re.compile("_x(?![Dd][89A-Fa-f])([0-9A-Fa-f]{4})_")


class Workbook:
    """`sheets` gives the archive's member for each title, and `formats` the code of each style."""

    def __init__(self, path: Path) -> None:
        from openpyxl.reader.excel import ExcelReader
        from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
        from openpyxl.styles.stylesheet import apply_stylesheet
        from openpyxl.xml.constants import SHARED_STRINGS

        self.path = path
        with self.opened() as archive, warnings.catch_warnings(action="ignore"):
            members = archive.infolist()
            streams.check_expansion(path, path.stat().st_size, sum(m.file_size for m in members))
            if not any(member.filename.startswith("xl/") for member in members):
                raise InputError(f"{path}: an archive that is not an xlsx workbook; unpack it")
            reader: Any = ExcelReader(cast(Any, archive.fp), read_only=True, keep_links=False)
            reader.read_manifest()
            reader.read_workbook()
            apply_stylesheet(reader.archive, reader.wb)
            self.member: str = reader.parser.workbook_part_name
            self.epoch = reader.wb.epoch
            self.has_macros = any("vbaProject" in member.filename for member in members)
            self.sheets: dict[str, str] = {
                sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()
            }
            custom = dict(enumerate(reader.wb._number_formats, BUILTIN_FORMATS_MAX_SIZE))
            codes = BUILTIN_FORMATS | custom
            styles = enumerate(reader.wb._cell_styles)
            self.formats = {str(n): codes.get(style.numFmtId, "General") for n, style in styles}
            # openpyxl's own reader of strings would lose the difference between `_x000D_` as an
            # escape and as text.
            shared = reader.package.find(SHARED_STRINGS)
            items = elements(archive, shared.PartName[1:], "si") if shared else ()
            self.strings = [rich_text(item) for item in items]

    def check_members(self) -> None:
        """Read every member, to find damage in those that hold no cells, such as pictures."""
        with self.opened() as archive:
            for name in archive.namelist():
                with streams.reading(f"{self.path}: {name}"), archive.open(name) as member:
                    while member.read(1 << 20):
                        pass

    @contextmanager
    def opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            with streams.seekable(self.path) as file, zipfile.ZipFile(file) as archive:
                yield archive
        except LinkerError:
            raise
        except Exception as error:  # The XML and zip parsers raise errors of many kinds.
            raise streams.damaged(self.path, error) from None


def elements(archive: zipfile.ZipFile, member: str, tag: str) -> Iterator[Any]:
    """The elements with this tag. Each is dropped after its turn, so that memory stays flat."""
    from lxml import etree

    with archive.open(member) as xml:
        events = etree.iterparse(
            xml, tag=f"{{*}}{tag}", resolve_entities=False, remove_comments=True
        )
        for count, (_, element) in enumerate(events):
            if not count and element.getroottree().docinfo.doctype:
                raise ValueError(f"{member} declares entities")
            yield element
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]


def parsed(archive: zipfile.ZipFile, member: str) -> Any:
    from lxml import etree

    return etree.fromstring(archive.read(member), etree.XMLParser(resolve_entities=False))


def rich_text(item: Any) -> str:
    """The text of all runs, without the phonetic guide."""
    runs = (t for t in item.iter("{*}t") if not t.getparent().tag.endswith("rPh"))
    return "".join(unescape(run.text or "") for run in runs)


def escape(text: str) -> str:
    """XML cannot hold most control characters, so a workbook spells them out, as in `_x000D_`."""
    return _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text
