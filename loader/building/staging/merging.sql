-- Merges the rows in `part`, which holds whole concepts, into the tables that `merging.py` makes.
-- A row's `rank` puts the best first: preferred names, other listed names, then annotated ones,
-- of which the commonest come first and acronyms last. Ties keep the sources' order.
CREATE OR REPLACE TABLE part AS
SELECT *, (
    if(listed, 2 * (NOT preferred)::BIGINT + (obsolete OR is_alias)::BIGINT, 4 + in_capitals::BIGINT) << 60
) - (CASE WHEN listed THEN 0 ELSE uses END << 32) + position AS rank
FROM current_rows LEFT JOIN (
    SELECT concept, "group", text, count(*) AS uses FROM current_rows WHERE NOT listed GROUP BY ALL
) USING (concept, "group", text);

-- A point is one normal form of one concept in one group.
INSERT INTO points BY NAME
WITH merged AS (
    SELECT concept, "group", norm, any_value(cui) AS cui, any_value(norm_hash) AS norm_hash,
        any_value(words) AS words, any_value(sides) AS sides, any_value(marks) AS marks,
        min(position) AS position, arg_min(lang, rank) AS lang, bool_or(preferred) AS is_preferred,
        arg_min(in_capitals, rank) AND length(norm) <= 5 AS is_acronym,
        bool_and(is_alias) AS is_alias,
        list(text) AS texts, list(rank) AS ranks, list(lang) AS all_langs, list(keys) AS all_keys,
        list(hash(source, vocabulary)) FILTER (listed) AS listings
    FROM part GROUP BY concept, "group", norm
), annotated AS (
    SELECT concept, "group", norm,
        count(DISTINCT (source, document)) FILTER (trusted AND NOT listed) AS documents,
        sorted_set(list(source) FILTER (NOT listed)) AS annotated_by,
        json_object(
            'uses', sorted_set(list([source, document, text]) FILTER (NOT listed)),
            'listed_names', count(DISTINCT text) FILTER (listed)
        )::VARCHAR AS annotations
    FROM part SEMI JOIN (FROM part WHERE NOT listed) USING (concept, "group", norm)
    GROUP BY concept, "group", norm
), described AS (
    SELECT *, sorted_set(all_langs) AS langs,
        CASE WHEN len(texts) = 1 THEN texts
            ELSE first_of_each(list_select(texts, list_grade_up(ranks))) END AS spellings,
        json_array(norm, lang, spellings, langs) AS record
    FROM merged LEFT JOIN annotated USING (concept, "group", norm)
)
SELECT concept, "group", norm, cui, position, record, norm_hash, words, langs, annotated_by,
    sides, marks, is_preferred, is_acronym, is_alias, sorted_set(flatten(all_keys)) AS keys,
    coalesce(list_unique(listings), 0) AS listed, coalesce(documents, 0) AS documents,
    coalesce(annotations, '') AS annotations,
    md5_number_lower(concat(record, annotations)) AS digest,
    md5_number_lower(concat(lang, langs::VARCHAR)) AS searched_digest
FROM described ORDER BY concept, position;

-- A code is current if any of its rows is. Its best current row gives its place and its level.
CREATE OR REPLACE TABLE part_codes AS
SELECT concept, pair[1] AS source, pair[2] AS code,
    min({
        'obsolete': obsolete, 'rank': term_rank, 'later': NOT preferred, 'code': pair[2],
        'term_type': term_type
    }) AS best
FROM (SELECT concept, unnest(codes) AS pair, obsolete, term_rank, preferred, term_type FROM part)
GROUP BY ALL;

INSERT INTO codes SELECT concept, source, code FROM part_codes ORDER BY ALL;

INSERT INTO concepts BY NAME
WITH counted AS (
    SELECT concept, any_value(cui) AS cui,
        count(DISTINCT norm) FILTER (listed AND NOT is_alias) AS listed,
        count(DISTINCT (source, document)) FILTER (trusted AND NOT listed) AS documents,
        sorted_set(flatten(list(semantic_types))) AS semantic_types,
        arg_min(lower_words, rank) FILTER (listed AND NOT is_alias AND lang = 'ENG') AS preferred_words,
        arg_min(lower_length, rank) FILTER (listed AND NOT is_alias AND lang = 'ENG') AS preferred_length
    FROM part GROUP BY concept
), preferred AS (
    SELECT concept, as_object(lang, text) AS preferred
    FROM (
        SELECT concept, lang, arg_min(text, rank) AS text FROM part
        WHERE listed AND NOT is_alias GROUP BY ALL
    ) GROUP BY concept
), by_source AS (
    SELECT concept, source, best.obsolete AS obsolete,
        list_transform(list_sort(list(best)), lambda row: row.code) AS codes,
        as_object_where(
            code, best.term_type, best.term_type != '' AND source IN (FROM levelled)
        ) AS levels
    FROM part_codes GROUP BY concept, source, best.obsolete
), coded AS (
    SELECT concept,
        as_object_where(source, codes, NOT obsolete) AS current_codes,
        as_object_where(source, codes, obsolete) AS obsolete_codes,
        as_object_where(source, levels, NOT obsolete AND levels IS NOT NULL) AS term_types,
        sum(len(codes)) FILTER (NOT obsolete) AS code_count
    FROM by_source GROUP BY concept
), related AS (
    SELECT concept,
        as_object_where(vocabulary, others, is_parent) AS parents,
        as_object_where(vocabulary, others, NOT is_parent) AS children
    FROM (
        SELECT concept, is_parent, vocabulary, sorted_set(list(other)) AS others
        FROM current_relatives GROUP BY ALL
    ) GROUP BY concept
)
SELECT concept, cui, listed, documents, semantic_types, preferred_words, preferred_length,
    coalesce(map_keys(current_codes), []) AS sources, coalesce(code_count, 0) AS code_count,
    json_array(
        cui, coalesce(preferred, MAP {}), semantic_types, coalesce(current_codes, MAP {}),
        coalesce(term_types, MAP {})
    ) AS record,
    CASE WHEN coalesce(obsolete_codes, parents, children) IS NULL THEN ''
        ELSE json_object(
            'obsolete_codes', obsolete_codes, 'parents', parents, 'children', children
        )::VARCHAR END AS details
FROM counted LEFT JOIN preferred USING (concept) LEFT JOIN coded USING (concept)
    LEFT JOIN related USING (concept)
ORDER BY concept;

-- The names from which the lexicon learns. An acronym stands for a whole name, so it is left out.
-- English names come preferred and shortest first. `document` is a name's only source, or empty.
INSERT INTO lessons BY NAME
SELECT concept, is_russian, any_value(words) AS words, bool_or(listed) AS is_listed,
    if(NOT is_listed AND min(document) = max(document), min(document), '') AS document
FROM part
WHERE trusted AND NOT is_alias
    AND (is_russian OR (lang = 'ENG' AND NOT (in_capitals AND length(text) <= 6)))
GROUP BY concept, is_russian, norm
ORDER BY concept, is_russian, NOT is_russian AND NOT bool_or(preferred),
    CASE WHEN is_russian THEN 0 ELSE length(norm) - length(replace(norm, ' ', '')) END, norm;
