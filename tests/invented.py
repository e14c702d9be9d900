"""Miniature releases of UMLS, SNOMED CT and Athena, and an OBO file. Every row is invented."""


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


def meddra_in_umls(*tables):
    """An LLT with a concept of its own, and its PT, which is on two paths."""
    terms = {
        "C9000001": ("PT", "11", "Glass fever"),
        "C9000002": ("LLT", "12", "Window ague"),
        "C9000003": ("OL", "13", "Pane sickness"),
        "C9000004": ("HT", "21", "Brittle heats"),
        "C9000005": ("HT", "22", "Clear troubles"),
        "C9000006": ("HG", "31", "Hot states"),
        "C9000007": ("HG", "32", "Transparent states"),
        "C9000008": ("OS", "41", "Furnace disorders"),
        "C9000009": ("OS", "42", "Optical disorders"),
    }
    atoms = [atom(c, "ENG", "MDR", k, text, term_type=t) for c, (t, k, text) in terms.items()]
    atoms += [atom("C9000001", "RUS", "MDRRUS", "11", "Стеклянная лихорадка")]
    steps = (1, 4), (1, 5), (4, 6), (5, 7), (6, 8), (7, 9)
    rows = {
        "MRCONSO": [*atoms, atom("C9000010", "ENG", "MSH", "D901", "Sand cough")],
        "MRSTY": [f"{cui}|T047|B2|Disease|AT1||\n" for cui in (*terms, "C9000010")],
        "MRREL": [relation(f"C900000{a}", "PAR", f"C900000{b}", "MDR") for a, b in steps]
        + [
            "C9000002|A1|AUI|RQ|C9000001|A2|AUI|classified_as|R1||MDR|MDR|||N||\n",
            "C9000001|A1|AUI|RQ|C9000003|A2|AUI|classifies|R1||MDR|MDR|||N||\n",
        ],
        "MRSAT": ["C9000001|L1|S1|A1|SDUI|11|AT1||MPS|MDR|42|N||\n"],
    }
    return {f"{t}.RRF": "".join(rows[t]).encode() for t in ("MRCONSO", "MRSTY", *tables)}


def rf2(kind, module, columns, rows):
    """Each row starts with its id, its date and whether it is active."""
    lines = [f"id effectiveTime active moduleId {columns}".split()]
    lines += [[*row[:3], 1, *row[3:]] for row in rows]
    content = "".join("\t".join(map(str, line)) + "\r\n" for line in lines)
    return {f"{kind}Snapshot_{module}.txt": content.encode()}


_FULL, _SYNONYM, _LONG_ID = 900000000000003001, 900000000000013009, 999000000000000123
_DESCRIPTION = "conceptId languageCode typeId term"
SNOMED = (
    rf2(
        "sct2_Concept_",
        "INT_20250101",
        "definitionStatusId",
        [(c, 20250101, 1, 1) for c in (1, 2, 3, 4, _LONG_ID)],
    )
    | rf2(
        "sct2_Description_",
        "INT_20250101",
        _DESCRIPTION,
        [
            (11, 20250101, 1, 1, "en", _FULL, "Glass finding (finding)"),
            (21, 20250101, 1, 2, "en", _FULL, "Glass fever (disorder)"),
            (22, 20250101, 1, 2, "en", _SYNONYM, '"Window" ague'),
            (23, 20250101, 1, 2, "en", _SYNONYM, "Vitreous fever"),
            (24, 20250101, 0, 2, "en", _SYNONYM, "Withdrawn name"),
            (31, 20250101, 1, 3, "en", _FULL, "Pane sickness (disorder)"),
            (41, 20250101, 1, 4, "en", _FULL, "Module (core metadata concept)"),
            (51, 20250101, 1, _LONG_ID, "en", _FULL, "Sand (substance)"),
        ],
    )
    | rf2(
        "der2_cRefset_Language",
        "INT_20250101",
        "refsetId referencedComponentId acceptabilityId",
        [
            ("a-1", 20250101, 1, 900000000000508004, 22, 900000000000548007),
            ("a-2", 20250101, 1, 900000000000509007, 23, 900000000000548007),
        ],
    )
    | rf2(
        "sct2_Relationship_",
        "INT_20250101",
        "sourceId destinationId typeId",
        [
            (1, 20250101, 1, 2, 1, 116680003),
            (2, 20250101, 1, 3, 2, 116680003),
            (3, 20250101, 1, _LONG_ID, 1, 246075003),
        ],
    )
)
SNOMED_EXTENSION = (
    rf2("sct2_Concept_", "RU_20260101", "definitionStatusId", [(3, 20260101, 0, 1)])
    | rf2(
        "sct2_Description_",
        "RU_20260101",
        _DESCRIPTION,
        [(25, 20260101, 1, 2, "ru", _SYNONYM, "Стеклянная лихорадка")],
    )
    | rf2(
        "der2_cRefset_Association",
        "RU_20260101",
        "refsetId referencedComponentId targetComponentId",
        [("b-1", 20260101, 1, 900000000000526001, 3, 2)],
    )
)


def athena(later=False):
    """Rows by file. In the `later` one, concept 3 has been replaced by 2."""
    concepts = [
        (0, "No matching concept", "Metadata", "None", "Undefined", "", "0", ""),
        (1, "Glass disorder", "Condition", "SNOMED", "Disorder", "S", "101", ""),
        (2, "Glass fever", "Condition", "SNOMED", "Disorder", "S", "102", ""),
        (3, "Sand cough", "Condition", "SNOMED", "Disorder", "S" * (not later), "103", "U" * later),
        (4, 'Window "ague\\', "Condition", "ICD10", "ICD10 code", "", "Z1", ""),
        (5, "Glazier's syndrome", "Condition", "ICD10", "ICD10 code", "", "Z2", ""),
        (6, "NA", "Drug", "RxNorm", "Ingredient", "S", "106", ""),
        (7, "Russian language", "Language", "SNOMED", "Qualifier Value", "S", "107", ""),
    ]
    related = [
        (4, 2, "Maps to", ""),
        (4, 3, "Maps to", "D"),
        (5, 2, "Maps to", ""),
        (5, 3, "Maps to", ""),
    ]
    related += [
        (2, 1, "Is a", ""),
        (1, 2, "Subsumes", ""),
        *[(3, 2, "Concept replaced by", "")] * later,
    ]
    header = "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept"
    return {
        "CONCEPT": [[*header.split(), "concept_code", "invalid_reason"], *concepts],
        "CONCEPT_RELATIONSHIP": [
            ("concept_id_1", "concept_id_2", "relationship_id", "invalid_reason"),
            *related,
        ],
        "CONCEPT_SYNONYM": [
            ("concept_id", "concept_synonym_name", "language_concept_id"),
            (2, "Steklyannaya likhoradka", 7),
        ],
        "VOCABULARY": [("vocabulary_id", "vocabulary_version"), ("None", f"v5.0 {1 + later}")],
    }


def tab_separated(tables):
    lines = {
        name: ("\t".join(map(str, row)) + "\n" for row in rows) for name, rows in tables.items()
    }
    return {f"{name}.csv": "".join(rows).encode() for name, rows in lines.items()}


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
