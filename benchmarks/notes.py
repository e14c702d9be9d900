"""Annotating real Russian notes with no fit, and finding inflected names in sentences.

python benchmarks/notes.py DATA INDEX [INDEX_WITH_BRANDS]

It uses only the public interface, so an earlier commit can run it too.
"""

import csv
import gzip
import random
import sys
from collections import defaultdict
from pathlib import Path

import pymorphy3

from linker import Linker, Mention

FRAMES = {
    "ENG": [
        "The patient was treated for {} last week.",
        "{} was noted, as before.",
        "Findings: {}.",
    ],
    "RUS": [
        "В выписке есть запись о {} и не более.",
        "Ранее речь шла о {}.",
        "Мы думали о {}, как и все.",
    ],
}


def table(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def notes(data, linker):
    """The F1 of each note's set of concepts, and the acronyms that stand on a gold span."""
    gold = defaultdict(lambda: defaultdict(set))
    for row in table(data / "domains/ru_ruccon.tsv"):
        gold[row["document_id"]][row["spans"]].add(row["UMLS_CUI"])
    texts = [(data / f"domains/texts/{name}.txt").read_bytes().decode() for name in gold]
    wanted, found, acronyms = set(), set(), []
    for (name, marks), results in zip(
        gold.items(), linker.annotate_many(texts, longest=True), strict=True
    ):
        reported = [result for result in results if not result.abstained]
        wanted |= {(name, cui) for cuis in marks.values() for cui in cuis if cui != "CUILESS"}
        found |= {(name, result.candidates[0].cui) for result in reported}
        acronyms += [
            r.candidates[0].cui in marks[r.spans]
            for r in reported
            if r.spans in marks and r.text.isupper() and len(r.text) <= 5
        ]
    right = len(wanted & found)
    return {
        "precision": round(right / len(found), 3),
        "recall": round(right / len(wanted), 3),
        "f1": round(2 * right / (len(wanted) + len(found)), 3),
        "wrong acronyms": acronyms.count(False),
        "right acronyms": acronyms.count(True),
    }


def inflected(name, lang, analyser):
    """An English name in the plural. A Russian one with its head in the prepositional case."""
    if lang == "ENG":
        return name + "s" * (name[-4:].isalpha() and name[-4:].islower() and name[-1] in "dlmnrte")
    words = name.split()
    for at, word in enumerate(words):
        parse = next((p for p in analyser.parse(word) if "nomn" in p.tag), None)
        if not (parse and word[1:].islower() and (form := parse.inflect({"loct"}))):
            break
        words[at] = form.word
        if "NOUN" in parse.tag:
            break
    return " ".join(words)


def missed_names(linker, rows):
    """How many of the names look-up accepts, and those that are not found whole in a sentence."""
    rng, analyser = random.Random(0), pymorphy3.MorphAnalyzer()
    names = [(inflected(row["concept_name"], row["lang"], analyser), row["lang"]) for row in rows]
    results = linker.link_many([Mention(name) for name, _ in names])
    accepted = [
        (name, rng.choice(FRAMES[lang]).format(name))
        for (name, lang), result in zip(names, results, strict=True)
        if any(c.match != "search" for c in result.candidates) and not result.parts
    ]
    found = linker.annotate_many([sentence for _, sentence in accepted])
    pairs = zip(accepted, found, strict=True)
    return len(accepted), [name for (name, _), own in pairs if all(r.text != name for r in own)]


def missed_brands(data, linker):
    """The same for the trade names whose INN is a name in an index that has them as aliases."""
    rng, analyser, tried, missed = random.Random(0), pymorphy3.MorphAnalyzer(), 0, []
    for row in table(data / "domains/ru_brands.tsv"):
        wanted = {c.cui for c in linker.link(row["inn"]).candidates if c.match != "search"}
        name = inflected(row["trade_name"], "RUS", analyser)
        if name == row["trade_name"] and name.isalpha() and name[-1] in "бвгдзклмнпрстфх":
            name += "е"  # The dictionary lacks most trade names.
        results = linker.annotate(rng.choice(FRAMES["RUS"]).format(name), longest=True)
        tried += bool(wanted)
        if wanted and not any(r.candidates[0].cui in wanted and not r.abstained for r in results):
            missed.append(name)
    return tried, missed


def sampled_names(data):
    """A thousand names of each language, without acronyms."""
    rng, rows = random.Random(0), table(data / "wide_vocab.tsv.gz")
    rows = [
        row for row in rows if len(row["concept_name"]) > 5 or row["concept_name"][1:].islower()
    ]
    return [r for lang in FRAMES for r in rng.sample([r for r in rows if r["lang"] == lang], 1000)]


if __name__ == "__main__":
    data = Path(sys.argv[1])
    with Linker.open(sys.argv[2]) as opened:
        print(notes(data, opened))
        count, missed = missed_names(opened, sampled_names(data))
        print(f"{count - len(missed)} of {count} names were found. Missed: {missed}")
    for index in sys.argv[3:]:
        with Linker.open(index) as opened:
            count, missed = missed_brands(data, opened)
            print(f"{count - len(missed)} of {count} trade names were linked. Missed: {missed}")
