"""Annotations that are labelled with a code, such as a MeSH id, in place of a concept."""

import sqlite3

_RESOLVE = """
CREATE TABLE coded AS
SELECT upper(json_extract(pair.value, '$[0]') || ':' || json_extract(pair.value, '$[1]')) AS code,
    cui, norm
FROM names, json_each(CAST(facts AS TEXT), '$[0]') AS pair
WHERE document IS NULL AND code IN (SELECT upper(cui) FROM labels);
CREATE INDEX by_code ON coded (code);
UPDATE names SET cui = coalesce((
    SELECT cui FROM (
        SELECT cui, max(coded.norm = names.norm) AS named, count(DISTINCT coded.norm) AS size
        FROM coded WHERE code = upper(names.cui) GROUP BY cui
    ) ORDER BY named DESC, size DESC, cui
), cui) WHERE cui IN labels;
"""


def resolve_codes(database: sqlite3.Connection) -> list[str]:
    """Of several concepts with the code, a mention gets the one that has it as a name, or else the
    one with most names. Returns the codes that no vocabulary has, whose rows are dropped.
    """
    database.execute(
        "CREATE TABLE labels AS SELECT DISTINCT cui FROM names "
        "WHERE document NOT NULL AND instr(cui, ':')"
    )
    if not database.execute("SELECT 1 FROM labels").fetchone():
        return []
    database.execute(
        "DELETE FROM labels WHERE cui IN (SELECT cui FROM names WHERE document IS NULL)"
    )
    database.executescript(_RESOLVE)
    dropped = "DELETE FROM names WHERE cui IN labels AND cui LIKE 'MSH:%' RETURNING cui"
    return [code for (code,) in database.execute(dropped).fetchall()]
