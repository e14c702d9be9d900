"""Look-up: the names that have a query's normal form or one of its keys."""

from collections.abc import Sequence

import numpy as np

from linker.index.filters import Filter
from linker.index.name_table import NORM_MARK, NameTable
from linker.index.release import Release
from linker.linking.retrieval.candidates import NO_HITS, HitKind, Hits, Matches, Route
from linker.linking.retrieval.queries import Query
from linker.text.compounds import compounds_for
from linker.text.equivalence.meaning import same_meaning
from linker.text.headings import without_qualifiers
from linker.text.products import usual_name
from linker.text.shortenings import with_acronyms_written_out, with_sides_written_out
from linker.text.stored.keys import JOINED_MARK
from linker.text.stored.normalisers import newest_normaliser
from linker.text.stored.sounds import SOUND_MARK
from linker.types import Flags

_KIND_BY_MARK = {NORM_MARK: HitKind.EXACT, SOUND_MARK: HitKind.SOUND, JOINED_MARK: HitKind.JOINED}

_Key = tuple[int, bool, str]
"""A query's row, whether the key is of its short form, and the key."""


def equal_norms(release: Release, queries: Sequence[Query], only: Filter) -> Matches:
    """As published: a name matches if Qdrant has it under the mention's normal form."""
    pairs: list[tuple[int, int]] = []
    for group in release.groups:
        rows: dict[str, list[int]] = {}
        for row, query in enumerate(queries):
            if query.group in (None, group):
                rows.setdefault(query.norm, []).append(row)
        for norm, id_ in release.ids_of_norms(group, list(rows)) if rows else ():
            pairs += [(row, id_) for row in rows[norm]]
    of_query, ids = np.array(pairs, np.int64).reshape(-1, 2).T
    hits = Hits.of(of_query, release.table.rows_of_ids(ids), 1.0, HitKind.EXACT, Route.LOOK_UP)
    hits = hits.take(_allowed(release.table, queries, hits, only))
    return Matches(queries, hits, np.zeros(len(queries), bool))


def same_meanings(
    release: Release, queries: Sequence[Query], only: Filter, settle: bool
) -> Matches:
    """Names are found by their keys, and match if their written forms mean the same.

    With `settle`, a query that is a trusted name of one concept and of no other needs no search.
    """
    if not queries:
        return Matches(queries, NO_HITS, np.zeros(0, bool))
    table, keys_of = release.table, release.normaliser.mention_keys
    spelt_out = [row for row, query in enumerate(queries) if query.long_text]
    norms = [(row, False, NORM_MARK + query.meaning) for row, query in enumerate(queries)]
    norms += [(row, True, NORM_MARK + queries[row].norm) for row in spelt_out]
    exact = _confirmed(table, queries, _with_keys(table, queries, norms, only))
    settled = _settled(table, exact, len(queries)) if settle else np.zeros(len(queries), bool)
    # An abbreviation that its document defines is never settled: ranking weighs both forms.
    settled[spelt_out] = False
    forms = [(row, False) for row in np.flatnonzero(~settled).tolist()]
    forms += [(row, True) for row in spelt_out]
    keys = [(r, short, key) for r, short in forms for key in keys_of(_text(queries[r], short))]
    loose = _with_keys(table, queries, keys, only)
    loose = loose.take(np.argsort(loose.kind, kind="stable"))
    first = Hits.join([exact, loose]).first_of_equal()
    loose = loose.take((first == np.arange(len(first)))[len(exact.name) :])
    hits = Hits.join([exact, _confirmed(table, queries, loose)])
    return Matches(queries, hits.take(~hits.short_form | (hits.kind <= HitKind.VARIANT)), settled)


def with_shortenings_read(release: Release, matches: Matches, only: Filter) -> Matches:
    """A query that matches nothing as written is looked up again, with its shortenings in full.

    For a classification it loses its side, grade and phase too.
    """
    queries, rows = list(matches.queries), []
    for row in np.flatnonzero(~matches.matched).tolist():
        text = _text(queries[row], short_form=False)
        full = with_acronyms_written_out(text)
        full = without_qualifiers(full) if release.manifest.is_classification else full
        full = with_sides_written_out(full)
        if full != text:
            queries[row] = queries[row]._replace(
                long_text=full, meaning=release.normaliser.norm(full)
            )
            rows.append(row)
    if not rows:
        return matches
    again = same_meanings(release, [queries[row] for row in rows], only, settle=False).hits
    kept = matches.hits.take(~np.isin(matches.hits.query, rows))
    hits = Hits.join([kept, again._replace(query=np.take(rows, again.query))])
    return Matches(queries, hits, matches.settled)


