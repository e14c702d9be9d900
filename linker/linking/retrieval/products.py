"""Matching a drug product to a name that writes it another way."""

import re
from collections.abc import Sequence

import numpy as np

from linker.index.name_table import NameTable
from linker.linking.retrieval.candidates import HitKind, Hits
from linker.linking.retrieval.queries import Query
from linker.text.products import product_of

_COMBINATION = re.compile(r"[^\W\d]{4} ?[-/+] ?[^\W\d]{4}")
_JOINED_INGREDIENTS = re.compile(" [/+] ")


def with_same_products(table: NameTable, queries: Sequence[Query], hits: Hits) -> Hits:
    """A name that a search found becomes a match if it has the ingredients, strengths and form."""
    wanted = np.fromiter(map(_may_be_product, queries), bool, len(queries))
    wanted[hits.query[hits.kind <= HitKind.VARIANT]] = False
    if not len(rows := np.flatnonzero(wanted[hits.query])) or "CHEM" not in table.groups:
        return hits
    rows = rows[table.group_of(hits.name[rows]) == list(table.groups).index("CHEM")]
    for row, name in zip(rows.tolist(), table.names(hits.name[rows]), strict=True):
        product, text = product_of(queries[hits.query[row]].text), name.spellings[0]
        is_comparable = product.strengths or _JOINED_INGREDIENTS.search(text)
        shares_a_start = any(word[:4] in name.norm for word in product.words)
        if is_comparable and shares_a_start and product.is_named_by(product_of(text)):
            hits.kind[row] = HitKind.VARIANT
    return hits


def _may_be_product(query: Query) -> bool:
    return query.is_dosed or (
        query.group in ("CHEM", None) and bool(_COMBINATION.search(query.text))
    )
