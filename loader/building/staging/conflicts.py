"""`--conflicts`: the rows of past coding that disagree with the vocabulary or with each other."""

from pathlib import Path

from linker.tables.writing.grids import write_table
from linker.tables.writing.outputs import replacing_bytes
from loader.building.staging.columns import rows_of
from loader.building.staging.database import Staging
from loader.building.staging.forms import FORMS

_HEADER = ("source", "document_id", "text", "cui", "name", "conflict", "other_cui", "other_name")
# A row is set against the vocabulary's concept for its text, or else history's commonest other one.
_CONFLICTS = f"""
WITH named AS (
    SELECT * FROM names JOIN {FORMS} USING (text)
    WHERE norm IN (SELECT norm FROM names JOIN {FORMS} USING (text) WHERE document IS NOT NULL)
), claims AS (
    SELECT "group", norm, cui, bool_or(document IS NULL AND NOT obsolete) AS is_official,
        count(*) AS uses
    FROM named GROUP BY ALL
), rivals AS (
    SELECT "group", norm, own.cui, bool_or(other.is_official) AS is_official,
        first(other.cui ORDER BY other.is_official DESC, other.uses DESC, other.cui) AS other_cui
    FROM claims AS own JOIN claims AS other USING ("group", norm)
    WHERE own.cui != other.cui AND NOT own.is_official GROUP BY ALL
), shown AS (
    SELECT cui, first(text ORDER BY document IS NOT NULL, NOT preferred, position) AS name
    FROM names WHERE cui IN (SELECT cui FROM claims) GROUP BY cui
)
SELECT source, document, text, cui, own.name, if(is_official, 'terminology', 'history'),
    other_cui, other.name
FROM named JOIN rivals USING ("group", norm, cui) JOIN shown AS own USING (cui)
JOIN (SELECT cui AS other_cui, name FROM shown) AS other USING (other_cui)
WHERE document IS NOT NULL ORDER BY is_official DESC, norm, position
"""


def write_conflicts(path: Path, staging: Staging) -> None:
    with replacing_bytes(path) as file:
        write_table(file, path.suffix, _HEADER, rows_of(staging.db, _CONFLICTS))
