"""The pages, in a real browser."""

import pytest
from playwright.sync_api import expect
from reuse import copy_index
from servers import SERVICE_KEY, serving
from support import (
    ROOT,
    SAMPLE,
    annotations,
    invoke,
    invoke_json,
    load,
    sample_rows,
    sheet_rows,
)


def download(page, button, folder):
    with page.expect_download() as started:
        page.click(button)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_the_report_in_a_browser(gold, tmp_path, browser):
    index, report = tmp_path / "index", tmp_path / "report.html"
    load(index, SAMPLE)
    invoke("loader", "fit", gold, "--index", index)
    hostile = "<img src=x onerror=alert(1)>"
    wrong = annotations(tmp_path / "wrong.tsv", [("x", hostile, "DISO", "C0000001")] * 9)
    sure = annotations(tmp_path / "sure.tsv", [("y", "<кашель>", "DISO", "C0000001")])
    right = annotations(tmp_path / "right.tsv", [(c, n, g, c) for c, _, g, n in sample_rows()])
    invoke("linker", "evaluate", sure, wrong, right, "--index", index, "--report", report)
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 5
    errors = page.inner_text("#errors")
    assert errors.index("<кашель>") < errors.index(hostile)
    assert "Spearman" in page.inner_text("body")


def test_the_page_in_a_browser(api, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(str(api.base_url))
    hostile = "<img src=x onerror=\"document.title='hacked'\">"
    page.fill("#mentions", f"инфаркта миокарда\n\n{hostile}")
    page.click("#link")
    page.fill("#key", SERVICE_KEY)
    page.click("#link")
    row = page.locator("tbody tr").first.inner_text()
    assert all(
        part in row
        for part in ("C0027051", "myocardial infarction", "инфаркт миокарда", "same name")
    )
    assert page.locator("h2").nth(1).inner_text().startswith(hostile)
    assert page.locator("img").count() == 0
    assert [h.locator(".unsure").count() for h in page.locator("#results h2").all()] == [0, 1]
    assert all(url.startswith((str(api.base_url), "data:")) for url in requests)


def test_the_whole_loop_in_a_browser(sample_index, tmp_path, browser):
    index, page = copy_index(sample_index, tmp_path / "index"), browser.new_page()

    with serving(index, tmp_path / "log") as url:
        page.goto(url)
        page.click("text=Code a sheet")
        page.set_input_files("#file", ROOT / "examples/cases.csv")
        page.click("#code")
        expect(page.locator("#term")).to_contain_text("2 rows", timeout=60_000)
        page.keyboard.type("/nausea\n")
        expect(page.locator("#choices li").first).to_contain_text("C0027497")
        page.keyboard.press("1")
        page.click("#queue >> text=lost her glasses")
        page.keyboard.press("0")
        coded = {
            row[2]: (row[3], row[7]) for row in sheet_rows(download(page, "#get-coded", tmp_path))
        }
        assert (coded["мутит"], coded["lost her glasses"]) == (("C0027497", "auto"), ("", "none"))
        assert invoke_json("loader", "corrections", "--index", index) == []
        invoke(
            "loader",
            "correct",
            "--from",
            download(page, "#get-decisions", tmp_path),
            "--index",
            index,
        )
        page.wait_for_timeout(600)  # A service looks for new corrections every half second.
        hostile = '<img src=x onerror="alert(1)">'
        page.click("#settings summary")
        page.fill("#pasted", f"МУТИТ\n\n{hostile}")
        page.click("#code")
        expect(page.locator("#counts")).to_contain_text("1 auto, 1 to review, 1 blank")
        assert page.inner_text("#term").startswith(hostile) and page.locator("img").count() == 0


def test_a_coders_review_lasts_through_a_reload(tmp_path, browser):
    meddra, page = ROOT / "examples/meddra", browser.new_page()
    load(index := tmp_path / "index", meddra / "1.0")
    page.on("dialog", lambda dialog: dialog.accept())
    with serving(index, tmp_path / "log") as url:
        page.goto(url)
        page.click("text=Code a sheet")
        page.set_input_files("#file", meddra / "reports.csv")
        page.fill("#levels", "MDR")
        page.fill("#who", "reviewer")
        for box in ("#with-auto", "#split", "#audit"):
            page.check(box)
        page.click("#code")
        page.click("#queue >> text=felt like a zombie", timeout=60_000)
        expect(page.locator("#examples")).to_contain_text("2026-011")
        page.keyboard.type("nasked the reporter\n/90000105\n")
        expect(page.locator("#choices li").first).to_contain_text("Somnolence ‹ Balance")
        page.keyboard.press("Shift+Digit1")
        page.keyboard.type("/Tiredness\n")
        expect(page.locator("#choices li").first).to_contain_text("MDR:90000110")
        page.keyboard.press("Shift+Digit1")
        page.click("#queue >> text=Drowsiness >> nth=-1")
        expect(page.locator("#queue [aria-current]")).to_contain_text("auto: Somnolence")
        page.keyboard.press("0")
        page.click("#queue >> text=nausea/vomiting")
        page.keyboard.press("p")
        page.reload()
        expect(page.locator("#counts")).to_contain_text("Terms decided: 3 of")
        page.click("#queue >> text=nausea/vomiting")
        expect(page.locator("#choices li").first).to_contain_text("Digestive conditions")
        page.screenshot(path=tmp_path / "review.png", full_page=True)
        header, *rows = sheet_rows(download(page, "#get-coded", tmp_path))
        decided = [row for row in rows if row[header.index("decided_by")] == "reviewer"]
        llts = [row[header.index("MDR_LLT_name")] for row in decided]
        assert llts == ["Nausea", "Vomiting", "", "Drowsiness", "Tiredness"]
        invoke(
            "loader",
            "correct",
            "--from",
            download(page, "#get-decisions", tmp_path),
            "--index",
            index,
        )
    first = invoke_json("loader", "corrections", "--index", index)[0]
    assert (first["decision"], first["note"]) == (
        "MDR:90000105; MDR:90000110",
        "asked the reporter",
    )


def test_highlights_in_a_browser(api, sample_index, tmp_path, browser):
    text = '</p><img src=x onerror="alert(1)"> Без ишемической болезни сердца. Took aspirin & left.'
    (tmp_path / "note.txt").write_text(text, "utf-8")
    invoke(
        "linker",
        "annotate",
        tmp_path / "note.txt",
        "-o",
        tmp_path / "a.html",
        "--index",
        sample_index,
    )
    served, written = browser.new_page(), browser.new_page()
    written.goto((tmp_path / "a.html").as_uri())
    served.goto(str(api.base_url))
    served.click("text=Annotate a text")
    served.fill("#text", text)
    served.click("#annotate")
    served.fill("#key", SERVICE_KEY)
    served.click("#annotate")
    for page in (served, written):
        assert page.inner_text(".annotated") == text and page.locator("img").count() == 0
        assert page.inner_text(".annotated .DISO.negated > .ANATOMY") == "сердца"
        assert "C0004057" in page.get_attribute(".annotated .CHEM", "title")
    served.screenshot(path=tmp_path / "highlights.png")


def opened_review(browser, url, sheet, who, proposals=None):
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.on("pageerror", lambda error: pytest.fail(str(error)))
    page.goto(url)
    page.click("text=Code a sheet")
    page.set_input_files("#file", sheet)
    page.set_input_files("#proposals", proposals or [])
    page.fill("#levels", "MDR")
    page.fill("#who", who)
    page.click("#code")
    expect(page.locator("#review")).to_be_visible(timeout=60_000)
    return page


def test_two_reviewers_finish_a_report(location, tmp_path, browser):
    meddra = ROOT / "examples/meddra"
    load(location, meddra / "1.0")
    (first_folder := tmp_path / "first").mkdir()
    with serving(location, tmp_path / "log") as url:
        first = opened_review(browser, url, meddra / "reports.xlsx", "first reviewer")
        first.click("#queue >> text=felt like a zombie")
        first.fill("#search", "lassit")
        first.click("#matches >> text=Lassitude")
        first.click("#queue >> text=lost her glasses")
        first.keyboard.press("0")
        first.click("#queue >> text=Skin conditions")
        first.keyboard.type("nask the reporter\n")
        first.click("#queue >> text=see narrative")
        first.select_option("#case", "2026-013")
        first.click("#found >> text=the top of the tree")
        for level in range(3):
            first.locator("#matches a", has_text="Skin" if level == 0 else "").first.click()
            expect(first.locator("#found a")).to_have_count(level + 2)
        first.locator("#matches a", has_text="Rash").click()
        first.locator("#matches li span", has_text="Rash").first.click()
        proposals = download(first, "#get-decisions", first_folder)
        assert "ask the reporter" in proposals.read_text("utf-8")

        second = opened_review(browser, url, meddra / "reports.xlsx", "second reviewer", proposals)
        second.click("#queue >> text=felt like a zombie")
        expect(second.locator("#proposed")).to_contain_text("first reviewer proposes Lassitude")
        second.fill("#search", "sleep")
        expect(second.locator("#found")).to_contain_text("name")
        expect(second.locator("#choices li").last).to_be_in_viewport()
        second.screenshot(path=tmp_path / "review.png")
        second.locator("#search").blur()
        second.keyboard.press("q")
        for term in ("lost her glasses", "see narrative"):
            second.click(f"#queue >> text={term}")
            second.keyboard.press("a")
        second.fill("#smq", "Upset digestion")
        second.select_option("#report", ".xlsx")
        counts = {row[2]: row[3] for row in sheet_rows(download(second, "#get-report", tmp_path))}
        _, *decisions = sheet_rows(download(second, "#get-decisions", tmp_path))
    assert counts["Rash"] == "1" and "Upset digestion (SMQ)" in counts
    assert sorted((row[0], row[2], row[6], row[8]) for row in decisions) == [
        ("felt like a zombie", "query", "", "first reviewer"),
        ("lost her glasses", "none", "", "first reviewer"),
        ("see narrative", "MDR:90000010", "2026-013", "first reviewer"),
    ]
    assert invoke_json("loader", "corrections", "--index", location) == []
