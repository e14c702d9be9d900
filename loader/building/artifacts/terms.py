"""Writing a release's terms. `linker.index.terms` says what they are for."""

from pathlib import Path

import msgspec
import numpy as np

from linker.index.columns import ColumnWriter
from loader.building.staging.columns import column, has_rows, text_bytes, text_hashes
from loader.building.staging.database import Staging

_GROUPINGS = """
SELECT DISTINCT cui FROM terms WHERE source = ? AND level IN ? AND upper(cui) = key ORDER BY cui
"""


def write_terms(path: Path, staging: Staging) -> None:
    """No file is made if the sources have no terms. The staged ones are gone afterwards."""
    db, levels = staging.db, list(staging.levels.values())
    if not (has_rows(db, "terms") or staging.headings):
        return
    with path.open("wb") as file:
        columns = ColumnWriter(file)
        columns.lists("terms", *text_bytes(column(db, "SELECT record FROM terms")))
        for index, field in (("cui", "cui"), ("code", "key")):
            hashes = text_hashes(column(db, f"SELECT {field} FROM terms"))
            columns.hash_index(index, hashes, np.arange(len(hashes)))
        groupings = [
            cui
            for source, _, grouping_levels in levels
            if grouping_levels
            for cui in column(db, _GROUPINGS, source, list(grouping_levels)).to_pylist()
        ]
        (joint,) = column(db, "SELECT bool_or(is_joint) FROM terms").to_pylist()
        about = {"levels": levels, "groupings": groupings + staging.groupings, "joint": bool(joint)}
        if column(db, "SELECT bool_or(has_values) FROM terms").to_pylist() == [True]:
            about["values"] = True
        if staging.standard_queries:
            content = msgspec.json.encode(staging.standard_queries)
            columns.column("standard_queries", np.frombuffer(content, np.uint8))
            about["standard_queries"] = True
        columns.finish(about | ({"headings": staging.headings} if staging.headings else {}))
    db.execute("DROP TABLE terms")
