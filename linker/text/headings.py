"""Shorter names for the headings of a classification such as ICD-10, as people write them."""

import re

from linker.text.stored import russian
from linker.text.stored.splitters import WORD_WITH_MARKS

_RANGE = re.compile(r"\s*\([A-ZА-Я][\d.]+[-–,A-ZА-Я\d.*+ ]*\)|[*†]")
_SYNONYM = re.compile(r"\s\[([^\[\]]{3,})\]")
_OPTIONAL = re.compile(r"\s?\([^()]+\)")
_UNSPECIFIED = re.compile(
    r"(?:,? (?:неуточн[её]нн\w+"
    r"(?: (?:локализации|части|этиологии|генеза|происхождения|типа|формы))?"
    r"|без (?:осложнений|дополнительных уточнений)|БДУ"
    r"|(?:of )?unspecified(?: (?:site|part|type|origin|cause))?|without complications?|NOS))$"
    r"|^(?:неуточн[её]нн\w+|unspecified) "
    r"|(?<=други[ея]) и неуточненн\w+|(?<=other) and unspecified",
    re.IGNORECASE,
)
_RESIDUAL = re.compile(
    r"^(?:друг\w\w(?: уточн[её]нн\w+)?(?: (?:виды|формы))?|other(?: specified)?(?: forms of)?) "
    r"|,? (?:не классифицированн\w+ в других рубриках|not elsewhere classified)",
    re.IGNORECASE,
)
QUALIFIER = re.compile(
    r"\b(?:[0-4IV]{1,3}(?:[-–][0-4IV]{1,3})?[аб]?(?:-?о?й)? ?(?:ст|степ|степени|стадии|стадия)"
    r"|(?:л[её]гкой|средней|тяж[её]лой|слабой|высокой|умеренной) (?:степени|ст)(?: тяжести)?"
    r"|(?:в |вне )?(?:стади\w |ст\.? ?|фаз\w |период )?"
    r"(?:нестойк\w+ |неполн\w+ )?(?:обострени|ремисси)\w"
    r"|справа|слева|(?:лев|прав)(?:ого|ой|осторонн\w+)|дву[х]?сторонн\w+|обоих|обеих"
    r"|риск ?\d|впервые выявленн\w+|неясно\w+ (?:генеза|этиологии)|left|right|bilateral)\b\.?",
    re.IGNORECASE,
)
_ELSEWHERE = re.compile("классифицированных в других рубриках$|classified elsewhere$")


def is_default(heading: str) -> bool:
    """Whether it is the code for a text that gives no detail: `Anaemia, unspecified`."""
    return _UNSPECIFIED.search(heading) is not None


def is_residual(heading: str) -> bool:
    """Whether it is the code for details that have no code of their own: `Other anaemias`."""
    return not is_default(heading) and bool(_RESIDUAL.match(heading) or _ELSEWHERE.search(heading))


def names_in_heading(heading: str, parent: str) -> list[str]:
    """The further names that a heading stands for.

    Square brackets hold a synonym, and round ones words that may be left out. A heading that is
    only a fragment goes on from its parent's, and the default has its parent's name too.
    """
    plain, parent_name = (_bare(text) for text in (heading, parent))
    names = [plain, *_synonyms(_RANGE.sub("", heading))]
    if parent_name and (_is_fragment(plain) or _names_only_a_site(plain, parent_name)):
        names.append(f"{parent_name} {plain[:1].lower()}{plain[1:]}")
    names += [_RESIDUAL.sub("", _UNSPECIFIED.sub("", name)) for name in names]
    names += [single for name in names for single in _each_of_two(name)]
    if parent_name and is_default(heading):
        names.append(parent_name)
    distinct = dict.fromkeys(" ".join(name.split()) for name in names)
    return [name for name in distinct if name != heading and sum(map(str.isalpha, name)) > 2]


def without_qualifiers(diagnosis: str) -> str:
    """Without the side, grade and phase, for which a classification seldom has codes."""
    bare = " ".join(QUALIFIER.sub(" ", diagnosis).split()).strip(" ,.;?")
    return (
        bare if bare != diagnosis.strip(" ,.;?") and sum(map(str.isalpha, bare)) > 1 else diagnosis
    )


def _each_of_two(name: str) -> list[str]:
    """`Эрозия и эктропион шейки матки` names two things, which share the words after them."""
    words = name.split()
    if words[1:2] not in (["и"], ["or"], ["and"]) or "," in name or not words[2:]:
        return []
    first, _, second, *rest = words
    if not name.isascii() and russian.is_adjective(first.lower()) != russian.is_adjective(second):
        return []
    return [" ".join([word, *rest]) for word in (first, second)]


def _bare(heading: str) -> str:
    return _OPTIONAL.sub("", _SYNONYM.sub("", _RANGE.sub("", heading))).strip()


def _synonyms(heading: str) -> list[str]:
    """A synonym stands for the word before it. At the end it may stand for the whole heading."""
    names = []
    for synonym in _SYNONYM.finditer(heading):
        before, after = heading[: synonym.start()].split(), heading[synonym.end() :]
        if len(synonym[1].split()) == 1 or after.strip():
            names.append(_bare(" ".join([*before[:-1], synonym[1]]) + after))
        if not after.strip() and not _is_fragment(synonym[1]):
            names.append(synonym[1])
    return names


def _is_fragment(heading: str) -> bool:
    words = WORD_WITH_MARKS.findall(heading.lower())
    if heading.isascii():
        return words[:1] in (["with"], ["without"], ["of"], ["in"]) or len(words) == 1
    tags = [russian.possible_grammar(word) for word in words]
    return not any(not word_tags or {"NOUN", "nomn"} <= word_tags for word_tags in tags)


def _names_only_a_site(heading: str, parent: str) -> bool:
    """`Шейки матки` could be a plural, but is short, in the genitive, and repeats nothing."""
    words, above = (WORD_WITH_MARKS.findall(text.lower()) for text in (heading, parent))
    is_new = {word[:4] for word in words}.isdisjoint(word[:4] for word in above)
    in_genitive = all({"gent", "sing"} <= russian.possible_grammar(word) for word in words)
    return len(words) <= 3 and is_new and in_genitive
