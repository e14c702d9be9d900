"""From the staged rows to points and concepts, a part of the concepts at a time.

DuckDB cannot spill an aggregate of lists to disk, so a part must fit in its memory.
"""

from collections.abc import Collection
from importlib.resources import files

import numpy as np
import pyarrow

from linker.index.gazetteer import Hashes
from linker.index.runs import Runs
from linker.system.progress import progress
from linker.terminology.umls import TERM_TYPES
from loader.building.staging.columns import MEMORY_AFTER_MERGING, Column, column
from loader.building.staging.database import Staging
from loader.building.staging.forms import FORMS

ROWS_IN_A_PART = 100_000

_NUMBER = """
CREATE TABLE numbers AS
SELECT cui, (row_number() OVER by_cui - 1)::INTEGER AS concept,
    (sum(count(*)) OVER by_cui // $size)::INTEGER AS part
FROM names GROUP BY cui WINDOW by_cui AS (ORDER BY cui)
"""
_SORT_ROWS = f"""
CREATE TABLE rows AS
SELECT * EXCLUDE (words, lower_words, text_phrase, norm_phrase), document IS NULL AS listed,
    source NOT IN $doubted AS trusted, source IN $aliases AS is_alias,
    coalesce(words, norm) AS words, coalesce(lower_words, words, norm) AS lower_words,
    coalesce(list_position($term_types, term_type), 99) AS term_rank
FROM names JOIN numbers USING (cui) JOIN {FORMS} USING (text) ORDER BY part
"""
# Only direct relations between concepts of the release are kept, so cycles do no harm.
_SORT_RELATIVES = """
CREATE TABLE relatives AS
SELECT part, concept, is_parent, vocabulary, other FROM (
    SELECT cui, true AS is_parent, vocabulary, parent AS other FROM relations
    UNION ALL SELECT parent, false, vocabulary, cui FROM relations
) JOIN numbers USING (cui) WHERE other != cui AND other IN (SELECT cui FROM numbers) ORDER BY part
"""
_TABLES = """
CREATE TABLE points (
    concept INTEGER, "group" VARCHAR, norm VARCHAR, cui VARCHAR, position BIGINT,
    record VARCHAR, annotations VARCHAR, digest UBIGINT, searched_digest UBIGINT,
    norm_hash BIGINT, keys BIGINT[], words VARCHAR, langs VARCHAR[], annotated_by VARCHAR[],
    sides UBIGINT, marks INTEGER, is_preferred BOOLEAN, is_acronym BOOLEAN,
    listed INTEGER, documents INTEGER, is_alias BOOLEAN
);
CREATE TABLE concepts (
    concept INTEGER, cui VARCHAR, record VARCHAR, details VARCHAR, listed INTEGER,
    documents INTEGER, semantic_types VARCHAR[], sources VARCHAR[], code_count INTEGER,
    preferred_words VARCHAR, preferred_length INTEGER
);
CREATE TABLE codes (concept INTEGER, source VARCHAR, code VARCHAR);
CREATE TABLE lessons (
    concept INTEGER, is_russian BOOLEAN, words VARCHAR, is_listed BOOLEAN, document VARCHAR
);
CREATE MACRO sorted_set(items) AS list_sort(list_distinct(items));
CREATE MACRO first_of_each(items) AS
    list_filter(items, lambda item, place: list_position(items, item) = place);
CREATE MACRO as_object_where(key, value, wanted) AS
    map_from_entries(list_sort(list({'key': key, 'value': value}) FILTER (wanted)));
CREATE MACRO as_object(key, value) AS as_object_where(key, value, true);
"""
_PART = """
CREATE OR REPLACE VIEW current_rows AS FROM rows WHERE part = {part};
CREATE OR REPLACE VIEW current_relatives AS FROM relatives WHERE part = {part};
"""
_PHRASES = f"SELECT unnest([text_phrase, norm_phrase]) FROM {FORMS} SEMI JOIN names USING (text)"
_FATES = """
CREATE TABLE fates AS
SELECT cui, json_object('cui', cui, 'successor', successor)::VARCHAR AS record FROM merged
UNION ALL SELECT cui, json_object(
    'cui', cui, 'related', coalesce(sorted_set(list(other) FILTER (other != '')), [])
)::VARCHAR FROM retired ANTI JOIN merged USING (cui) GROUP BY cui ORDER BY cui
"""


def gazetteer_hashes(staging: Staging) -> Hashes:
    """The phrase hashes of every name and of its normal form. Call it before `Merged`."""
    hashes: Hashes = np.sort(column(staging.db, _PHRASES).to_numpy())
    return hashes[Runs.of_equal(hashes).starts]


class Merged:
    """Points come in the order of the name table's rows: by group, concept and position.

    Concepts are numbered in the order of their identifiers. The staged rows are gone afterwards.
    """

    def __init__(self, staging: Staging, doubted: Collection[str]) -> None:
        self.db = db = staging.db
        db.execute(_NUMBER, {"size": ROWS_IN_A_PART})
        kinds = {"doubted": list(doubted), "aliases": ["", *staging.alias_sources]}
        db.execute(_SORT_ROWS, kinds | {"term_types": list(TERM_TYPES)})
        db.execute(f"DROP TABLE names; DROP TABLE {FORMS}; {_SORT_RELATIVES}; {_TABLES} {_FATES}")
        db.execute("CREATE TABLE levelled AS SELECT unnest(?::VARCHAR[])", [[*staging.levelled]])
        merge = files(__package__).joinpath("merging.sql").read_text("utf-8")
        parts = db.execute("SELECT part, count(*) FROM rows GROUP BY part ORDER BY part").fetchall()
        with progress("merging", "names", sum(size for _, size in parts)) as bar:
            for part, size in parts:
                db.execute(_PART.format(part=part) + merge)
                bar.update(size)
        for table in ("rows", "relations", "relatives", "numbers", "part", "part_codes"):
            db.execute(f"DROP TABLE {table}")
        db.execute(f"SET memory_limit = '{MEMORY_AFTER_MERGING}'")
        sizes = db.execute('SELECT "group", count(*) FROM points GROUP BY ALL ORDER BY ALL')
        self.groups: dict[str, int] = dict(sizes.fetchall())

    def of_points(self, expression: str) -> Column:
        query = f'SELECT {expression} FROM points WHERE "group" = ?'
        pieces = (column(self.db, query, group).chunks for group in self.groups)
        return pyarrow.chunked_array([chunk for chunks in pieces for chunk in chunks])

    def of_concepts(self, expression: str) -> Column:
        return column(self.db, f"SELECT {expression} FROM concepts")

    def lessons(self) -> pyarrow.Table:
        """The names from which the lexicon learns, concept by concept. See `merging.sql`."""
        return self.db.sql("FROM lessons WHERE words != ''").to_arrow_table()

    def retired(self) -> pyarrow.Table:
        """Each retired `cui`, with a `record` of its successor or its related concepts."""
        return self.db.sql("FROM fates").to_arrow_table()
