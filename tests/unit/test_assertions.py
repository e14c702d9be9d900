"""The sentences are model-written. The mention stands in square brackets."""

import csv

import pytest

from linker import InputError
from linker.annotating.context import reading_of
from linker.linking.documents import Text
from linker.text.assertion.cues import FLAGS, built_in_cues, cues_with
from linker.text.assertion.reading import flags_of_term
from linker.text.spans import parse_spans

DENIED = """
No fever or [chills].
She DENIES chest pain, [SHORTNESS OF BREATH], or palpitations.
[Pneumonia] was ruled out.
The patient was ruled out for [myocardial infarction].
There is no evidence of acute [hemorrhage] or mass effect.
Review of systems is negative for nausea, vomiting and [diarrhea].
Abdomen soft, without [guarding].
He doesn't have any [rash].
[Effusion] is not seen.
Her [headache] has since resolved.
[Edema]: none.
She has been [seizure]-free.
Cough, but no [fever].
No cough, fever or\r\n[chills].
Seen by Dr. Lee: no S3 vs. [murmur].
The abdomen is non-[tender].
Без признаков [кровотечения].
[Кашля] нет.
[Тошноты], рвоты не было.
Нет данных за [пневмонию].
[Пневмония] исключена.
[Хрипы] не выслушиваются при аускультации.
Пациентка отрицает головную боль и [тошноту].
Жалобы на кашель, [одышки] нет.
Не выявлено признаков [тромбоза].
"""
STATED = """
No fever, but a [cough].
No change in [headache].
No significant interval change in the [effusion].
[Pneumonia] cannot be ruled out.
We cannot exclude [pneumonia].
Admitted to rule out [myocardial infarction].
No fever. [Cough] is present.
No fever; [cough] persists.
He has [diabetes] and no fever.
She has [asthma], pneumonia was ruled out.
Denies fever, and she reports [nausea].
No clear cause of the [syncope].
Gram negative [sepsis].
Not only [pain] but also fever.
Fever (no rigors) and [cough].
[Pain] free of charge.
Non-productive [cough].
Температуры нет, но есть [кашель].
Не исключается [пневмония].
[Пневмония] не исключена.
Нельзя исключить [инфаркт].
Кашля нет, [одышка] сохраняется.
Жалобы на [кашель], одышки нет.
Без осложнений, с [анемией].
Без динамики [пневмонии].
"""


@pytest.mark.parametrize(
    ("sentence", "denied"),
    [
        (s, block is DENIED)
        for block in (DENIED, STATED)
        for s in block.strip().replace("\r\n", "\0").split("\n")
    ],
)
def test_negation(sentence, denied):
    assert said(sentence.replace("\0", "\r\n")).negated == denied


def said(marked, cues=None, group=None):
    start, end = marked.index("["), marked.index("]") - 1
    return reading_of(Text(marked.replace("[", "").replace("]", "")), cues).of(start, end, group)


def flags(assertion):
    return " ".join(flag for flag in FLAGS if getattr(assertion, flag))


