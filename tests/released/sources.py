"""The invented sources of a recorded index. They hold what a conversion could get wrong."""

import random
import shutil
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
MENTION_HEADER = ("document_id", "text", "entity_type", "spans", "UMLS_CUI")
MATERIALS = ["tin", "oak", "silk", "clay", "wool", "zinc", "teak", "felt", "jade", "wax"]
PALSIES = {f"C90003{n:02}": f"{material} palsy" for n, material in enumerate(MATERIALS)}


def atom(cui, lang, source, code, text, term_type="PT", preferred=False, suppress="N"):
    status = "P|L1|PF|S1|Y" if preferred else "S|L2|VO|S2|Y"
    return f"{cui}|{lang}|{status}|A1||||{source}|{term_type}|{code}|{text}|0|{suppress}||"


ATOMS = [
    # Obsolete codes, levels, and codes that are not in alphabetical order.
    atom("C9000001", "ENG", "SNOMEDCT_US", "100", "Window ague", "OAP", suppress="O"),
    atom("C9000001", "ENG", "SNOMEDCT_US", "300", "Glass fever"),
    atom("C9000001", "ENG", "SNOMEDCT_US", "200", "GLASS FEVER", "SY"),
    atom("C9000001", "ENG", "MDR", "19000001", "Pane fever", "LLT"),
    atom("C9000001", "ENG", "MDR", "19000003", "Vitreous Fever", "LLT", preferred=True),
    atom("C9000001", "ENG", "MDR", "19000002", "Glass fever"),
    atom("C9000001", "RUS", "MSHRUS", "D901", "Лихорадка стеклянная", preferred=True),
    atom("C9000001", "RUS", "MSHRUS", "D901", "стеклянные лихорадки", "SY"),
    # Tied names, whose order is not that of their concepts.
    atom("C9000003", "ENG", "MSH", "D903", "Shard sickness"),
    atom("C9000002", "ENG", "MSH", "D902", "Shard sickness"),
    atom("C9000002", "ENG", "MSH", "D902", "Glass cough"),
    atom("C9000002", "RUS", "MSHRUS", "D902", "Кашель стеклянный"),
    # An English synonym that is also the only German name.
    atom("C9000005", "ENG", "MSH", "D905", "Polishing agent"),
    atom("C9000004", "ENG", "MSH", "D904", "Polishing agent"),
    atom("C9000004", "ENG", "MSH", "D904", "Vitrol"),
    atom("C9000004", "GER", "MSHGER", "D904", "Vitrol"),
    # The two versions of the medical normaliser differ on these.
    atom("C9000005", "ENG", "MSH", "D905", "Glazepam .5 mg"),
    atom("C9000006", "ENG", "MSH", "D906", "Glazepam 5 mg"),
    atom("C9000006", "ENG", "MSH", "D906", "↓ glazepam level"),
    # So many names and codes that most points have only some of the codes.
    *(atom("C9000020", "ENG", "LNC", f"L{n}", f"Lens test {n % 21}", "LN") for n in range(960)),
    *(atom(cui, "ENG", "MSH", f"D{cui[-3:]}", name, "MH", True) for cui, name in PALSIES.items()),
]
TYPES = {
    "T047": ["C9000001", "C9000003", "C9000020", *PALSIES],
    "T184": ["C9000001", "C9000002"],
    "T121": ["C9000003", "C9000004", "C9000005", "C9000006"],
}
PARENTS = [("C9000001", "C9000003", "MSH"), ("C9000002", "C9000001", "SNOMEDCT_US")]
RETIRED = [
    "C9000007|2020AA|SY|||C9000008|N|",
    "C9000008|2024AA|SY|||C9000001|Y|",
    "C9000009|2021AB|DEL|||||",
    "C9000010|2021AB|RB|||C9000001|Y|",
]
MORE_NAMES = [
    ("CUI", "lang", "semantic_type", "concept_name"),
    ("C9000030", "ENG", "DISO", "frosted skin"),
    ("C9000001", "ENG", "DISO", "Glass fever"),
]
ALIASES = [
    ("alias", "target"),
    ("Glazex", "C9000005"),
    ("Глазекс Дуо", "C9000005 + C9000006"),
    ("Wax palsy", "C9000300"),
]


def write_sources(folder):
    tables = {
        "MRCONSO": ATOMS,
        "MRSTY": [f"{cui}|{tui}|B2|Type|AT1||" for tui, cuis in TYPES.items() for cui in cuis],
        "MRREL": [f"{c}|A1|SDUI|PAR|{p}|A2|SDUI||R1||{s}|{s}|||N||" for c, p, s in PARENTS],
        "MRCUI": RETIRED,
    }
    (folder / "META").mkdir()
    for name, lines in tables.items():
        (folder / "META" / f"{name}.RRF").write_text("\n".join(lines) + "\n", "utf-8")
    later_files = shutil.ignore_patterns("smq_*")
    shutil.copytree(EXAMPLES / "meddra" / "1.0", folder / "meddra", ignore=later_files)
    write_rows(folder / "more.tsv", MORE_NAMES)
    write_rows(folder / "aliases.tsv", ALIASES)
    noisy = [(name, cui) for name, cui in zip(PALSIES.values(), reversed(PALSIES), strict=True)]
    noisy += [("frosted skin", "C9000002"), ("Shard sickness", "C9000001")]
    rows = [(f"n{n}_en", text, "DISO", f"0-{len(text)}", c) for n, (text, c) in enumerate(noisy)]
    write_rows(folder / "noisy.tsv", [MENTION_HEADER, *rows])
    write_gold(folder)


def write_gold(folder):
    """Thirty notes, which are enough for a fit and a tagger."""
    mentions = [
        *((name, cui) for cui, name in PALSIES.items()),
        *((text, "C9000001") for text in ("glass fevers", "pane ague", "Pane ague", "PANE AGUE")),
        ("стеклянной лихорадки", "C9000001"),
        ("glass cough", "C9000002"),
        ("wobblitis", "C9000040"),
    ]
    rng, rows = random.Random(0), []
    (folder / "texts").mkdir()
    for number in range(30):
        note = ""
        for text, cui in [*rng.sample(mentions, 7), (f"violin {number}", "CUILESS")]:
            note += rng.choice(["Her notes mention ", "We then discussed ", "The chart lists "])
            rows.append((f"{number}_en", text, "DISO", f"{len(note)}-{len(note + text)}", cui))
            note += text + rng.choice([". ", " today. "])
        (folder / "texts" / f"{number}_en.txt").write_text(note, "utf-8")
    write_rows(folder / "gold.tsv", [MENTION_HEADER, *rows])


def write_rows(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
