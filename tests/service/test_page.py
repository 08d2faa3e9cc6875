"""The page in headless Chromium."""

import shutil

import pytest

from icdseq.service import worker
from tests.service.client import running, table
from tests.service.fake_coder import CERTIFICATES, FakeCoder

playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need playwright")
expect = playwright.expect
expect.set_options(timeout=20_000)
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="the browser tests need chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def context(browser, client):
    """Fails a test whose page has a fault of its own, or asks any other server for anything."""
    with browser.new_context(base_url=str(client.base_url)) as context:
        faults, addresses = [], []
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("request", lambda request: addresses.append(request.url))
        yield context
    assert [fault for fault in faults if fault.name != "Refusal"] == []
    assert [address for address in addresses if not address.startswith("http://127.0.0.1:")] == []


@pytest.fixture
def page(context):
    return context.new_page()


def review(page, batch):
    page.goto(f"/#batches/{batch}")
    expect(page.get_by_role("listbox", name="Lines")).to_be_focused()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        expect(page.locator(".workbench")).not_to_have_attribute("aria-busy", "true")


def search(page, words, key="Enter"):
    page.keyboard.type(words)
    page.keyboard.press(key)
    expect(page.get_by_role("listbox", name="Lines")).to_be_focused()


def expect_line(page, text, codes):
    expect(page.locator(".line-text")).to_have_text(text)
    expect(page.locator(".draft .code")).to_have_text(codes)


