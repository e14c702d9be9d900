"""A workbook's numbers and dates as their formats show them, but never rounded.

Where a format hides part of a value or depends on the reader's locale, the plain number or the ISO
date is given instead.
"""

import re
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import Any

from linker.tables.cells import Shown

_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|am/pm|general|y+|m+|d+|h+|s+|.', re.IGNORECASE)
_LOCALE_DATES = ("mm-dd-yy", "m/d/yy h:mm")
"""The built-in formats that each spreadsheet shows in its own order."""


def shown(number: float, code: str, epoch: datetime) -> Any:
    if code in ("General", "@") or not isfinite(number):
        return number
    if not _is_date(code):
        exact = Decimal(f"{number:.15g}" if type(number) is float else number)
        text = _number(exact, _tokens(code))
        if text is None or text == str(number):
            return number
        # A number with leading zeros or other marks among its digits is an identifier.
        is_id = re.match(r"0[0-9]|.*[0-9][^0-9.]+[0-9]", text)
        return Shown.of(text, text if is_id else number)
    from openpyxl.styles.numbers import is_timedelta_format
    from openpyxl.utils.datetime import from_excel

    try:
        value = from_excel(number, epoch, is_timedelta_format(code))
    except (OverflowError, ValueError):
        return number
    text = None if code in _LOCALE_DATES or number < 0 else _moment(value, _tokens(code))
    if text is None and not isinstance(value, datetime) and "y" in code.lower():
        return number
    return value if text is None else Shown.of(text, value)


@lru_cache(256)
def _is_date(code: str) -> bool:
    from openpyxl.styles.numbers import is_date_format

    return bool(is_date_format(code))


@lru_cache(256)
def _tokens(code: str) -> list[str]:
    """The tokens of the format's section for positive numbers, without colours or padding."""
    tokens = _TOKEN.findall(code)
    section = tokens[: tokens.index(";")] if ";" in tokens else tokens
    return [t for t in section if not re.match(r"[_*]|\[(?![hH]+\]|\$[^-])", t)]


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return token[1:-1] if token[0] == '"' else token.removeprefix("\\")


def _number(number: Decimal, tokens: list[str]) -> str | None:
    """None for a format that would hide digits: scaled, scientific or a fraction."""
    slots = [index for index, token in enumerate(tokens) if token in ("0", "#")]
    is_scaled = slots and tokens[slots[-1] + 1 :][:1] == [","]
    if not slots or is_scaled or {"e", "E", "?"} & {*tokens}:
        return None
    point = tokens.index(".") if "." in tokens else len(tokens)
    value = abs(number * 100 if "%" in tokens else number).normalize()
    whole, _, fraction = f"{value:f}".partition(".")
    pieces = ["" if token in (",", ".", "0", "#") else _literal(token) for token in tokens]
    # Digits fill their slots from the right, and the first slot takes all that are left.
    whole_slots = [slot for slot in slots if slot < point] or [point]
    digits = whole.zfill(tokens[:point].count("0"))
    for slot in reversed(whole_slots[1:]):
        digits, pieces[slot] = digits[:-1], digits[-1:]
    pieces[whole_slots[0]] = digits
    if fraction := fraction.ljust(tokens[point:].count("0"), "0"):
        pieces[slots[-1]] += f".{fraction}"
    return "-" * (number < 0) + "".join(pieces).strip()


def _moment(value: datetime | time | timedelta, tokens: list[str]) -> str | None:
    """None unless the format shows all of the value, and in digits alone."""
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        unshown = {"h": minutes // 60, "minute": minutes % 60, "s": seconds}
    else:
        seconds = value.second + value.microsecond / 1e6
        unshown = {"h": value.hour, "minute": value.minute, "s": seconds}
        if isinstance(value, datetime):
            unshown |= {"y": value.year, "m": value.month, "d": value.day}
    fields = {
        slot: token.strip("[]").lower()
        for slot, token in enumerate(tokens)
        if re.match(r"\[?[a-z]", token, re.IGNORECASE)
    }
    pieces = [*map(_literal, tokens)]
    letters = ["", *(field[0] for field in fields.values()), ""]
    for nth, (slot, field) in enumerate(fields.items(), 1):
        # `m` is the minute after an hour or before a second, and otherwise the month.
        is_minute = field[0] == "m" and (letters[nth - 1] == "h" or letters[nth + 1] == "s")
        amount = unshown.pop("minute" if is_minute else field[0], None)
        if amount is None or amount % 1 or not re.fullmatch("yyyy|[mdhs]{1,2}", field):
            return None
        pieces[slot] = str(int(amount)).zfill(len(field))
    return None if any(unshown.values()) else "".join(pieces)
