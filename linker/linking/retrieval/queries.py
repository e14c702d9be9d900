"""From mentions to the distinct queries that are looked up and searched for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from linker.linking.documents import Document
from linker.terminology.umls import parse_group, parse_language
from linker.text.abbreviations import expand
from linker.text.dosing import doses
from linker.text.stored.normalisers import Normaliser
from linker.text.stored.script import language
from linker.types import Ints


class Query(NamedTuple):
    """A mention as written, and its `long_text` if its document defines abbreviations in it.

    `meaning` is the normal form of the long text, or else of the text. `group` and `only_lang`
    restrict the names. A fit names the document whose translations are `hidden` from the query.
    Only a long text that `is_defined` comes from the document, and not from a list of shortenings.
    """

    text: str
    norm: str
    long_text: str
    meaning: str
    group: str | None
    only_lang: str | None
    lang: str
    hidden: str = ""
    is_defined: bool = False

    @property
    def is_dosed(self) -> bool:
        return self.group in ("CHEM", None) and bool(doses(self.text))

    @classmethod
    def of(
        cls,
        text: str,
        group: str | None,
        only_lang: str | None,
        definitions: Mapping[str, str],
        normaliser: Normaliser,
    ) -> Self:
        norm, long_text = normaliser.norm(text), definitions and expand(text, definitions)
        meaning = normaliser.norm(long_text) if long_text else norm
        lang, is_defined = language(norm), bool(long_text)
        return cls(text, norm, long_text or "", meaning, group, only_lang, lang, "", is_defined)


@dataclass(frozen=True)
class Queries:
    """A batch's `distinct` queries. `of_mention` gives each mention's, document by document.

    Mentions after those of the `documents` belong to no document.
    """

    documents: Sequence[Document]
    distinct: list[Query]
    of_mention: Ints

    @classmethod
    def of(cls, documents: Sequence[Document], normaliser: Normaliser, spell_out: bool) -> Self:
        rows: dict[object, int] = {}
        distinct, of_mention = list[Query](), []
        for document in documents:
            defined = document.text.definitions if spell_out else {}
            for mention in document.mentions:
                text, group, lang = mention.text, mention.type, mention.lang
                key = text, group, lang, expand(text, defined) if defined else None
                of_mention.append(row := rows.setdefault(key, len(rows)))
                if row == len(distinct):
                    group, lang = group and parse_group(group), lang and parse_language(lang)
                    distinct.append(Query.of(text, group, lang, defined, normaliser))
        return cls(documents, distinct, np.array(of_mention, np.int64))

    @cached_property
    def document_of_mention(self) -> Ints:
        sizes = [len(document.mentions) for document in self.documents]
        sizes += [1] * (len(self.of_mention) - sum(sizes))
        return np.repeat(np.arange(len(sizes)), sizes)

    def followed_by(self, alone: Sequence[Query]) -> Self:
        rows = np.append(self.of_mention, np.arange(len(alone)) + len(self.distinct))
        return replace(self, distinct=[*self.distinct, *alone], of_mention=rows)

    def hiding(self, keys: Sequence[str]) -> Self:
        """With one of `keys` for each document, which is hidden from that document's queries."""
        count = len(self.distinct)
        pairs = self.document_of_mention * count + self.of_mention
        distinct_pairs, rows = np.unique(pairs, return_inverse=True)
        unpacked = (divmod(pair, count) for pair in distinct_pairs.tolist())
        distinct = [
            self.distinct[row]._replace(hidden=keys[document]) for document, row in unpacked
        ]
        return replace(self, distinct=distinct, of_mention=rows)
