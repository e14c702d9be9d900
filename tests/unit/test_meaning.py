"""What look-up may call a match, and what it must not. The pairs are model-labelled."""

import random
import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linker.tables.reading.roles import read_table
from linker.text.abbreviations import definitions, expand
from linker.text.equivalence.meaning import same_meaning
from linker.text.stored.normalisers import newest_normaliser

MEDICAL = newest_normaliser()

SAME = """
    Parkinson‘s disease = Parkinson's disease; Graves' disease = Graves disease
    Bell´s palsy = Bell palsy; 5′-nucleotidase = 5'-nucleotidase; 3-prime end = 3' end
    Følling disease = Folling disease; œdema = edema; Sjoegren syndrome = Sjögren syndrome
    Weißenbacher syndrome = Weissenbacher syndrome; Ménière disease = Meniere disease
    IFN-ß = IFN-beta; ɑ-fetoprotein = alpha fetoprotein; αβ T cell = alpha beta T cell
    TNFα = TNF-alpha; ω-3 acid = omega-3 acid; β-блокаторы = бета-блокатор
    generalised anxiety = generalized anxiety; paralysed limb = paralyzed limb
    haemolytic anaemia = hemolytic anemia; nerve fibres = nerve fiber; body odour = body odor
    gastro-oesophageal reflux = gastroesophageal reflux; grey matter = gray matter
    calyces = calyx; diverticula = diverticulum; stenoses = stenosis; foramina = foramen
    carcinomata = carcinoma; appendices = appendix; fungi = fungus; vertebrae = vertebra
    abscesses = abscess; hexoses = hexose; phalanges = phalanx; testes = testis; ova = ovum
    anti-coagulant = anticoagulant; heart burn = heartburn; postoperative pain = post-operative pain
    сердечнососудистая система = сердечно-сосудистая система; Ig G = IgG
    non- Hodgkin lymphoma = non-Hodgkin lymphoma
    желудочно- кишечный тракт = желудочно-кишечный тракт
    stage IIIb melanoma = melanoma stage 3B; factor Xa = factor 10a; MEN IIa = MEN 2A
    ХСН IIА стадии = ХСН 2А стадии; collagen IV = collagen 4; ataxia type XXI = ataxia type 21
    диабет II-го типа = диабет 2 типа; type two diabetes = diabetes, type 2
    metformin HCl = metformin hydrochloride; diclofenac Na = diclofenac sodium
    imatinib mesilate = imatinib mesylate; cetirizine 2HCl = cetirizine dihydrochloride
    CD8-positive T cells = CD8+ T cell; Rh-ve blood = Rh negative blood
    ER(-) tumor = ER-negative tumor
    CD20-негативная лимфома = CD20- лимфома; stenosis more than 50% = stenosis > 50 percent
    loss >= 10% = loss ≥ 10%; CD25+ CD4+ cell = CD25-positive CD4-positive cell
    digoxin .25 mg = digoxin 0.25 mg; heparin 5,000 units = heparin 5000 unit
    atropine 1.0mg = atropine 1 mg; кальцитриол 0,25 мкг = кальцитриол 0.25 мкг
    misoprostol 200 ug = misoprostol 200 micrograms; 5 mg diazepam = diazepam 5 mg
    Aspirin [Chemical/Ingredient] = aspirin; [D]Cough = cough; Tylenol(TM) = Tylenol
    anaemia NOS = anemia; gastritis, unspecified = gastritis; гастрит неуточнённый = гастрит
    Leukemia, Myeloid, Acute = acute myeloid leukemia; Lymphoma, B-Cell = B cell lymphoma
    malignant neoplasm of the breast = malignant breast neoplasm; pain abdominal = abdominal pain
    type 2 diabetes mellitus = Diabetes Mellitus, Type 2; alpha interferon = interferon alpha
    blood pressure increased = increased blood pressure; fracture of femur = Fracture, Femur
    ишемической болезни сердца = сердца болезнь ишемическая; хлорида натрия = натрия хлорид
    опухоль тонкого кишечника = кишечника тонкого опухоль; нейробластомой = нейробластома
    second degree burn = burn, 2nd degree; аутоантител = аутоантитела; TGFΒ = TGF-beta
    losartan K = losartan potassium; бета блокатор = бетаблокатор; aluminium = aluminum
    вирусный гепатит В = гепатит B вирусный; нейтрофилией = нейтрофилия
"""
DIFFERENT = """
    NOS activity = activity; absence of seizures = absence seizures; aids = aid
    loss of function = loss function; absence of epilepsy = Epilepsy, Absence
    CD34- cells = CD34 cells; CD4-CD8+ cell = CD4 CD8+ cell; Rh- blood = Rh+ blood
    CD4+ CD8- cell = CD8+ CD4- cell; base excess -5 = base excess 5
    .25 mg = 25 mg; 10³ cells = 103 cells; 1½ tablets = 11/2 tablets; titer 1:2 = titer 1-2
    2,5-dimethylfuran = 2.5-dimethylfuran; 1,500 mg = 1.5 mg; 5 mcg = 5 mg
    3'-deoxyadenosine = 3-deoxyadenosine; o,p'-DDT = o,p-DDT; 4''-epimer = 4'-epimer
    pH ≤ 7 = pH < 7; ↓ appetite = ↑ appetite; A→G variant = G→A variant
    астроцитома = астроцит; базофилия = базофил; хондробластома = хондробласт
    рак 3Б стадии = рак 3В стадии; ammonia = ammonium; protein S = proteins; a typical = atypical
    type 1 grade 2 = type 2 grade 1; interleukin 1 receptor = interleukin receptor 1
    left weakness right numbness = right weakness left numbness; trisomy X = trisomy 10
    ER positive PR negative = PR positive ER negative
    высокий калий низкий натрий = высокий натрий низкий калий
    AST/ALT ratio = ALT/AST ratio; host versus graft = graft versus host
    rod cone dystrophy = cone rod dystrophy
    палочко-колбочковая дистрофия = колбочково-палочковая дистрофия
    lateral branch of medial nerve = medial branch of lateral nerve
    anemia due to infection = infection due to anemia
    височный отросток скуловой кости = скуловой отросток височной кости
    gangliosidosis GM2, type 1 = gangliosidosis GM1, type 2
    ~5 mg = 5 mg; heart murmur - = heart murmur; Cl- channel = Cl channel
    (-)-ofloxacin = ofloxacin; (+)-catechin = (-)-catechin; (R)-warfarin = warfarin
    fracture without dislocation = dislocation without fracture
"""


