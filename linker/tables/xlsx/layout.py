"""Where added columns go in a worksheet, and how its Table, filter and hidden columns follow."""

import logging
from copy import deepcopy
from typing import Any

from linker.errors import InputError
from linker.tables.reading.sheets import Sheet
from linker.tables.xlsx import workbooks
from linker.tables.xlsx.moves import Moves
from linker.tables.xlsx.worksheets import Area, Worksheet

log = logging.getLogger(__name__)

_COLUMN_WIDTH = "16"
_APART = (
    "{}: the new columns cannot join its Table, because {}, and sorting it would part cases from "
    "their codes; convert it to a range, or write .csv"
)


class Layout:
    """`frame` is the sheet's XML without its rows, and `tables` holds each Table that has changed.

    The new columns run from `start` to `end`. `titles` has the header cells to write, by column.
    """

    def __init__(
        self, sheet: Sheet, worksheet: Worksheet, width: int, new: list[str], moves: Moves
    ) -> None:
        self._sheet, self._worksheet, self.moves = sheet, worksheet, moves
        self.frame, self.tables = deepcopy(worksheet.frame), dict[str, Any]()
        self.header_row = len(sheet.above) + 1
        self.filter: Area | None = None
        member, sorted_area = self._sorted_area()
        self.start = self._first_column(sorted_area, width, len(new))
        self.end = self.start + len(new) - 1
        self.titles = dict(enumerate(new, self.start))
        if member:
            self._widen_table(member)
        elif sorted_area:
            self.filter = self._widen(self.frame.find("{*}autoFilter"))
        self._show_columns()
        self._cut_merged_cells()
        for size in self.frame.iterfind("{*}dimension"):
            self._widen(size)
        if moves:
            self.tables = deepcopy(worksheet.tables) | self.tables
            for root in (self.frame, *self.tables.values()):
                moves.apply(root)
            self.filter = self.filter and Area.of(self.frame.find("{*}autoFilter"))

    def _sorted_area(self) -> tuple[str | None, Area | None]:
        """The Table, or else the filter, that holds the terms. Excel sorts that range alone."""
        term = self._sheet.term + 1
        filters = [(None, element) for element in self.frame.iterfind("{*}autoFilter")]
        for member, element in [*self._worksheet.tables.items(), *filters]:
            area = Area.of(element)
            if area.holds(term, self.header_row) or area.holds(term, self.header_row + 1):
                return member, area
        return None, None

    def _first_column(self, sorted_area: Area | None, width: int, count: int) -> int:
        """Right after the sorted range if there is room, and otherwise after all that is filled."""
        if sorted_area and sorted_area.right + count < width:
            gap = slice(sorted_area.right, sorted_area.right + count + 1)
            filled = (v is not None for _, values in self._sheet.rows() for v in values[gap])
            if not any(self._sheet.header[gap]) and not any(filled):
                return sorted_area.right + 1
        # A header cell that is merged over empty columns claims them, unless it spans the sheet.
        merged = (a.right for a in self._worksheet.merged if a.top == self.header_row)
        return 1 + max([width, *(end for end in merged if end + count <= workbooks.MOST_COLUMNS)])

    def _widen(self, element: Any) -> Area:
        area = Area.of(element)
        area = area._replace(right=max(area.right, self.end))
        element.set("ref", str(area))
        return area

    def _widen_table(self, member: str) -> None:
        table = deepcopy(self._worksheet.tables[member])
        area, path = Area.of(table), self._sheet.path
        gained = area._replace(left=area.right + 1, right=self.end)
        if any(gained.meets(Area.of(other)) for other in self._worksheet.tables.values()):
            raise InputError(_APART.format(path, "another Table is in the way"))
        if table.get("tableType", "worksheet") != "worksheet":
            raise InputError(_APART.format(path, "a query fills it"))
        if gained.left < self.start:
            log.warning("%s: its Table now takes in the cells between it and the new columns", path)
        columns = table.find("{*}tableColumns")
        taken = {workbooks.unescape(column.get("name")).lower() for column in columns}
        taken |= {title.lower() for title in self.titles.values()}
        last_id = max(int(column.get("id")) for column in columns)
        for column_id, column in enumerate(range(gained.left, self.end + 1), last_id + 1):
            # Each column of a Table needs a name of its own, which its header cell repeats.
            if not (name := self.titles.get(column)):
                name = "".join(self._sheet.header[column - 1 : column]) or f"Column{column}"
                while name.lower() in taken:
                    name += "_"
                taken.add(name.lower())
                self.titles[column] = name
            child(columns, "tableColumn", id=str(column_id), name=workbooks.escape(name))
        columns.set("count", str(len(columns)))
        for element in (table, *table.iterfind("{*}autoFilter"), *table.iterfind("{*}sortState")):
            self._widen(element)
        self.tables[member] = table

    def _show_columns(self) -> None:
        """Split the ranges of column settings that cover the new columns, which might hide them."""
        columns = self.frame.find("{*}cols")
        if columns is None:
            self.frame.find("{*}sheetData").addprevious(columns := child(self.frame, "cols"))
        ranges = []
        for column in columns:
            low, high = int(column.get("min")), int(column.get("max"))
            for first, last in ((low, min(high, self.start - 1)), (max(low, self.end + 1), high)):
                if first <= last:
                    ranges.append(part := deepcopy(column))
                    part.attrib.update({"min": str(first), "max": str(last)})
        new = {"min": str(self.start), "max": str(self.end), "width": _COLUMN_WIDTH}
        ranges.append(child(columns, "col", **new, customWidth="1"))
        columns[:] = sorted(ranges, key=lambda column: int(column.get("min")))

    def _cut_merged_cells(self) -> None:
        """A merged cell that runs on over the new columns would hide them."""
        new_area = Area(self.start, self.header_row, self.end, workbooks.MOST_ROWS)
        for merges in self.frame.findall("{*}mergeCells"):
            for merge in [merge for merge in merges if Area.of(merge).meets(new_area)]:
                area = Area.of(merge)._replace(right=self.start - 1)
                if area.has_several_cells:
                    merge.set("ref", str(area))
                else:
                    merges.remove(merge)
            merges.set("count", str(len(merges)))
            if not len(merges):
                self.frame.remove(merges)


def child(parent: Any, tag: str, **attributes: str) -> Any:
    """A new last child, in its parent's namespace."""
    namespace = parent.tag[: parent.tag.find("}") + 1]
    parent.append(made := parent.makeelement(namespace + tag, attributes))
    return made
