"""An open index. `Linker`, the commands, the service and the batch runner all work through it."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Self, TypeVar

from linker.annotating.context import with_assertions
from linker.annotating.flow import AnnotateOptions
from linker.corrections.matching import Corrections
from linker.errors import InputError
from linker.index.release import Release
from linker.linking.documents import checked, checked_texts
from linker.linking.options import LinkOptions
from linker.opening.options import OpenOptions
from linker.opening.releases import CLOSED, OpenRelease, OpenReleases
from linker.store import open_reader
from linker.terminology.concepts import concept_of, shown_name
from linker.terminology.hierarchy import filter_of
from linker.terminology.search import Search, search
from linker.terminology.umls import parse_cui
from linker.types import Concept, Embedding, Mention, NameMatch, Page, Result

T = TypeVar("T")
Options = TypeVar("Options", bound=LinkOptions)

_LINKED_IN_A_SEARCH = 20
_PATIENCE_SECONDS = 3.0
_PATIENCE_SECONDS_IN_A_SERVICE = 1.0  # Clients would rather have a quick 503.


class OpenIndex:
    """Threads may share it. A forked child opens the index anew, and so does a pickled copy."""

    def __init__(self, options: OpenOptions, api_key: str | None = None) -> None:
        patience = _PATIENCE_SECONDS_IN_A_SERVICE if options.in_service else _PATIENCE_SECONDS
        self.cues = options.read_cues()
        store = open_reader(options.index, api_key, patience)
        self.options = replace(options, index=store.address.location)
        self._address = store.address
        self._closed = False
        self._by_process = {os.getpid(): OpenReleases(store, self.options, self.cues)}

    @classmethod
    def open(cls, options: OpenOptions, api_key: str | None = None) -> Self:
        """Also opens the release, so that a wrong location or name shows at once."""
        index = cls(options, api_key)
        try:
            release_id = index.read(lambda release: release.manifest.id)
            if options.pin and options.pin.release_id != release_id:
                raise InputError(
                    f"release {options.release} at {options.index} is not the one that the job "
                    "began with; give every machine a copy of the same index"
                )
        except BaseException:
            index.close()
            raise
        return index

    def link(self, mentions: Iterable[Mention], options: LinkOptions) -> list[Result]:
        batch = checked(mentions)

        def link(release: OpenRelease) -> list[Result]:
            return release.linking.link(batch, options, self.corrections_for(options))

        return with_assertions(batch, self.run(link, options.release), self.cues)

    def annotate(self, texts: Iterable[str], options: AnnotateOptions) -> list[list[Result]]:
        batch = checked_texts(texts)

        def annotate(release: OpenRelease) -> list[list[Result]]:
            return release.annotating.annotate(batch, options, self.corrections_for(options))

        return self.run(annotate, options.release)

    def concept(self, cui: str, release: str | None = None) -> Concept | None:
        def look_up(chosen: Release) -> Concept | None:
            return concept_of(chosen, parse_cui(cui, ontology_ids=chosen.manifest.ontology_ids))

        return self.read(look_up, release)

    def search(self, asked: Search, options: LinkOptions) -> Page:
        """If no name has the words, the text is linked, so that a lay phrase finds concepts too."""

        def look(chosen: OpenRelease) -> Page:
            release = chosen.release
            only = filter_of(release, options.source, options.tui, options.under)
            page = search(release, replace(asked, only=only))
            if page.total != 0 or not any(map(str.isalpha, asked.text)):
                return page
            linking = replace(options, top_k=_LINKED_IN_A_SEARCH)
            mentions = checked([Mention(asked.text)])
            [result] = chosen.linking.link(mentions, linking, self.corrections_for(options))
            matches = [
                NameMatch(c.cui, name := shown_name(c.preferred, c.name, result.lang), name, c.type)
                for c in result.candidates
                if asked.within is None or c.cui in asked.within
            ]
            end = asked.offset + asked.limit
            return Page(matches[asked.offset : end], len(matches), len(matches) > end, release.name)

        return self.run(look, options.release)

    def embed(self, texts: Sequence[str], release: str | None = None) -> list[Embedding]:
        checked(map(Mention, texts))

        def embed(chosen: Release) -> list[Embedding]:
            norms = list(map(chosen.normaliser.norm, texts))
            collections = {group: c.name for group, c in chosen.manifest.groups.items()}
            return [
                Embedding(text, norm, vector.tolist(), chosen.name, dict(collections))
                for text, norm, vector in zip(texts, norms, chosen.encode(norms), strict=True)
            ]

        return self.read(embed, release)

    def check(self) -> str:
        """The name of the release, once its collections have been found whole."""

        def check(release: Release) -> str:
            release.check()
            return release.name

        return self.read(check)

    def release_name(self, release: str | None = None) -> str:
        return self.read(lambda chosen: chosen.name, release)

    def on_one_release(self, options: Options) -> Options:
        """Options under which several calls are all answered by the release that answers now."""
        applies = self._applies_corrections(options)
        return replace(options, release=self.release_name(options.release), corrections=applies)

    def corrections_for(self, options: LinkOptions) -> Corrections | None:
        return (
            self._releases().corrections.current() if self._applies_corrections(options) else None
        )

    def read(self, work: Callable[[Release], T], release: str | None = None) -> T:
        return self.run(lambda chosen: work(chosen.release), release)

    def run(self, work: Callable[[OpenRelease], T], release: str | None = None) -> T:
        """On the named release, or else the one named at opening, or else the live one."""
        return self._releases().run(self.options.release if release is None else release, work)

    def close(self) -> None:
        self._closed = True
        if releases := self._by_process.get(os.getpid()):
            releases.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle may be saved or sent anywhere, so it never holds the key."""
        return type(self), (self.options,)

    def _applies_corrections(self, options: LinkOptions) -> bool:
        store = self._releases().store
        return self.options.applies_corrections(store, options.release, options.corrections)

    def _releases(self) -> OpenReleases:
        """A forked child lacks the threads of the inherited engine and model, so it opens anew."""
        if (process := os.getpid()) not in self._by_process:
            if self._closed:
                raise InputError(CLOSED)
            address = self._address
            store = open_reader(address.location, address.api_key, address.patience)
            self._by_process.setdefault(process, OpenReleases(store, self.options, self.cues))
        return self._by_process[process]
