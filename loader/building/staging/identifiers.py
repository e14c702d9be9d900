"""Moving staged rows to the concepts that their identifiers stand for."""

from collections.abc import Sequence

from loader.building.staging.columns import Database, has_rows
from loader.building.staging.forms import FORMS

_LABELS = """
CREATE TABLE labels AS
SELECT cui FROM names WHERE document IS NOT NULL AND contains(cui, ':')
EXCEPT SELECT cui FROM names WHERE document IS NULL
"""
_RESOLVE = f"""
CREATE TABLE coded AS
SELECT DISTINCT code, cui, norm FROM (
    SELECT upper(pair[1] || ':' || pair[2]) AS code, cui, text
    FROM (SELECT unnest(codes) AS pair, cui, text FROM names WHERE document IS NULL)
) JOIN {FORMS} USING (text) WHERE code IN (SELECT upper(cui) FROM labels);

UPDATE names SET cui = best.cui FROM (
    SELECT label.position, sized.cui
    FROM (FROM names SEMI JOIN labels USING (cui) JOIN {FORMS} USING (text)) AS label
    JOIN (SELECT code, cui, count(*) AS size FROM coded GROUP BY ALL) AS sized
        ON sized.code = upper(label.cui)
    LEFT JOIN coded ON coded.code = sized.code AND coded.cui = sized.cui AND coded.norm = label.norm
    QUALIFY row_number() OVER (
        PARTITION BY label.position ORDER BY coded.norm IS NULL, size DESC, sized.cui
    ) = 1
) AS best WHERE best.position = names.position
"""
_UNRESOLVED = (
    "FROM names WHERE cui IN (FROM labels) AND ($all OR upper(split_part(cui, ':', 1)) IN $closed)"
)
# A text that was annotated with an LLT is kept as a term, so that it gets that LLT again.
_CODED_BEFORE = """
INSERT INTO terms
SELECT term.cui, key, term.source, code, '',
    json_array(term.source, code, term.cui, '', '', text)::VARCHAR, false, false
FROM (SELECT DISTINCT cui, key, source, code FROM terms WHERE level != '') AS term
JOIN (FROM names SEMI JOIN labels USING (cui)) AS label ON upper(label.cui) = key
GROUP BY term.cui, key, term.source, code, text ORDER BY count(*) DESC, key, text, term.cui
"""
_WITHDRAWN = """
FROM names WHERE document IS NOT NULL AND contains(cui, ':') AND cui IN (SELECT cui FROM retired)
"""

_MERGES = """
CREATE TABLE merged AS SELECT cui, arg_max(other, rowid) AS successor FROM retired
WHERE relation = 'SY' AND other != '' GROUP BY cui
"""
_NEXT_STEP = """
UPDATE merged SET successor = next.successor FROM merged AS next WHERE next.cui = merged.successor
"""
_FOLLOW = """
DELETE FROM merged WHERE successor IN (SELECT cui FROM merged);
UPDATE names SET cui = successor FROM merged WHERE merged.cui = names.cui;
UPDATE relations SET cui = successor FROM merged WHERE merged.cui = relations.cui;
UPDATE relations SET parent = successor FROM merged WHERE merged.cui = parent
"""


def resolve_codes(db: Database, own_ids: bool, terminologies: Sequence[str]) -> list[str]:
    """Annotations may be labelled with a code, such as a MeSH id, in place of a concept.

    Of several concepts with the code, a mention gets the one that has it as a name, or else the one
    with most names. Returns the codes that no vocabulary has, whose rows are dropped. With
    `own_ids`, such a code stands as an identifier, unless it is of MeSH or of the `terminologies`.
    """
    if not has_rows(db.execute(_LABELS), "labels"):
        return []
    dropping = {"all": not own_ids, "closed": ["MSH", *terminologies]}
    db.execute(f"{_CODED_BEFORE}; {_RESOLVE}")
    dropped = db.execute(f"SELECT cui {_UNRESOLVED} ORDER BY position", dropping).fetchall()
    db.execute(f"DELETE {_UNRESOLVED}", dropping)
    return [code for (code,) in dropped]


def follow_merges(db: Database, umls: list[str]) -> list[str]:
    """Move other sources' names from merged concepts to the end of each chain of merges.

    Returns the labels that a terminology has retired with no successor, whose rows are dropped.
    """
    db.execute("DELETE FROM retired WHERE cui IN (SELECT cui FROM names WHERE source IN ?)", [umls])
    if has_rows(db.execute(_MERGES), "merged"):
        # Each round doubles the steps taken, and what is still moving after eight is a cycle.
        for _ in range(8):
            db.execute(_NEXT_STEP)
        db.execute(_FOLLOW)
    dropped = db.execute(f"SELECT cui {_WITHDRAWN} ORDER BY position").fetchall()
    if dropped:
        db.execute(f"DELETE {_WITHDRAWN}")
    return [cui for (cui,) in dropped]
