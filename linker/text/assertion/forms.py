"""The ticks and signs of forms, put into the words that cues know. No offset changes."""

import re

_TICKED, _BLANK = r"(?:[☒☑✓✔■●]|\[[xXхХvV+✓]\]|\([xXхХ]\))", r"(?:[☐□○]|\[ ?\]|\( \))"
_YES_OR_NO = r"(?i:yes|no|да|нет|y|n)\b"
_BOX_FIRST = rf"(?:{_TICKED}|{_BLANK}) ?{_YES_OR_NO}"
_BOX_LAST = rf"\b{_YES_OR_NO} ?(?:{_TICKED}|{_BLANK})"
_CHOICE = re.compile(rf"{_BOX_FIRST}[ \t/]{{1,9}}{_BOX_FIRST}|{_BOX_LAST}[ \t/]{{1,9}}{_BOX_LAST}")
_TICKED_YES = {
    True: re.compile(rf"{_TICKED} ?(?i:yes|да|y)\b"),
    False: re.compile(rf"(?i:yes|да|y) ?{_TICKED}"),
}
_BOX = re.compile(f"({_TICKED})|{_BLANK}")
_SIGN = re.compile(r"\([-–—−+]\)(?= ?[^\W\d])|(?<![^\s:,;])[-–—−+](?=[^\W\d]{2})(?!ve\b)")
_LEADING_SIGN = re.compile(
    r"(?:^|[:,;.] ?)(?:\([-–—−+]\) ?[^\W\d]{2}|\+[^\W\d]{2})|[:,;] [-–—−][^\W\d]{2}"
)
_MAY_BE_FORM = re.compile(r"[☒☑✓✔■☐□\[+]|\([-–—−xXхХ ]\)|[:,;] [-–—−][^\W\d]")


def with_forms_read(text: str) -> str:
    """`☐ Yes ☒ No` becomes `: no`. A blank box or a leading minus becomes `☐`, and a tick `☒`."""
    if not _MAY_BE_FORM.search(text):
        return text
    lines = _BOX.sub(_box, _CHOICE.sub(_answer, text)).splitlines(keepends=True)
    return "".join(_SIGN.sub(_sign, line) if _has_leading_signs(line) else line for line in lines)


def _answer(choice: re.Match[str]) -> str:
    """A question with no tick has no answer, so its subject stays uncertain."""
    is_yes = _TICKED_YES[not choice[0][0].isalpha()].search(choice[0])
    answer = ": yes" if is_yes else ": no" if re.search(_TICKED, choice[0]) else "?"
    return answer.ljust(len(choice[0]))


def _box(box: re.Match[str]) -> str:
    return ("☒" if box[1] else "☐").ljust(len(box[0]))


def _has_leading_signs(line: str) -> bool:
    """In `Fever: -cough` the dash may be a bullet, so a bare one needs a plus or a second one."""
    leading = _LEADING_SIGN.search(line)
    return bool(leading and ("(" in leading[0] or "+" in line or "ROS" in line))


def _sign(sign: re.Match[str]) -> str:
    return ("☒" if "+" in sign[0] else "☐").ljust(len(sign[0]))
