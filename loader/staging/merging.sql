-- Merges the rows in `part`, which holds whole concepts, into the tables that `merging.py` makes.
-- A row's `rank` puts the best first: preferred names, other listed names, then annotated ones,
-- of which the commonest come first and acronyms last. Ties keep the sources' order.
CREATE OR REPLACE TABLE part AS
SELECT *, (
    CASE WHEN listed THEN 2 * (NOT preferred)::BIGINT + obsolete::BIGINT ELSE 4 + in_capitals::BIGINT END << 60
) - (CASE WHEN listed THEN 0 ELSE uses END << 32) + position AS rank
FROM current_rows LEFT JOIN (
    SELECT concept, "group", text, count(*) AS uses FROM current_rows WHERE NOT listed GROUP BY ALL
) USING (concept, "group", text);

-- A point is one normal form of one concept in one group.
INSERT INTO points BY NAME
SELECT * EXCLUDE (lang, texts, spellings, uses), md5_number_lower(record || annotations) AS digest,
    md5_number_lower(to_json([lang] || langs)) AS searched_digest
FROM (
    SELECT *,
        list_filter(texts, lambda text, place: list_position(texts, text) = place) AS spellings,
        json_array(norm, lang, spellings, langs) AS record,
        list_sort(list_distinct(list_transform(uses, lambda use: use[1]))) AS annotated_by,
        CASE WHEN uses IS NULL THEN ''
            ELSE json_object('uses', uses, 'listed_names', listed_names)::VARCHAR END AS annotations
    FROM (
        SELECT concept, "group", norm,
            any_value(cui) AS cui, any_value(norm_hash) AS norm_hash, any_value(words) AS words,
            any_value(sides) AS sides, any_value(marks) AS marks, min(position) AS position,
            list_transform(list_sort(list({'rank': rank, 'text': text})), lambda row: row.text) AS texts,
            arg_min(lang, rank) AS lang,
            list_sort(list_distinct(list(lang))) AS langs,
            list_sort(list_distinct(flatten(list(keys)))) AS keys,
            bool_or(preferred) AS is_preferred,
            arg_min(in_capitals, rank) AND length(norm) <= 5 AS is_acronym,
            count(DISTINCT (source, vocabulary)) FILTER (listed) AS listed,
            count(DISTINCT (source, document)) FILTER (trusted AND NOT listed) AS documents,
            count(DISTINCT text) FILTER (listed) AS listed_names,
            list_sort(list(DISTINCT [source, document, text]) FILTER (NOT listed)) AS uses
        FROM part GROUP BY concept, "group", norm
    )
) ORDER BY concept, position;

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
        count(DISTINCT norm) FILTER (listed) AS listed,
        count(DISTINCT (source, document)) FILTER (trusted AND NOT listed) AS documents,
        list_sort(list_distinct(flatten(list(semantic_types)))) AS semantic_types,
        arg_min(lower_words, rank) FILTER (listed AND lang = 'ENG') AS preferred_words,
        arg_min(lower_length, rank) FILTER (listed AND lang = 'ENG') AS preferred_length
    FROM part GROUP BY concept
), preferred AS (
    SELECT concept, as_object(lang, text) AS preferred
    FROM (SELECT concept, lang, arg_min(text, rank) AS text FROM part WHERE listed GROUP BY ALL)
    GROUP BY concept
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
        SELECT concept, is_parent, vocabulary, list_sort(list_distinct(list(other))) AS others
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
        ELSE json_object('obsolete_codes', obsolete_codes, 'parents', parents, 'children', children)::VARCHAR
    END AS details
FROM counted LEFT JOIN preferred USING (concept) LEFT JOIN coded USING (concept)
    LEFT JOIN related USING (concept)
ORDER BY concept;

-- The names from which the lexicon learns. An acronym stands for a whole name, so it is left out.
-- English names come preferred and shortest first. `document` is a name's only source, or empty.
INSERT INTO lessons BY NAME
SELECT concept, is_russian, any_value(words) AS words, bool_or(listed) AS is_listed,
    CASE WHEN NOT is_listed AND min(document) = max(document) THEN min(document) ELSE '' END AS document
FROM part
WHERE trusted AND (is_russian OR (lang = 'ENG' AND NOT (in_capitals AND length(text) <= 6)))
GROUP BY concept, is_russian, norm
ORDER BY concept, is_russian, NOT is_russian AND NOT bool_or(preferred),
    CASE WHEN is_russian THEN 0 ELSE length(norm) - length(replace(norm, ' ', '')) END, norm;
