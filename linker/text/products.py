"""A drug product as its ingredients, strengths and form, whatever the units and the word order."""

import re
from decimal import Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from linker.text.dosing import DOSE, amounts_of, without_dosing
from linker.text.stored.lexemes import lexemes

_FORMS = {
    "extended release": r"(?:extended|prolonged|sustained|modified|slow)[- ]release|[xes]r|xl|cr|mr"
    r"|ретард|пролонгированного действия|с (?:пролонгированным|модифицированным) высвобождением",
    "delayed release": r"delayed[- ]release|enteric[- ]coated|gastro-?resistant|dr|ec"
    r"|кишечнорастворим\w+",
    "chewable": r"chewable|жевательн\w+", "disintegrating": "disintegrating|odt",
    "effervescent": r"effervescent|шипуч\w+",
    "oral": r"oral(?:ly)?|p\.?o|by mouth|внутрь|перорально",
    "sublingual": r"sublingual|sl|подъязычн\w+",
    "topical": "topical|наружно", "nasal": r"nasal|назальн\w+",
    "ophthalmic": r"ophthalmic|глазн\w+",
    "otic": r"otic|ушн\w+", "rectal": r"rectal|ректальн\w+", "vaginal": r"vaginal|вагинальн\w+",
    "transdermal": "transdermal", "injectable": r"inj(?:ections?|ectable)?|(?:для )?инъекци\w+",
    "tablet": r"tab(?:let)?s?|таб(?:л(?:ет(?:к\w{1,3}|ок))?)?",
    "capsule": r"cap(?:sule)?s?|капс(?:ул\w{0,3})?",
    "solution": r"solution|soln?|раствор\w{0,2}|р-р\w?", "suspension": r"susp(?:ension)?|сусп\w*",
    "syrup": r"syrup|сироп\w{0,2}", "cream": r"cream|крем\w{0,2}", "ointment": "ointment|маз[ьи]",
    "gel": "gel|гел[ьяе]", "patch": "patch|пластыр[ьяе]", "spray": "spray|спре[йяе]",
    "suppository": r"suppositor(?:y|ies)|свеч(?:и|ах)|супп\w*", "drops": "drops|капл(?:и|ях)",
    "powder": r"powder|порош(?:ок|к\w{1,2})", "granules": r"granules?|гранул\w{0,3}",
    "inhaler": "inhaler", "hours": "(?:12|24) ?hr",
}  # fmt: skip
_FORM = re.compile(rf"(?<![\w-])(?:{'|'.join(f'({p})' for p in _FORMS.values())})(?![\w-])", re.I)
_LABELS = list(_FORMS)
_UNSPOKEN = frozenset({"oral", "hours"})
"""A name may have these though the mention does not."""
_BRAND = re.compile(r"\[[^\[\]]*\]")
_BETWEEN_INGREDIENTS = re.compile(r"[/+,|]|(?<=[^\W\d]{4})-(?=[^\W\d]{4})| (?:and|with|и) ")
_IN_MILLIGRAMS = {"g": Decimal(1000), "mcg": Decimal("0.001")}
_ROUNDING = Context(prec=3)

Strength = tuple[Decimal, str]
Ingredient = frozenset[str]


class Product(NamedTuple):
    """`ingredients` holds each one's words, in the order of the text, and so does `strengths`."""

    ingredients: tuple[Ingredient, ...]
    strengths: tuple[Strength, ...]
    forms: frozenset[str]
    brand: Ingredient

    @property
    def words(self) -> Ingredient:
        return frozenset[str]().union(*self.ingredients)

    def is_named_by(self, name: "Product") -> bool:
        has_form = self.forms <= name.forms | {"oral"} and name.forms <= self.forms | _UNSPOKEN
        if "oral" in self.forms - name.forms and not name.forms & {"tablet", "capsule"}:
            return False
        return has_form and self.brand == name.brand and self._contents() == name._contents()

    def _contents(self) -> object:
        if len(self.strengths) < 2:
            return self.words, self.strengths
        if len(self.ingredients) == len(self.strengths):
            return frozenset(zip(self.ingredients, self.strengths, strict=True))
        return self.ingredients, self.strengths


@lru_cache(maxsize=50_000)
def product_of(text: str) -> Product:
    forms = frozenset(_LABELS[(form.lastindex or 1) - 1] for form in _FORM.finditer(text))
    strengths = tuple(s for dose in DOSE.finditer(text) for s in _strengths(dose[0]))
    brand, rest = " ".join(_BRAND.findall(text)), _BRAND.sub(" ", text)
    pieces = _BETWEEN_INGREDIENTS.split(_FORM.sub(" ", without_dosing(rest, between="|")))
    return Product(tuple(filter(None, map(_words, pieces))), strengths, forms, _words(brand))


def usual_name(text: str) -> str:
    """A product of one ingredient as RxNorm would write it; empty for any other text."""
    product = product_of(text)
    if len(product.ingredients) != 1 or len(product.strengths) != 1 or not text.isascii():
        return ""
    [(amount, unit)] = product.strengths
    ingredient = _FORM.sub(" ", without_dosing(text)).strip(" ,.")
    forms = [label for label in _LABELS if label in product.forms | {"oral"}]
    return " ".join([*ingredient.split(), f"{amount:f}", unit, *forms])


def _strengths(dose: str) -> list[Strength]:
    """In milligrams, and for one unit of volume: `250mg/5ml` is 50 mg/ml."""
    (numbers, unit), *others = amounts_of(dose)
    strengths = [(n * _IN_MILLIGRAMS.get(unit, 1), _weight(unit)) for n in numbers]
    for numbers, unit in others:
        if numbers and _weight(unit) == "mg" and unit != "g":  # `5 mg/325 mg` has two ingredients.
            strengths.append((numbers[0] * _IN_MILLIGRAMS.get(unit, 1), "mg"))
        else:
            per = (numbers[0] if numbers else 0) or 1
            strengths = [(amount / per, f"{of}/{unit}") for amount, of in strengths]
    return [(_ROUNDING.normalize(n) if "/" in u else n.normalize(), u) for n, u in strengths]


def _weight(unit: str) -> str:
    return "mg" if unit in _IN_MILLIGRAMS else unit


def _words(text: str) -> Ingredient:
    """A salt's formula counts as its name."""
    return frozenset(max(w.forms, key=len) if text.isascii() else w.forms[0] for w in lexemes(text))
