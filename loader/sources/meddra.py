"""MedDRA's ASCII files, in any number of languages. A concept is a PT, or a grouping term."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from linker.errors import InputError
from linker.index.terms import StandardQuery, Term
from linker.tables import charsets, streams
from linker.terminology.levels import MEDDRA
from linker.terminology.umls import parse_language
from linker.types import MAX_NAME_LENGTH
from loader.sources.downloads import Member
from loader.sources.records import Name, Record, Relation, Retirement, Selection, Skip, too_long

SOURCE = MEDDRA.source
_FILES = ("meddra_release.asc", "pt.asc", "llt.asc", "mdhier.asc")
_SMQ_FILES = ("smq_list.asc", "smq_content.asc")
_CHILD_LEVEL, _NARROW_SCOPE = "0", "2"
_IN_WINDOWS_1252 = {"english", "dutch", "french", "german", "italian", "portuguese", "spanish"}


@dataclass(frozen=True)
class _Translation:
    files: Mapping[str, Member]
    version: str
    lang: str
    chosen_encoding: str | None
    usual_encoding: str
    skipped: list[Skip] = field(default_factory=list)

    def rows(self, name: str, width: int, codes: Sequence[int]) -> Iterator[list[str]]:
        """Each row's first `width` fields. Those at `codes` must be numbers."""
        file = self.files[name]
        encoding = charsets.of_bytes(
            file.blocks(), file.where, self.chosen_encoding, self.usual_encoding
        )
        for number, line in enumerate(streams.lines(file.blocks(), file.where, encoding), 1):
            fields, where = [f.strip() for f in line.split("$")], f"{file.where}, row {number}"
            if max(map(len, fields)) > MAX_NAME_LENGTH:
                raise too_long(where)
            if len(fields) > width and all(fields[at].isdecimal() for at in codes):
                yield fields[:width]
            elif line.strip("\x1a \n") and not line.endswith("\n"):
                raise InputError(f"{where}: the file ends in the middle of a row; copy it again")
            elif line.strip("\x1a \n"):
                reason = f"not a code and {width - 1} more fields closed by $; mend it"
                self.skipped.append(Skip(where, reason))


def holds(members: Sequence[Member]) -> bool:
    return any(member.name in _FILES[1:] for member in members)


def read(members: Sequence[Member], selection: Selection) -> tuple[str, Iterator[Record]]:
    """The release's version and its records."""
    folders = dict.fromkeys(member.folder for member in members if member.name in _FILES[1:])
    translations = {folder: _translation(folder, members, selection) for folder in folders}
    if len({translation.version for translation in translations.values()}) > 1:
        versions = ", ".join(f"{t.version} in {folder}" for folder, t in translations.items())
        raise InputError(f"found several versions of MedDRA ({versions}); give those of just one")
    ordered = sorted(translations.values(), key=lambda t: (t.lang != "ENG", t.lang))
    group = selection.default_group or "DISO"
    records = (_records(t, group, is_first=t is ordered[0]) for t in ordered)
    return ordered[0].version, chain.from_iterable(records)


def _translation(folder: str, members: Sequence[Member], selection: Selection) -> _Translation:
    files = {member.name: member for member in members if member.folder == folder}
    if missing := [name for name in _FILES if name not in files]:
        raise InputError(f"{folder}: MedDRA's {missing[0]} is missing; copy the whole folder")
    release = files[_FILES[0]]
    fields = next(release.blocks(), b"").decode("utf-8-sig", "replace").split("$")
    version, language = [*map(str.strip, fields), ""][:2]
    try:
        lang = parse_language(language.rpartition(" ")[2])
    except InputError:
        raise InputError(
            f"{release.where}, row 1: not a version and a known language, as in 28.1$English$; "
            "copy the file again"
        ) from None
    usual = "cp1252" if language.lower() in _IN_WINDOWS_1252 else "utf-8-sig"
    return _Translation(files, version, lang, selection.files.encoding, usual)


