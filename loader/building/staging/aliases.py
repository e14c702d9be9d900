"""Giving each alias to the concept that its target stands for. An unclear target gives none."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

import pyarrow

from linker.index.columns import hashes_of
from linker.index.name_table import NORM_MARK
from linker.index.terms import Term
from linker.tables.cells import SHOWN_PROBLEMS
from linker.text.equivalence.meaning import same_meaning
from linker.text.stored.normalisers import Normaliser
from linker.text.stored.sounds import SOUND_MARK
from loader.building.staging.columns import has_rows
from loader.building.staging.database import Staging
from loader.building.staging.forms import FORMS
from loader.sources.records import Name

log = logging.getLogger(__name__)

_MOST_PARTS_REORDERED = 3
_PLUS = re.compile(r"\s*\+\s*(?=[\w\[])")

_BY_ID = """
SELECT code, cui, "group", text, true, NULL FROM (
    SELECT upper(cui) AS code, cui, "group", text FROM names
    UNION ALL SELECT upper(merged.cui), successor, "group", text
    FROM merged JOIN names ON names.cui = successor
) SEMI JOIN wanted USING (code)
"""
_BY_CODE = """
SELECT code, cui, "group", text, false, NULL FROM (
    SELECT unnest([upper(pair[1] || ':' || pair[2]), upper(pair[2])]) AS code, cui, "group", text
    FROM (SELECT unnest(codes) AS pair, cui, "group", text FROM names WHERE NOT obsolete)
) SEMI JOIN wanted USING (code)
"""
_BY_NAME = f"""
SELECT DISTINCT wanted.text, cui, "group", names.text, preferred, document FROM wanted
JOIN (SELECT text, unnest(list_append(keys, norm_hash)) AS hash FROM {FORMS}) AS keyed USING (hash)
JOIN names ON names.text = keyed.text WHERE source NOT IN ?
"""


class _Claim(NamedTuple):
    """A row of a concept that a target may stand for."""

    cui: str
    group: str
    text: str
    preferred: bool
    document: str | None


def resolve_aliases(
    staging: Staging, normaliser: Normaliser, doubted: Collection[str]
) -> list[str]:
    """Moves the rows of the table `aliases` to `names`. Returns the targets that lead nowhere."""
    if not has_rows(staging.db, "aliases"):
        return []
    query = 'SELECT source, text, lang, cui, "group" FROM aliases ORDER BY position'
    rows = staging.db.execute(query).fetchall()
    texts = {text for row in rows for text in (*_spellings(row[3]), *_parts(row[3]))}
    claims = _claims(staging, texts, normaliser, doubted)
    unresolved: dict[str, None] = {}
    names, terms = defaultdict[str, list[Name]](list), []
    for source, text, lang, target, group in rows:
        spelt = (_concept(spelling, claims[spelling], group) for spelling in _spellings(target))
        whole = next(filter(None, spelt), None)
        parts = [whole] if whole else [_concept(p, claims[p], group) for p in _parts(target)]
        if not (parts and all(parts)):
            unresolved[target] = None
            continue
        cuis = [*dict.fromkeys(part[0].cui for part in parts)]
        concepts = dict.fromkeys((claim.cui, claim.group) for part in parts for claim in part)
        names[source] += [Name(cui, concept_group, text, lang) for cui, concept_group in concepts]
        terms += [Term("", "", cui, text=text, together=cuis) for cui in cuis if cuis[1:]]
    staging.add_aliases(names, terms)
    if unresolved:
        log.warning(
            "%d targets of aliases are no id, code or name of exactly one concept, so their "
            "aliases are left out; write an id for each. --json lists them all:\n  %s",
            len(unresolved),
            "\n  ".join([*unresolved][:SHOWN_PROBLEMS]),
        )
    return list(unresolved)


def _parts(target: str) -> list[str]:
    """The register writes a minor part in brackets: `Амоксициллин+[Клавулановая кислота]`."""
    parts = [re.sub(r"^\[(.*)\]$", r"\1", part.strip()) for part in _PLUS.split(target)]
    return parts if parts[1:] and all(parts) else []


def _spellings(target: str) -> list[str]:
    """Vocabularies join the parts of a combination in several ways, and in any order."""
    if not (parts := _parts(target)):
        return [target]
    orders = permutations(parts) if len(parts) <= _MOST_PARTS_REORDERED else [parts]
    joints = " + ", " / ", " and " if target.isascii() else " и "
    return [target, *(joint.join(order) for order in orders for joint in joints)]


def _claims(
    staging: Staging, texts: Iterable[str], normaliser: Normaliser, doubted: Collection[str]
) -> dict[str, list[_Claim]]:
    """An id comes before a name, and a name before a code."""
    db, by_name = staging.db, {text: list[_Claim]() for text in texts}
    pairs = [
        (text, key)
        for text in by_name
        for key in (NORM_MARK + normaliser.norm(text), *normaliser.mention_keys(text))
        if key[0] != SOUND_MARK
    ]
    keyed_texts = [text for text, _ in pairs]
    hashes = hashes_of(key for _, key in pairs)
    db.register(
        "wanted",
        pyarrow.table(
            {"text": keyed_texts, "code": [*map(str.upper, keyed_texts)], "hash": hashes}
        ),
    )
    by_id, by_code = defaultdict[str, list[_Claim]](list), defaultdict[str, list[_Claim]](list)
    for query, claims in ((_BY_ID, by_id), (_BY_CODE, by_code)):
        for code, *claim in db.execute(query).fetchall():
            claims[code].append(_Claim(*claim))
    for text, *claim in db.execute(_BY_NAME, [["", *doubted]]).fetchall():
        if same_meaning(text, claim[2]):
            by_name[text].append(_Claim(*claim))
    db.unregister("wanted")
    return {t: by_id[t.upper()] or named or by_code[t.upper()] for t, named in by_name.items()}


def _concept(target: str, claims: Sequence[_Claim], group: str) -> list[_Claim]:
    """The claims of the one concept that is meant, or none.

    A listed name comes first, then the very spelling, then a preferred name. Among annotated
    names, a concept needs most of the documents.
    """

    def standing(claim: _Claim) -> tuple[bool, ...]:
        is_listed = claim.document is None
        return is_listed, is_listed and claim.text.casefold() == target.casefold(), claim.preferred

    claims = [claim for claim in claims if group in ("", claim.group)]
    highest = max(map(standing, claims), default=())
    votes = Counter(
        cui for cui, _ in {(c.cui, c.document) for c in claims if standing(c) == highest}
    )
    for cui, count in votes.most_common(1):
        if len(votes) == 1 or (not highest[0] and 2 * count > votes.total()):
            return sorted((claim for claim in claims if claim.cui == cui), key=lambda c: c.group)
    return []