def pairs(text):
    return [pair.strip().split(" = ") for pair in re.split("[;\n]", text) if pair.strip()]


def is_found(mention, name, normaliser=MEDICAL):
    shared = set(normaliser.mention_keys(mention)) & set(normaliser.name_keys(name))
    return bool(shared) or normaliser.norm(mention) == normaliser.norm(name)


@pytest.mark.parametrize(("mention", "name"), pairs(SAME))
def test_spellings_of_one_thing_are_found_and_confirmed(mention, name):
    assert (is_found(mention, name), same_meaning(mention, name)) == (True, True)


@pytest.mark.parametrize(("a", "b"), pairs(DIFFERENT))
def test_different_things_neither_match_nor_share_a_normal_form(a, b):
    assert (same_meaning(a, b), same_meaning(b, a)) == (False, False)
    assert MEDICAL.norm(a) != MEDICAL.norm(b)


@given(st.lists(st.text(max_size=5) | st.text("аевсХIiVxofαß12-+(),./'²", max_size=4)), st.data())
def test_any_text_means_itself_and_no_text_with_another_number(words, data):
    text, shuffled = " ".join(words), " ".join(data.draw(st.permutations(words)))
    assert same_meaning(text, f"{text} ")
    assert not same_meaning(f"dose 7654 of {text}", f"dose 7655 of {shuffled}")


