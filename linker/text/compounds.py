"""The Greek and Latin compounds for which lay people use two words: `vomiting blood`."""

import re
from functools import lru_cache
from itertools import permutations

from linker.text.content import content_words

_BLOOD = "blood(?:y)?|кровь|кровавый|кровяной"
_FEWER = "(?:decreas|reduc|diminish).*|low|less|(?:с|по)ниж.*|уменьш.*|низкий"
_MORE = "(?:increas|excess|elevat).*|high|profuse|повыш.*|усил.*|избыточ.*|высокий|обильный"
_FAST, _SLOW = "fast|rapid|racing|учащ.*|частый|быстрый", "slow(?:ed)?|замедл.*|уреж.*|редкий"
_HARD = "difficult.*|trouble|затрудн.*|трудно(?:сть)?"
_PAIN = "pain(?:ful)?|ach(?:e|ing)|боль|бол[ия]т|болезненный"
_ORGANS = {
    "my": "muscle|muscular|мышца|мышечный", "arthr": "joint|сустав(?:ной)?",
    "neur": "nerve|нерв", "gloss": "tongue|язык", "ot": "ear|ухо", "mast": "breast",
}  # fmt: skip
_INFLAMED_ORGANS = _ORGANS | {
    "gastr": "stomach|желудок", "hepat": "liver|печень", "nephr": "kidney|почка",
    "dermat": "skin|кожа", "cyst": "bladder", "gingiv": "gum|десна", "phleb": "vein|вена",
    "pharyng": "throat|горло|глотка", "pancreat": "pancreas", "encephal": "brain",
}  # fmt: skip
_PARTS: dict[tuple[str, str], dict[str, str]] = {
    ("emesis", "vomit.*|рвот.*"): {"hemat": _BLOOD},
    ("ptysis", "cough.*|spit.*|кашель|кашл.*|(?:от)?харк.*"): {"hemo": _BLOOD},
    ("uria", "urin.*|моча|мочеиспускание"): {
        "hemat": _BLOOD, "dys": f"{_PAIN}|{_HARD}", "protein": "protein|белок", "py": "pus|гной",
    },
    ("hidrosis", "sweat.*|perspir.*|пот|потоотделение|потливость"): {
        "hypo": _FEWER, "hyper": _MORE,
    },
    ("pnea", "breath.*|дыхание|дышать"): {"tachy": _FAST, "brady": _SLOW, "dys": _HARD},
    ("cardia", "heartbeat|pulse|пульс|сердцебиение"): {"tachy": _FAST, "brady": _SLOW},
    ("phagia", "swallow.*|глотание|глотать"): {"dys": _HARD, "odyno": _PAIN},
    ("glycemia", "sugar|glucose|сахар|глюкоза"): {"hypo": _FEWER, "hyper": _MORE},
    ("algia", _PAIN): _ORGANS,
    ("itis", "inflam.*|воспал.*"): _INFLAMED_ORGANS,
}  # fmt: skip
_COMPOUNDS = [
    (re.compile(end_words), re.compile(start_words), start + end)
    for (end, end_words), starts in _PARTS.items()
    for start, start_words in starts.items()
]
_ANY_END = re.compile("|".join(words for _, words in _PARTS))
_MOST_WORDS = 6


@lru_cache(maxsize=50_000)
def compounds_for(text: str) -> list[str]:
    """In English, for a text that has just the two words."""
    words = content_words(text) if text.count(" ") < _MOST_WORDS else ()
    lemmas = [word.lemma for word in words if not word.is_degree]
    return [
        compound
        for one, other in (permutations(lemmas) if len(lemmas) == 2 else ())
        if _ANY_END.fullmatch(one)
        for end, start, compound in _COMPOUNDS
        if end.fullmatch(one) and start.fullmatch(other)
    ]