# The flags, and then the text, in which a bar stands for a line break.
FLAGGED = """
negated: No nausea, vomiting, loose stools, black stools, or [jaundice].
negated: [Головокружения], обмороков, судорог не отмечает.
negated: Признаков пневмонии, [плеврита] не выявлено.
negated: Жалоб на [кашель], одышку нет.
negated: Без одышки, [отеков] и болей.
negated: [Vomiting]: denied|Cough: yes
negated: [Кашель] - нет|Одышка - есть
negated: [Fever]? No
negated: [Rash] = none
negated: [Отеки] (-)
negated: Cough: Yes  [Rash]: No  Fever: Yes
negated: Тошнота: да [Рвота]: нет
negated: Negative for:|1. fever|2. [chills]
negated historical: No history of the following:|asthma|[diabetes]
negated historical: Past medical history: no [diabetes].
negated: Не выявлено:|• [тромбоза]|• стеноза
negated: No E. coli or [Candida] grew.
negated: Данных за о. [аппендицит] нет.
negated: [Приступов] с 2019 г. не было.
negated: The patient denies any chest pain, shortness of breath, palpitations or|[syncope].
negated: The biopsy was negative for [malignancy].
negated: [Fever], chills and cough are denied.
negated: [Пневмония] не подтвердилась.
negated: [Шумы] не выслушиваются.
negated: Аллергия: [крапивницу] отрицает.
negated: Remains [pain] free.
: Fever: No  [Cough]: Yes
: fever: no [cough]: yes
: Рвота: нет, [тошнота]: да
: Denies:|- fever||Has a [cough].
: Отрицает:|- гепатит|Беспокоит [кашель].
: no edema|[wheeze] in both lungs
: отеков нет|[одышка] при нагрузке
: No fever.[Cough] for a week.
: Без температуры.[Кашель] сухой.
: [Астма] с 2010 г. Приступов нет.
: Temperature 38 C. No rash. No vitamin D. [Anemia] persists.
: КТ: [кардиомегалия], очаговых изменений не выявлено.
: В выписке, которая на руках у матери, указан [миокардит].
uncertain: Предположен диагноз [кардиомиопатия].
: Зев без налетов, [ринит].
: [Слабость], потливость, температуры нет.
: Жалобы на [боли] в животе, рвоты нет.
: No distress, mild [wheezing].
: No fever, [cough] present.
: He is not compliant with his [insulin].
: The [pain] did not respond to rest.
: [Кашель] не уменьшился.
: При [кашле] боли нет.
: Antibiotics did not cure the [pneumonia].
: Sugar-free syrup for [cough].
: Некупируемая [рвота].
: Мигрень без ауры, [ожирение].
: A 3-day history of [cough].
: History of present illness: [cough] for a week.
: Анамнез заболевания: [кашель] с мая.
: Из анамнеза известно, что беспокоит [кашель].
: His wife reports that he had a [seizure].
: Brought in by her mother with [fever].
: Мама отмечает у ребенка [сыпь].
: FAMILY HISTORY:|Mother - asthma||EXAM:|[Wheeze].
: Наследственность: у матери астма.|При поступлении [кашель].
: У матери астма, у ребенка [экзема].
: PMH: asthma. Medications: [aspirin].
: If fever develops, take [ibuprofen].
: Для профилактики рахита назначен [витамин Д].
uncertain: [Пневмония]?
uncertain: Ушиб ([перелом]?) пальца.
uncertain: Rule out [pneumonia].
uncertain: r/o [MI]
uncertain: Findings may represent [atelectasis] or pneumonia.
uncertain: [Sepsis] is not ruled out.
uncertain: We are unable to exclude a small [effusion].
uncertain: Нельзя исключить [инфаркт].
uncertain: [Пневмония] не исключена.
uncertain: Исключить [миокардит] не представляется возможным.
uncertain: [Миокардит] исключить нельзя.
uncertain: Диагноз: [гастрит] под вопросом.
hypothetical: Return if you have a [fever] or chills.
hypothetical: Should [bleeding] occur, call us.
hypothetical: Risk of [stroke] was discussed.
hypothetical: В случае [рвоты] обратиться к врачу.
hypothetical: Рекомендации:|1. При [кашле] пить больше.
hypothetical: Высокий риск развития [инсульта].
historical: Status post [myocardial infarction].
historical: Had [measles] as a child.
historical: [Warfarin] was stopped.
historical: PAST MEDICAL HISTORY:|1. Asthma|2. [Gout]
historical: В анамнезе [язвенная болезнь].
historical: [Инфаркт] в 2015 г.
historical: [Инсульт] в 2023г.
historical: [Stroke] in March 2024.
: We found [asthma] in 200 children.
: [Гематурия] в 19 случаях.
historical: В детстве болела [корью].
historical: [Варфарин] отменен.
other_person: Father died of a [stroke].
other_person: Family history is positive for [diabetes].
other_person: There is [asthma] in her brother.
other_person: Мать страдает [диабетом].
other_person: Отец умер от [инфаркта].
other_person: У старшей сестры [эпилепсия].
other_person: [Диабет] у бабушки.
other_person: Наследственность отягощена по [ИБС].
"""


