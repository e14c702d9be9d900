"""What a note says of a drug or a disease. The sentences and their labels are model-written.

Each mention stands in square brackets, with what is expected of it after a bar.
"""

import re

import pytest
from support import load, vocabulary

from linker import Linker

DRUGS = (
    "warfarin/варфарин metformin/метформин lisinopril/лизиноприл losartan/лозартан "
    "penicillin/пенициллин atorvastatin/аторвастатин apixaban/апиксабан digoxin/дигоксин "
    "ibuprofen/ибупрофен insulin/инсулин vancomycin/ванкомицин amlodipine/амлодипин"
)
DISEASES = (
    "influenza/грипп tuberculosis/туберкулез hepatitis_B/гепатит_B hypertension/гипертензия "
    "portal_hypertension/портальная_гипертензия diabetes/диабет fever/лихорадка cough/кашель "
    "diabetes_insipidus/несахарный_диабет asthma/астма cardiac_asthma/сердечная_астма "
    "pneumonia/пневмония lobar_pneumonia/долевая_пневмония nausea/тошнота measles/корь "
    "anemia/анемия edema/отек stroke/инсульт HIV/ВИЧ lung_cancer/рак_легкого "
    "non-small_cell_lung_cancer/немелкоклеточный_рак_легкого pain/боль"
)
SENTENCES = {
    "taken": """
She remains on [warfarin|taken] for her valve.
Home medications: [metformin|taken] 500 mg twice daily, [lisinopril|taken] 10 mg.
We will start [apixaban|taken] tonight.
Past medical history: diabetes, controlled with [insulin|taken].
The dose of [amlodipine|taken] was increased to 10 mg.
[Atorvastatin|taken] was restarted last week.
He has never missed a dose of [digoxin|taken].
Do not stop [warfarin|taken] before the visit.
Регулярно получает [метформин|taken] по 1000 мг вечером.
К терапии добавлен [амлодипин|taken] 5 мг.
Рекомендовано продолжить прием [аторвастатина|taken].
Анамнез заболевания: с 2015 года и по настоящее время принимает [варфарин|taken].
Доза [лозартана|taken] увеличена до 100 мг.
Прием [дигоксина|taken] возобновлен.
""",
    "stopped": """
[Lisinopril|stopped] was discontinued because of a cough, and [losartan|taken] was begun.
He came off [warfarin|stopped] in May.
She no longer uses [ibuprofen|stopped].
Transitioned from [warfarin|stopped] to [apixaban|taken].
Completed a ten-day course of [vancomycin|stopped].
[Losartan|taken] was substituted for [lisinopril|stopped].
Previously treated with [metformin|stopped].
[Метформин|stopped] отменен из-за тошноты.
Самостоятельно прекратила прием [аторвастатина|stopped].
Переведен с [варфарина|stopped] на [апиксабан|taken].
Вместо [лизиноприла|stopped] назначен [лозартан|taken].
Ранее получал [дигоксин|stopped].
Перестал пить [амлодипин|stopped] месяц назад.
""",
    "considered": """
We may add [insulin|considered] at the next visit.
Discussed the risks and benefits of [apixaban|considered].
If the pressure stays high, start [amlodipine|considered].
She would be a candidate for [atorvastatin|considered].
Рассмотреть вопрос о назначении [апиксабана|considered].
При неэффективности диеты добавить [метформин|considered].
Планируется перевод на [инсулин|considered].
Обсуждалось назначение [дигоксина|considered].
""",
    "withheld": """
Patient declines [insulin|withheld].
[Metformin|withheld] is on hold for the contrast study.
He was told to stay away from [ibuprofen|withheld].
Not a candidate for [warfarin|withheld] because of falls.
Holding [lisinopril|withheld] given the creatinine.
От приема [аторвастатина|withheld] категорически отказывается.
Избегать приема [ибупрофена|withheld].
Назначение [варфарина|withheld] противопоказано.
От назначения [дигоксина|withheld] решено воздержаться.
""",
    "allergy": """
ALLERGIES: [Penicillin|allergy] (hives), [ibuprofen|allergy].
She had anaphylaxis to [vancomycin|allergy].
[Penicillin|allergy]-allergic, so he takes [vancomycin|taken].
ALL: [penicillin|allergy], [ibuprofen|allergy]
Intolerant of [atorvastatin|allergy].
Аллергоанамнез: крапивница на [пенициллин|allergy].
Не переносит [метформин|allergy].
Непереносимость [лизиноприла|allergy], принимает [лозартан|taken].
Отек Квинке на введение [пенициллина|allergy].
""",
    "measured": """
[Digoxin|measured] level 0.9 ng/mL.
[Vancomycin|measured] trough was 14.
Fasting serum [insulin|measured] was normal.
The isolate is sensitive to [penicillin|measured].
Концентрация [дигоксина|measured] в крови 1,1 нг/мл.
[Инсулин|measured] 12 мкЕд/мл.
Выделен стафилококк, чувствительный к [ванкомицину|measured].
""",
    "tested": """
He had his [influenza|absent] shot in October.
Immunised against [measles|absent] as a child.
Sputum was sent to test for [tuberculosis|absent].
Screening for [hepatitis B|absent] is due.
She tested positive for [influenza|present].
Привита от [кори|absent].
Направлен на обследование на [туберкулез|absent].
Вакцинация против [гриппа|absent] проведена.
Анализ на [гепатит B|present] положительный.
""",
    "nested": """
Cirrhosis with portal [hypertension|absent].
Central [diabetes|absent] insipidus.
Non-small cell [lung cancer|present].
The [stroke|absent] volume is normal.
Right lobar [pneumonia|present].
Приступ сердечной [астмы|absent].
Признаки портальной [гипертензии|absent].
Несахарный [диабет|absent].
""",
    "scopes": """
[Fever|absent] (-), [cough|present] (+), [nausea|absent] (-).
A three-week history of [cough|present].
Family history: father had a [stroke|absent]. She presents with [fever|present].
[Pneumonia|absent] cannot be excluded.
[Pneumonia|absent] has not been ruled out.
Family history: mother with [asthma|absent]. He was admitted with [pneumonia|present].
[Pain|absent] score 0.
[ВИЧ|absent], [гепатит B|absent] — отрицательно.
[Отеков|absent] не отмечает.
[Кашель|absent] не беспокоит, беспокоит [тошнота|present].
Признаков [анемии|absent] не обнаружено.
[Туберкулез|absent], [гепатит B|absent] в анамнезе отрицает.
""",
    "markup": r"""
<ul><li>No [fever|absent]</li><li>[Cough|present] at night</li></ul>
<table><tr><th>[Edema|absent]</th><td>absent</td></tr><tr><th>[Asthma|present]</th><td>yes</td></tr></table>
<h3>Allergies</h3><p>[Penicillin|allergy]</p><h3>Medications</h3><p>[Warfarin|taken]</p>
{\rtf1\ansi Denies [nausea|absent]\par \b [Anemia|present]\b0  is known.}
Denies [fever|absent]\.br\[Cough|present] since Friday
**No** [fever|absent]; has **[asthma|present]**.
Temp <38, no [fever|absent], sats >95, [cough|present] persists.
""",
    "only spoken of": """
She is terrified of having a [stroke|absent].
We reviewed the warning signs of [stroke|absent].
Seek care for [fever|absent] or [cough|absent].
She did not seek care for her [cough|present].
Call us should [fever|absent] develop.
Smoking can lead to [lung cancer|absent].
He was exposed to [measles|absent] at school.
He was exposed to rain, and now has [fever|present].
I doubt that this is [asthma|absent].
No doubt this is [asthma|present].
She was misdiagnosed with [asthma|absent].
Her neighbor has [tuberculosis|absent].
Пациентка боится [инсульта|absent].
Выдана памятка о [диабете|absent].
При [лихорадке|absent] вызвать скорую помощь.
Из-за [лихорадки|present] вызвал скорую помощь.
Симптомы напоминали [инсульт|absent].
Отец скончался от [инсульта|absent].
Мать с [диабетом|absent].
Мама с ребенком обратилась по поводу [кашля|present].
""",
    "over": """
The [cough|absent] has gone away.
The [edema|present] has partially resolved.
The [pain|present] has not subsided.
[Fever|absent] did not recur.
[Кашель|absent] прошел.
[Кашель|present] почти прошел.
По поводу [пневмонии|present] прошел курс лечения.
He ran out of [metformin|stopped] in May.
[Vancomycin|stopped] course was completed yesterday.
[Warfarin|taken] was held for surgery and has been resumed.
He does not need [insulin|withheld].
[Penicillin|allergy] gave him hives.
[Метформин|stopped] пить перестала.
Прием [варфарина|stopped] прерван.
В [инсулине|withheld] не нуждается.
На [пенициллин|allergy] была крапивница.
""",
}
MARKED = re.compile(r"\[([^|\]]+)\|(\w+)\]")