NUMBER = re.compile(r"(?<![\d.,])\d+(?![\d.,]\d|\d)")
VALUE = re.compile(r"\b(positive|negative|left|right|high|low)\b")
OPPOSITES = {"+": "-", "<": ">", ">": "<", "≥": "≤", "≤": "≥", "'": ""}
SIGN = re.compile(r"(?<=\d)\+(?= |$)|[<>≥≤](?= ?\d)|(?<=\d)'(?=[-,])")


def spoilt(name, rng):
    """The name with another number, with another sign, and with two values exchanged."""
    numbers = list(NUMBER.finditer(name))
    if numbers:
        at = rng.choice(numbers)
        yield f"{name[: at.start()]}{int(at[0]) + rng.randint(1, 9)}{name[at.end() :]}"
    if sign := SIGN.search(name):
        yield name[: sign.start()] + OPPOSITES[sign[0]] + name[sign.end() :]
    for values in (
        numbers,
        list(re.finditer(r"\b(positive|negative|left|right|high|low)\b", name)),
    ):
        if len(values) > 1:
            a, b = sorted(rng.sample(values, 2), key=re.Match.start)
            if a[0] != b[0]:
                yield name[: a.start()] + b[0] + name[a.end() : b.start()] + a[0] + name[b.end() :]


@pytest.mark.slow
def test_a_real_name_with_a_value_changed_never_matches_the_original(shared):
    rng, rows = random.Random(0), read_table(shared / "data/wide_vocab.tsv.gz").rows("name")
    changed = [(row.cells["name"], text) for row in rows for text in spoilt(row.cells["name"], rng)]
    sample = rng.sample(changed, 15_000)
    assert [(name, text) for name, text in sample if same_meaning(text, name)] == []


@pytest.mark.parametrize(
    ("text", "short", "long"),
    [
        ("Риск при сахарном диабете (далее по тексту – СД) выше.", "СД", "сахарном диабете"),
        ('Heart failure (hereinafter referred to as "HF") is common.', "HF", "Heart failure"),
        ("We saw atrial fibrillation, or AF, twice.", "AF", "atrial fibrillation"),
        ("Lung cancer [3, 7-9] (LC) kills.", "LC", "Lung cancer"),
        ("BP = blood pressure; HR = heart rate.", "HR", "heart rate"),
        (
            "Abbreviations: CKD, chronic kidney disease; ECG, electrocardiogram; n, number.",
            "ECG",
            "electrocardiogram",
        ),
        ("ТЭЛА — тромбоэмболия легочной артерии.", "ТЭЛА", "тромбоэмболия легочной артерии"),
        (
            "COPD stands for chronic obstructive pulmonary disease.",
            "COPD",
            "chronic obstructive pulmonary disease",
        ),
        ("With non-\r\nHodgkin\r\nlymphoma\r\n(NHL).", "NHL", "non-Hodgkin lymphoma"),
        ("Heart\n\nfailure (HF).", "HF", None),
        ("She had AF, and fainted later.", "AF", None),
        ("CT: no fracture.", "CT", None),
    ],
)
def test_more_ways_to_define_an_abbreviation(text, short, long):
    assert expand(short, definitions(text)) == long


@pytest.mark.parametrize(("width", "line_end"), [(40, "\n"), (72, "\r\n")])
@pytest.mark.slow
def test_hard_wrapped_text_loses_no_definition(shared, width, line_end):
    lost, total = [], 0
    for path in sorted(shared.glob("data/*/texts/*.txt")):
        text = path.read_text("utf-8")
        lines = (textwrap.wrap(line, width, break_long_words=False) for line in text.split("\n"))
        wrapped = definitions(line_end.join(line_end.join(part) for part in lines))
        total += len(defined := definitions(text))
        lost += [(path.name, short) for short in defined if wrapped.get(short) != defined[short]]
    assert (lost, total > 1000) == ([], True)
