"""A miniature UMLS release and OBO file. Every row is invented."""


def atom(cui, lang, source, code, text, preferred=False, suppress="N", term_type="PT"):
    status = "P|L1|PF|S1|Y" if preferred else "S|L2|VO|S2|Y"
    return f"{cui}|{lang}|{status}|A1||||{source}|{term_type}|{code}|{text}|0|{suppress}||\n"


TABLES = {
    "MRCONSO": "".join(
        [
            atom("C9000001", "ENG", "SNOMEDCT_US", "111", "Glass fever (disorder)"),
            atom("C9000001", "ENG", "MSH", "D901", "Vitreous Fever", preferred=True),
            atom("C9000001", "ENG", "ICD10", "Z99.1", '"Window" ague', suppress="O"),
            atom("C9000001", "RUS", "MSHRUS", "D901", "Лихорадка стеклянная", preferred=True),
            atom("C9000002", "FRE", "MSHFRE", "D902", "NA"),
            atom("C9000003", "ENG", "MTH", "NOCODE", "Polishing"),
        ]
    ).encode(),
    "MRSTY": b"C9000001|T047|B2|Disease|AT1||\nC9000002|T196|A1|Element|AT2||\n"
    b"C9000003|T061|B1|Procedure|AT3||\n",
    "MRCUI": b"C9000007|2020AA|SY|||C9000008|N|\nC9000008|2024AA|SY|||C9000001|Y|\n"
    b"C9000009|2021AB|DEL|||||\nC9000010|2021AB|RB|||C9000001|Y|\n"
    b"C9000011|2024AA|SUBX|||||\nC9000012|2024AA|SUBX|||C9000012|N|\n",
}


PLAIN = {f"{table}.RRF": content for table, content in TABLES.items()}


def relation(cui, kind, other, source="MSH", suppress="N"):
    return f"{cui}|A1|SDUI|{kind}|{other}|A2|SDUI||R1||{source}|{source}|||{suppress}||\n"


FEVERS = [f"C90001{n:02}" for n in range(30)]


def coded_release(later=False):
    """Thirty fevers, six of them in MedDRA, around two concepts with many codes."""
    first = "Crystal Fever" if later else "Vitreous Fever"
    atoms = [
        atom("C9000001", "ENG", "SNOMEDCT_US", "100", "Window ague", suppress="O", term_type="OAP"),
        atom("C9000001", "ENG", "SNOMEDCT_US", "200", "Old glass fever", suppress="O"),
        atom("C9000001", "ENG", "SNOMEDCT_US", "200", "Glass fever", suppress="E"),
        atom("C9000001", "ENG", "MDR", "19000001", "Pane fever", term_type="LLT"),
        atom("C9000001", "ENG", "MDR", "19000002", "Glass fever", term_type="LLT"),
        atom("C9000001", "ENG", "MDR", "19000002", "Glass fever"),
        atom("C9000001", "ENG", "MSH", "D901", first, preferred=True, term_type="MH"),
        atom("C9000001", "RUS", "MSHRUS", "D901", "Лихорадка стеклянная", preferred=True),
        atom("C9000002", "ENG", "MDR", "19000003", "Glass cough", suppress="O", term_type="OL"),
        atom("C9000002", "ENG", "SNOMEDCT_US", "101" if later else "100", "Glass cough"),
        atom("C9000001" if later else "C9000002", "ENG", "MTH", "NOCODE", "Shard sickness"),
        *(
            atom(cui, "ENG", "MSH" if n % 5 else "MDR", f"1800{n}", f"Fever of kind {n}")
            for n, cui in enumerate(FEVERS)
            if (n not in (1, 2) if later else n != 3)
        ),
    ]
    types = {"C9000001": "T047", "C9000002": "T184"} | dict.fromkeys(FEVERS, "T047")
    relations = [
        relation("C9000001", "PAR", FEVERS[0]),
        relation(FEVERS[0], "CHD", "C9000001"),
        relation("C9000001", "CHD", "C9000002", "SNOMEDCT_US"),
        relation("C9000001", "PAR", "C9000002", "MDR"),
        relation("C9000001", "PAR", "C9000001"),
        relation("C9000001", "PAR", "C9999999"),
        relation("C9000001", "PAR", FEVERS[4], suppress="O"),
        relation("C9000001", "RO", FEVERS[5]),
        relation("", "PAR", "C9000001"),
    ]
    tables = {
        "MRCONSO": atoms,
        "MRSTY": [f"{cui}|{tui}|B2|Disease|AT1||\n" for cui, tui in types.items()],
        "MRREL": relations,
        "MRCUI": [f"{FEVERS[1]}|2026AA|SY|||{FEVERS[0]}|Y|\n"] * later,
    }
    return {f"{name}.RRF": "".join(rows).encode() for name, rows in tables.items()}


def saved(folder, files):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


OBO = """format-version: 1.2

[Term]
id: XO:1
name: Glass fever
synonym: "Window \\"ague\\"" EXACT []
synonym: "Fever" BROAD []
xref: UMLS:C9000001
xref: MSH:D901

[Term]
id: XO:2
name: Unmapped fever
alt_id: XO:9
is_a: XO:1 ! Glass fever
is_a: XO:3

[Term]
id: XO:3
name: obsolete Old fever
xref: UMLS:C9000003
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""