def with_suggestions(release: Release, matches: Matches, only: Filter) -> Matches:
    """Names that the searches may miss: a lay phrase's compound, and a product in other units."""
    queries, keys_of, hits = matches.queries, release.normaliser.mention_keys, [matches.hits]
    unmatched = np.flatnonzero(~matches.matched).tolist()
    compounds = [(row, text) for row in unmatched for text in compounds_for(queries[row].text)]
    products = [(row, usual_name(queries[row].text)) for row in unmatched if queries[row].is_dosed]
    for texts, route in ((compounds, Route.COMPOUND), (products, Route.SPELLING)):
        keys = [
            (row, False, key)
            for row, text in texts
            for key in (NORM_MARK + release.normaliser.norm(text), *keys_of(text))
            if text and not key.startswith(SOUND_MARK)
        ]
        if keys:
            named = _with_keys(release.table, queries, keys, only)
            hits.append(Hits.of(named.query, named.name, np.nan, HitKind.SEARCH, route))
    return Matches(queries, Hits.join(hits), matches.settled)


def _text(query: Query, short_form: bool) -> str:
    return query.text if short_form else query.long_text or query.text


def _with_keys(
    table: NameTable, queries: Sequence[Query], keys: Sequence[_Key], only: Filter
) -> Hits:
    places, names = table.rows_of_keys(key for _, _, key in keys)
    used = [keys[place] for place in places.tolist()]
    kind = np.array([_KIND_BY_MARK.get(key[0], HitKind.VARIANT) for _, _, key in used], np.int8)
    of_query = np.array([row for row, _, _ in used], np.int64)
    hits = Hits.of(of_query, names, np.where(kind == HitKind.EXACT, 1, np.nan), kind, Route.LOOK_UP)
    hits.short_form[:] = [short_form for _, short_form, _ in used]
    return hits.take(_allowed(table, queries, hits, only))


def _allowed(table: NameTable, queries: Sequence[Query], hits: Hits, only: Filter) -> Flags:
    """Whether each hit is of its query's group and language, and passes the filter."""
    asked = [queries[row] for row in hits.query.tolist()]
    groups = zip(asked, table.group_of(hits.name).tolist(), strict=True)
    allowed = np.array(
        [query.group in (None, table.groups[place]) for query, place in groups], bool
    )
    for lang in {query.only_lang for query in asked}:
        if (passing := table.passing(only.where(lang))) is not None:
            allowed &= passing[hits.name] | [query.only_lang != lang for query in asked]
    return allowed


def _confirmed(table: NameTable, queries: Sequence[Query], hits: Hits) -> Hits:
    """The one place where a name that a key found becomes a match, by comparing written forms."""
    columns = hits.query.tolist(), hits.short_form.tolist(), hits.kind.tolist()
    judged, as_written = [], []
    for name, row, short_form, kind in zip(table.names(hits.name), *columns, strict=True):
        judged.append(_judged(_text(queries[row], short_form), name.spellings, kind))
        as_written.append(queries[row].text in name.spellings)
    return hits._replace(kind=np.array(judged, np.int8), as_written=np.array(as_written, bool))


def _judged(text: str, spellings: Sequence[str], kind: int) -> int:
    if kind == HitKind.EXACT and text in spellings:
        return kind
    norm = newest_normaliser().norm
    same = [name for name in spellings if same_meaning(text, name)]
    if not same:
        return HitKind.CONFLICT if kind <= HitKind.VARIANT else kind
    is_exact = kind == HitKind.EXACT and any(norm(name) == norm(text) for name in same)
    return HitKind.EXACT if is_exact else HitKind.VARIANT


def _settled(table: NameTable, exact: Hits, queries: int) -> Flags:
    facts = table.facts(exact.name)
    trusted = (exact.kind <= HitKind.VARIANT) & (facts["listed"] + facts["documents"] > 0)
    concept = np.zeros(queries, np.int64)
    concept[exact.query] = facts["concept"]
    rivals = np.bincount(exact.query, facts["concept"] != concept[exact.query], queries)
    settled: Flags = (np.bincount(exact.query, trusted, queries) > 0) & (rivals == 0)
    return settled