@pytest.fixture(scope="module")
def linker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drugs")
    pairs = [(g, pair) for g, ps in (("CHEM", DRUGS), ("DISO", DISEASES)) for pair in ps.split()]
    rows = [
        (f"C90000{number:02}", lang, group, name.replace("_", " "))
        for number, (group, pair) in enumerate(pairs)
        for lang, name in zip(("ENG", "RUS"), pair.split("/"), strict=True)
    ]
    load(folder / "index", vocabulary(folder / "names.tsv", rows))
    with Linker.open(folder / "index") as opened:
        yield opened


def said_of(result):
    if result is None or result.abstained:
        return "absent"
    return result.drug_status or ("present" if result.present else "absent")


@pytest.mark.parametrize(
    "sentence",
    [
        pytest.param(line, id=f"{kind}-{number}")
        for kind, lines in SENTENCES.items()
        for number, line in enumerate(lines.strip().splitlines())
    ],
)
def test_what_became_of_each(linker, sentence):
    results = {result.text: result for result in linker.annotate(MARKED.sub(r"\1", sentence))}
    expected = dict(MARKED.findall(sentence))
    assert {text: said_of(results.get(text)) for text in expected} == expected, sentence
    for result in (result for result in results.values() if result.drug_status):
        assert result.present == (result.drug_status in ("taken", "stopped"))
        assert result.drug_status not in ("taken", "stopped") or (
            result.historical == (result.drug_status == "stopped")
        )
        assert result.cues or result.drug_status == "taken"


def test_a_drug_has_its_dosing_and_a_flag_its_words(linker):
    text = "Denies cough. Takes metformin 500 mg twice daily. Варфарин по 2,5 мг вечером отменен."
    cough, metformin, warfarin = linker.annotate(text)
    assert (cough.cues, cough.dosing, cough.drug_status) == ("negated: Denies", None, None)
    assert metformin.dosing == "500 mg twice daily"
    assert "2,5 мг" in warfarin.dosing and warfarin.cues == "historical: отменен"
