"""The synthetic vocabulary as a UMLS subset, with the parts that make a real release heavy.

A name has about two atoms, from sources with their own codes, and a fifth of the atoms are
suppressed. MRREL has four rows an atom, a quarter of them in the hierarchy. MRCUI has 3.8 million
rows, as one real subset's does, and nearly all say SUBX.
"""

import random
from itertools import groupby, islice
from pathlib import Path

from synthetic import Vocabulary

MRCUI_ROWS = 3_800_000
TYPES = {
    "DISO": ["T047", "T033", "T191", "T184", "T046"],
    "CHEM": ["T121", "T109", "T116", "T200"],
    "ANATOMY": ["T023", "T029", "T030"],
}
SOURCES = {
    "ENG": {"SNOMEDCT_US": 25, "MSH": 20, "MEDCIN": 15, "NCI": 12, "RXNORM": 10, "MDR": 8}
    | {"ICD10CM": 5, "CHV": 3, "OMIM": 2},
    "RUS": {"MSHRUS": 3, "MDRRUS": 2},
}


def atoms(vocabulary):
    """Endless rows of MRCONSO, each with its concept and group."""
    rng = random.Random(3)
    for cui, names in groupby(vocabulary.rows(10**9), lambda row: row[0]):
        for place, (_, lang, group, name) in enumerate(names):
            sources = rng.choices([*SOURCES[lang]], [*SOURCES[lang].values()], k=rng.randint(1, 3))
            for copy, source in enumerate(sources):
                first = place == copy == 0
                text = rng.choice([name, name, name.capitalize(), name.title()])
                kind = "PT" if first else "LLT" if source.startswith("MDR") else "SY"
                code = f"{cui[1:]}{rng.choice('0001')}"
                suppress = "N" if first else rng.choices("NOEY", [76, 18, 2, 4])[0]
                status = "P|L1|PF|S1|Y" if first else "S|L1|VO|S1|N"
                row = f"{cui}|{lang}|{status}|A1||||{source}|{kind}|{code}|{text}|0|{suppress}||\n"
                yield cui, group, source, row


def write_release(vocabulary: Vocabulary, folder: Path, rows: int, changed=0.0, mrcui=MRCUI_ROWS):
    """With `changed`, that share of the atoms is split between new names and removals."""
    folder.mkdir()
    rng, luck, last = random.Random(4), random.Random(5), None
    with (
        (folder / "MRCONSO.RRF").open("w", encoding="utf-8") as names,
        (folder / "MRSTY.RRF").open("w") as types,
        (folder / "MRREL.RRF").open("w") as relations,
    ):
        for cui, group, source, row in islice(atoms(vocabulary), rows):
            if (chance := luck.random()) >= changed / 2:
                names.write(row)
            if changed / 2 <= chance < changed:
                cells = row.split("|")
                cells[14] = vocabulary.name(luck, int(cui[1:]), cells[1])
                names.write("|".join(cells))
            if cui != last:
                for tui in rng.sample(TYPES[group], rng.choice([1] * 5 + [2])):
                    types.write(f"{cui}|{tui}|B2|Type|AT1||\n")
            last = cui
            for _ in range(2):
                other = f"C{rng.randint(1, int(cui[1:])):07}"
                there, back = rng.choice([("PAR", "CHD"), ("RO", "RO"), ("RB", "RN"), ("SY", "SY")])
                for one, relation, two in ((cui, there, other), (other, back, cui)):
                    pair = f"{one}|A1|AUI|{relation}|{two}|A2|AUI"
                    relations.write(f"{pair}||R1||{source}|{source}|||N||\n")
    concepts = int(last[1:])
    with (folder / "MRCUI.RRF").open("w") as retired:
        for number in range(concepts + 1, concepts + 1 + mrcui):
            relation = rng.choices(["SUBX", "DEL", "SY", "RO"], [88, 7, 4, 1])[0]
            other = f"C{rng.randint(1, concepts):07}" if relation in ("SY", "RO") else ""
            retired.write(f"C{number:07}|2024AA|{relation}|||{other}|{'Y' * bool(other)}|\n")