def drop(page, files):
    script = """files => {
        const transfer = new DataTransfer();
        for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(script, files)})


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value.suggested_filename, table(started.value.path().read_bytes())


def test_codes_appear_as_a_certificate_is_typed(page):
    page.goto("/")
    page.get_by_label("Ia", exact=True).press_sequentially("😀 infarto e diabete\nprostata")
    first, second = (page.locator(".typed-line").nth(index) for index in (0, 1))
    expect(first.locator(".code")).to_have_text(["I21.9", "E14.9"])
    expect(first.locator("mark")).to_have_text(["infarto", "diabete"])
    expect(first.locator(".code-row").first).to_contain_text("Acute myocardial infarction, unspecified infarto99%")
    page.get_by_label("Sex").select_option("Female")
    expect(second).to_contain_text("C61 is impossible for the sex")
    page.get_by_label("II").fill("crash")
    expect(page.get_by_role("alert")).to_contain_text("internal error")
    expect(page.locator(".code")).to_have_count(0)
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_from_upload_to_download_by_keyboard(page):
    page.goto("/#batches")
    page.get_by_label("Language").select_option("it")
    drop(page, {"márc ius.tsv": CERTIFICATES})
    expect_line(page, "sconosciuta", [])
    expect(page.locator(".certificate")).to_contain_text("Certificate 008female · 90 years")
    expect(page.locator(".certificate-line")).to_contain_text(["POLMONITE.", "sconosciuta"])
    search(page, "r99")
    press(page, "Enter")

    expect_line(page, "Ictus, diabete", ["I64", "E14.9"])
    press(page, "1")
    search(page, "ipertensione arteriosa")
    expect_line(page, "Ictus, diabete", ["I63.9", "E14.9", "I10"])
    press(page, "Shift+ArrowLeft", "ArrowRight")
    search(page, "E11.9", "Shift+Enter")
    press(page, "ArrowLeft", "Delete")
    expect_line(page, "Ictus, diabete", ["I63.9", "E11.9"])
    press(page, "Control+z", "ArrowDown")
    expect(page.locator(".outcome")).to_contain_text("not saved yet")
    press(page, "ArrowUp")
    expect_line(page, "Ictus, diabete", ["I63.9", "I10", "E11.9"])
    press(page, "Enter")

    expect(page.get_by_role("button", name="Accept for 3 equal lines")).to_be_visible()
    press(page, "2", "Shift+Enter")
    expect(page.get_by_role("listbox", name="Lines")).to_have_text("Nothing left to review")
    page.reload()
    expect(page.locator(".shares")).to_contain_text("5decided")
    expect(page.get_by_role("listbox", name="Lines")).to_be_focused()
    press(page, "Control+z")
    expect_line(page, "Polmonite", ["J18.9"])
    press(page, "1", "Shift+Enter")

    name, rows = download(page, "Download coded file")
    assert name == "márc ius-coded.tsv"
    assert [row["predicted"] for row in rows] == ["J180", "I639 I10 E119", "I219", "J180", "R99", "J180"]
    assert [row["codes"] for row in download(page, "Download corrections")[1]] == ["R99", "I639 I10 E119", "J180"]

    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_role("heading", name="Batches", exact=True)).to_be_visible()
    expect(page.get_by_role("link", name="márc ius.tsv")).to_have_count(0)


def test_the_second_tab_is_told_and_shown_the_first_ones_decision(context, client):
    batch, first, second = client.coded(), context.new_page(), context.new_page()
    review(first, batch)
    review(second, batch)
    search(first, "R99")
    press(first, "Enter")
    press(second, "Enter")
    expect(second.get_by_role("alert")).to_contain_text("Nothing was saved")
    expect_line(second, "sconosciuta", ["R99"])
    assert client.decided(batch) == {4: ["R99"]}
    press(second, "Delete", "Enter")
    press(first, "Control+z")
    expect(first.get_by_role("alert")).to_contain_text("Nothing was saved")
    assert client.decided(batch) == {4: []}


def test_markup_stays_text(page, client):
    markup = "<img src=x onerror=alert(1)><b>ictus"
    review(page, client.coded(f"certificate\ttext\n<b>1\t{markup}\n", "<b>.tsv"))
    expect_line(page, markup, ["I64"])
    expect(page.locator(".certificate")).to_contain_text("Certificate <b>1")
    expect(page.locator("main b, main img")).to_have_count(0)


def test_paging_and_an_unlisted_code(page, client):
    batch = client.coded("text\n" + "".join(f"ictus {number}\n" for number in range(101)))
    review(page, batch)
    for key, number in ("PageDown", 50), ("ArrowUp", 49), ("End", 100), ("Enter", 99), ("Home", 0):
        press(page, key)
        expect_line(page, f"ictus {number}", ["I64"])
    page.keyboard.type("I64.77\n")
    expect(page.get_by_role("option", name="Not listed")).to_have_attribute("aria-selected", "false")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_line(page, "ictus 0", ["I64", "I64.77"])


def test_keys_pressed_while_saving_decide_nothing_and_a_lost_service_is_said(page, client):
    batch, held = client.coded(), []
    review(page, batch)
    page.route("**/decisions", lambda route: held.append(route))
    for _ in range(3):
        page.keyboard.press("Enter")
    while not held:
        page.wait_for_timeout(10)
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("The service does not answer")
    expect_line(page, "sconosciuta", [])
    assert (len(held), client.decided(batch)) == (1, {})


def test_a_failed_file_is_tried_again_and_watched(page, gate, monkeypatch):
    monkeypatch.setattr(worker, "_STEP", 1)
    page.goto("/#batches")
    drop(page, {"a.csv": "", "b.csv": ""})
    expect(page.get_by_role("alert")).to_contain_text("one file at a time")
    drop(page, {"odd.csv": "sex,wording\n1,ictus\n2,wait\n"})
    expect(page.get_by_role("alert")).to_contain_text("odd.csv: no text column; name it with the “text” field below")
    page.get_by_label("text", exact=True).fill("wording")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Coding 1 of 2 lines")).to_be_visible()
    expect(page.locator(".lines")).to_contain_text("ictusI64")
    gate.set()
    expect_line(page, "wait", [])
    page.goto("/#batches/999999")
    expect(page.locator("main")).to_contain_text("There is no such batch")


def test_the_page_asks_for_the_token(page, tmp_path):
    with running(FakeCoder(), tmp_path / "db", token="sesame") as client:
        page.goto(f"{client.base_url}/#batches")
        page.get_by_label("Token").press_sequentially("wrong\n")
        expect(page.get_by_role("alert")).to_have_text("That token was not accepted.")
        page.get_by_label("Token").press_sequentially("sesame\n")
        expect(page.locator("main")).to_contain_text("No batches yet")
        drop(page, {"one.txt": "ictus\n"})
        assert download(page, "Download coded file")[1][0]["predicted"] == "I64"
        expect(page.locator(".notes")).to_contain_text("not final")
