"""Sorts each workbook by its second column, over the range that LibreOffice takes for its filter.

It runs in the Python that has LibreOffice's bridge: PROFILE_FOLDER WORKBOOK...
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import uno


def named(**values):
    struct = "com.sun.star.beans.PropertyValue"
    return tuple(uno.createUnoStruct(struct, name, 0, value, 0) for name, value in values.items())


def desktop(pipe):
    local = uno.getComponentContext()
    resolver = local.ServiceManager.createInstance("com.sun.star.bridge.UnoUrlResolver")
    for _ in range(600):
        try:
            remote = resolver.resolve(f"uno:{pipe};StarOffice.ComponentContext")
            return remote.ServiceManager.createInstance("com.sun.star.frame.Desktop")
        except uno.getClass("com.sun.star.connection.NoConnectException"):
            time.sleep(0.2)
    raise TimeoutError


def sort(office, path):
    book = office.loadComponentFromURL(path.as_uri(), "_blank", 0, named(Hidden=True))
    tables, filters = book.DatabaseRanges, book.getPropertyValue("UnnamedDatabaseRanges")
    area = tables.getByIndex(0) if tables.Count else filters.getByTable(0)
    edges = area.DataArea
    cells = book.Sheets.getByIndex(0).getCellRangeByPosition(
        edges.StartColumn, edges.StartRow, edges.EndColumn, edges.EndRow - area.TotalsRow
    )
    field = uno.createUnoStruct("com.sun.star.table.TableSortField")
    field.Field, field.IsAscending = 1, True
    fields = uno.Any("[]com.sun.star.table.TableSortField", (field,))
    cells.sort(named(SortFields=fields, ContainsHeader=True))
    saved = path.with_suffix(".sorted.xlsx").as_uri()
    book.storeToURL(saved, named(FilterName="Calc MS Excel 2007 XML"))
    book.close(True)


def main(profile, *paths):
    pipe = f"pipe,name=sort{os.getpid()};urp"
    options = "--headless", f"-env:UserInstallation={profile.as_uri()}", f"--accept={pipe};"
    with subprocess.Popen(["soffice", *options]):
        office = desktop(pipe)
        try:
            for path in paths:
                sort(office, path)
        finally:
            office.terminate()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