def _records(translation: _Translation, group: str, is_first: bool) -> Iterator[Record]:
    """Translations share their codes, so only the first gives the relations between them."""

    def named(
        code: str, level: str, text: str, above: dict[str, str], current: bool = True
    ) -> Iterator[Record]:
        cui, codes = f"{SOURCE}:{above.get('PT', code)}", ((SOURCE, code),)
        yield Term(SOURCE, code, cui, level, translation.lang, text, current, above)
        name = Name(cui, group, text, translation.lang, level != "LLT", SOURCE, codes)
        yield name._replace(term_type=level, obsolete=not current)

    yield MEDDRA
    paths: dict[str, dict[str, str]] = {}
    groupings: dict[str, tuple[str, str, dict[str, str]]] = {}
    for row in translation.rows("mdhier.asc", 12, range(4)):
        path = dict(zip(MEDDRA.groupings, row[1:4], strict=True))
        is_primary = row[11].upper() == "Y"
        if is_primary:
            paths[row[0]] = path
        for at, (level, code) in enumerate(path.items(), 1):
            if is_primary or code not in groupings:
                groupings[code] = level, row[4 + at], dict([*path.items()][at:])
            if is_first:
                yield Relation(f"{SOURCE}:{row[at - 1]}", f"{SOURCE}:{code}", SOURCE)
    above_pt = {}
    for row in translation.rows("pt.asc", 4, [0]):
        if row[1]:
            above_pt[row[0]] = paths.get(row[0], {"SOC": row[3]})
            yield from named(row[0], "PT", row[1], above_pt[row[0]])
    without_llt = set(above_pt)  # Every PT is also an LLT, with the same code.
    for row in translation.rows("llt.asc", 10, [0, 2]):
        if row[2] not in above_pt:
            raise InputError(
                f"{translation.files['pt.asc'].where}: it lacks the PT {row[2]}, which llt.asc "
                "names; copy the whole folder again"
            )
        if row[1]:
            without_llt.discard(row[0])
            above = {"PT": row[2], **above_pt[row[2]]}
            yield from named(row[0], "LLT", row[1], above, row[9].upper() != "N")
            if is_first and row[0] != row[2]:
                yield Retirement(f"{SOURCE}:{row[0]}", "SY", f"{SOURCE}:{row[2]}")
    yield from _standard_queries(translation)
    yield from translation.skipped
    for name, lacking in (("llt.asc", without_llt), ("mdhier.asc", above_pt.keys() - paths.keys())):
        if lacking:
            raise InputError(
                f"{translation.files[name].where}: it lacks {len(lacking)} PTs, such as "
                f"{min(lacking)}, so it is cut short or damaged; copy the whole folder again"
            )
    for code, (level, text, above) in groupings.items():
        yield from named(code, level, text, above) if text else ()


def _standard_queries(translation: _Translation) -> list[StandardQuery]:
    """Only active queries, with their active terms."""
    lacking = [name for name in _SMQ_FILES if name not in translation.files]
    if len(lacking) == 1:
        raise InputError(f"{translation.files['pt.asc'].folder}: {lacking[0]} is missing; copy it")
    queries = {}
    for row in translation.rows(_SMQ_FILES[0], 9, [0]) if not lacking else ():
        if row[7].upper() == "A":
            algorithm = "" if row[8].upper() == "N" else row[8]
            queries[row[0]] = StandardQuery(row[0], row[1], algorithm, [], [], [])
    for row in translation.rows(_SMQ_FILES[1], 7, [0, 1, 2, 3]) if queries else ():
        if (query := queries.get(row[0])) and row[6].upper() == "A":
            scope = query.narrow if row[3] == _NARROW_SCOPE else query.broad
            (query.children if row[2] == _CHILD_LEVEL else scope).append(row[1])
    return list(queries.values())
