"""Time and memory at one size and at ten times that, for input that could grow quadratically.

python benchmarks/growth.py INDEX        any index that knows the word "cough"
"""

import argparse
import io
import random
import time
import tracemalloc
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from linker import Linker, Mention
from linker.index.payloads import Payloads
from linker.index.schema import DOCUMENTED_FIELDS
from loader.building.artifacts.drafts import draft_artifacts
from loader.building.indexing.writing import drafted_table
from loader.building.settings import IngestSettings, Options
from loader.sources.opening import open_sources
from loader.sources.records import Selection

TYPES = "C9000001|T047|B2|Disease|AT1||\n"


def atoms(count):
    row = "C9000001|ENG|S|L2|VO|S2|Y|A1||||MSH|PT|D{0}|fever {1:x}|0|N||\n"
    return "".join(row.format(n, random.Random(n).getrandbits(48)) for n in range(count))


def nested_mentions(linker, size, _folder):
    mentions = [Mention("cough", document_id="1", spans=f"{n}-{2 * size - n}") for n in range(size)]
    return lambda: linker.link_many(mentions)


def one_context_in_many_documents(linker, size, _folder):
    context = "heart failure (HF) " * size
    mentions = [Mention("cough", context=context, document_id=str(n)) for n in range(size)]
    return lambda: linker.link_many(mentions)


def annotating(name, unit):
    """A case of one text, with no sentence's end in it."""

    def case(linker, size, _folder):
        return lambda: linker.annotate(unit * size)

    case.__name__ = name
    return case


def staged(path):
    """Every artifact, and the payloads that a server would get."""
    sources = open_sources([path], Selection())
    with TemporaryDirectory() as folder:
        draft_artifacts(Path(folder), IngestSettings(Options(), None, sources).reading, {})
        table = drafted_table(Path(folder))
        points = Payloads(table).points(table.rows_of_group("DISO"), DOCUMENTED_FIELDS)
        return sum(len(msgspec.json.encode(point.payload)) for point in points)


def codes_of_a_umls_concept(_linker, size, folder):
    (folder / "MRCONSO.RRF").write_text(atoms(size))
    (folder / "MRSTY.RRF").write_text(TYPES)
    return lambda: staged(folder)


def codes_of_an_obo_term(_linker, size, folder):
    clauses = "".join(f'synonym: "fever {n}" EXACT []\nxref: MSH:D{n}\n' for n in range(size))
    (folder / "a.obo").write_text(f"[Term]\nid: X:1\nname: fever\nxref: UMLS:C9000001\n{clauses}")
    return lambda: staged(folder / "a.obo")


def parts_in_a_nested_archive(_linker, size, folder):
    inner, rows = io.BytesIO(), atoms(10 * size).splitlines(keepends=True)
    with zipfile.ZipFile(inner, "w") as archive:
        archive.writestr("MRSTY.RRF", TYPES)
        for n in range(size // 100):
            suffix = chr(97 + n // 26) + chr(97 + n % 26)
            archive.writestr(f"MRCONSO.RRF.{suffix}", "".join(rows[1000 * n : 1000 * (n + 1)]))
    with zipfile.ZipFile(folder / "full.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("meta.nlm", inner.getvalue())
    return lambda: sum(1 for _ in open_sources([folder / "full.zip"], Selection())[0].records)


def measure(case, linker, size):
    """The best of three times, and the peak of memory that Python and NumPy allocate."""
    with TemporaryDirectory() as folder:
        work, times = case(linker, size, Path(folder)), []
        for _ in range(3):
            started = time.process_time()
            work()
            times.append(time.process_time() - started)
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return min(times), peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    parser.add_argument("--size", type=int, default=1000)
    args = parser.parse_args()
    cases = [
        nested_mentions,
        one_context_in_many_documents,
        annotating("denied_list", "no cough, "),
        annotating("denied_russian_list", "кашля, хрипов нет, "),
        annotating("open_brackets", "(cough "),
        annotating("headings_on_one_line", "Family history: cough "),
        annotating("conjuncts", "neck and back pain and "),
        annotating("shortenings", "хр. о. г. "),
        annotating("acronyms", "ПП АД ИМ (ПП) "),
        annotating("white_space", " \t" * 10),
        annotating("hyphens_at_line_ends", "co-\n"),
        annotating("repeated_cues", "the long history of it "),
        annotating("combining_marks", "\u0301\u0316" * 10),
        annotating("drugs", "stopped aspirin 5 mg and "),
        annotating("unclosed_tags", "<p><b>cough <a href='"),
        annotating("table_cells", "| cough | no "),
        codes_of_a_umls_concept,
        codes_of_an_obo_term,
        parts_in_a_nested_archive,
    ]
    with Linker.open(args.index) as linker:
        for case in cases:
            (t, m), (t10, m10) = (measure(case, linker, n * args.size) for n in (1, 10))
            print(
                f"{case.__name__}: {t:.2f} s to {t10:.2f} s, {t10 / t:.1f} times; "
                f"{m:.0f} MB to {m10:.0f} MB, {m10 / m:.1f} times"
            )


if __name__ == "__main__":
    main()