@pytest.mark.parametrize("line", FLAGGED.strip().splitlines())
def test_flags(line):
    wanted, _, text = line.partition(": ")
    assertion = said(text.replace("|", "\n"))
    assert flags(assertion) == wanted
    assert assertion.present == (wanted in ("", "historical"))


def test_sections():
    note = "Жалобы: кашель.\nАНАМНЕЗ БОЛЕЗНИ\nКашель с мая.\nНаследственность: кашель.\nЕще кашель."
    reading = reading_of(Text(f"Кашель.\n{note}"), None)
    starts = [
        at for at in range(len(note) + 8) if f"кашель.\n{note}".lower().startswith("кашель", at)
    ]
    assert [reading.of(at, at + 6).section for at in starts] == [
        None, "complaints", "present_illness", "family_history", "present_illness"
    ]  # fmt: skip


def test_a_site_is_not_denied_with_what_is_absent_from_it():
    sites = (
        "Без деформации костей [скелета].",
        "Отеков на [голенях] нет.",
        "Mass in the [liver] is absent.",
    )
    assert not any(
        said(text, group="ANATOMY").negated for text in (*sites, "Кист правой [почки] нет.")
    )
    for text in ("Печень и [селезенка] не пальпируются.", "The [appendix] is not seen."):
        assert said(text, group="ANATOMY").negated


def test_a_users_cues_are_added():
    own = '[negated]\nbefore = ["nix*"]\n'
    own += '[sections.donor]\nheadings = ["донор"]\nflags = ["other_person"]'
    cues = cues_with("own.toml", own)
    assert [said(t, cues).negated for t in ("Nixed [cough]", "No [cough]", "[cough]")] == [
        True,
        True,
        False,
    ]
    assert said("Донор: [гепатит].", cues)[4:7] == (True, False, "donor")


@pytest.mark.parametrize(
    "content",
    [
        "[negated",
        '[negatd]\nbefore = ["x"]',
        '[negated]\nbefore = "x"',
        '[negated]\nbefore = ["{x}"]',
    ],
)
def test_a_wrong_file_of_cues_is_named(content):
    with pytest.raises(InputError, match=r"own\.toml: .*docs/reference/assertions"):
        cues_with("own.toml", content)


def test_which_cells_deny_their_finding():
    denied = "no cough", "кашля нет", "diarrhea: no", "patient denies fever", "без отеков"
    stated = "cough", "migraine without aura", "non-productive cough", "гастрит без обострения", ""
    assert [t for t in (*denied, *stated) if "negated" in flags_of_term(t, built_in_cues())] == [
        *denied
    ]


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_the_cases(shared):
    names = {"possible": "uncertain", "family": "other_person", "affirmed": "present"}
    for row in rows(shared / "cases/assertions.tsv"):
        text, mention = (row[title].replace("\\n", "\n") for title in ("text", "mention"))
        assertion = said(text.replace(mention, f"[{mention}]", 1))
        assert getattr(assertion, names.get(row["expect"], row["expect"])), text
        assert assertion.negated == (row["expect"] == "negated"), text


@pytest.mark.parametrize(
    ("flag", "least"), [("negated", 0.96), ("historical", 0.75), ("hypothetical", 0.87)]
)
def test_the_context_kit(shared, flag, least):
    labels = [
        (
            row[f"is_{flag}"] == "1",
            getattr(reading_of(Text(row["context"]), None).of(*parse_spans(row["spans"])[0]), flag),
        )
        for row in rows(shared / "data/assertions/en_context_kit.tsv")
    ]
    assert 2 * sum(map(all, labels)) / sum(map(sum, labels)) >= least
