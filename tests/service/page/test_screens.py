"""The typing screen, the upload, the list of batches and the token, in a browser."""

from icdseq.service import worker
from tests.service.client import running
from tests.service.page.steps import click, drop, expect, expect_line, queue


def test_a_typed_certificate_has_codes_reasons_and_a_cause_and_is_kept(page):
    page.goto("/")
    page.get_by_label("Ia", exact=True).press_sequentially("😀 infarto e diabete\nprostata")
    first, second = (page.locator(".typed-line").nth(index) for index in (0, 1))
    expect(first.locator("mark")).to_have_text(["infarto", "diabete"])
    expect(first.locator(".code-row").first).to_have_text("I21.9Acute myocardial infarction, unspecified infarto99%")
    page.get_by_label("Sex").select_option("Female")
    expect(second).to_contain_text("C61 is impossible for the sex")
    page.get_by_label("Ib", exact=True).fill("senza febbre")
    expect(second).to_contain_text("“senza febbre” seems to be negated")
    page.get_by_label("Ia", exact=True).fill("ematoma subdurale")
    page.get_by_label("Ib", exact=True).fill("caduta")
    page.get_by_label("Manner of death").select_option("Suicide")
    cause = page.get_by_role("region", name="Underlying cause").locator(".code-row .code")
    expect(cause).to_have_text("X80")
    expect(cause).to_be_in_viewport()

    page.get_by_role("link", name="Batches").click()
    expect(page.locator(".drop-zone")).to_be_visible()
    page.get_by_role("link", name="Certificate", exact=True).click()
    expect(cause).to_have_text("X80")
    page.get_by_label("Age in years").fill("200")
    expect(page.get_by_role("alert")).to_have_text("The age must be a number of years from 0 to 150.")
    page.get_by_label("Age in years").fill("20")
    page.get_by_label("II").fill("crash")
    expect(page.get_by_role("alert")).to_contain_text("internal error")
    expect(page.locator(".code")).to_have_count(0)
    click(page, "Clear")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_roles_and_language_are_chosen_before_coding_and_afterwards(page, client):
    page.goto("/")
    page.get_by_label("Language").select_option("it")
    page.get_by_role("link", name="Batches").click()
    expect(page.locator(".drop-zone")).to_be_visible()
    drop(page, {"a.csv": "", "b.csv": ""})
    expect(page.get_by_role("alert")).to_contain_text("one file at a time")
    content = "ref;sexe;mention\n7;F;œdème qsdf\n".encode("cp1252")
    page.locator("[type=file]").set_input_files({"name": "mars.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_label("Language of the file")).to_have_value("")
    expect(page.locator(".remarks")).to_contain_text("Choose its language to see its rows")
    page.get_by_label("Language of the file").select_option("fr")
    expect(page.locator(".preview td")).to_have_text(["7", "F", "œdème qsdf"])
    expect(page.get_by_role("alert")).to_contain_text("mars.csv: no text column; name it with the menu above a column")
    page.get_by_label("Role of mention").select_option("text")
    expect(page.get_by_label("Role of sexe")).to_have_value("sex")
    click(page, "Start coding")
    expect(queue(page).locator(".key")).to_have_text(["row 2"])
    batch = int(page.url.split("/")[-1])
    client.decide(batch, 0, ["J81"])

    page.get_by_role("link", name="Columns").click()
    page.get_by_label("Role of ref", exact=True).select_option("certificate")
    click(page, "Code again")
    expect(page.locator(".notes")).to_contain_text("took over the decisions on 1 of 1 line(s)")
    assert [(each["key"], each["codes"]) for each in client.certificates(batch + 1)] == [("7", ["J81"])]


def test_columns_of_diagnoses_are_placed_or_left_out_on_the_page(page, client):
    batch = client.start("cause,one,two\nictus,infarto,diabete\n", "a.csv")
    page.goto(f"/#batches/{batch}")
    expect(page.get_by_role("alert")).to_contain_text("“one” as “Text of Ib”")
    for name in "one", "two":
        with page.expect_response("**/preview"):
            page.get_by_label(f"Role of {name}").select_option("ignore")
    click(page, "Start coding")
    found = client.wait(batch, lambda batch: batch["state"] == "ready")
    assert (found["options"]["columns"], found["lines"]) == ({"ignore": "#2,#3"}, 1)


def test_the_list_fits_keeps_the_focus_and_outlasts_the_service(page, client, gate, monkeypatch):
    monkeypatch.setattr(worker, "_STEP", 1)
    name = "a-very-long-name-" * 6 + ".tsv"
    batch = client.start("text\nictus\nwait\n", name)
    page.goto("/#batches")
    link = page.get_by_role("link", name=name)
    link.focus()
    for width in 1030, 970, 800, 360:
        page.set_viewport_size({"width": width, "height": 625})
        assert page.evaluate("[...document.querySelectorAll('html, main')].every(e => e.scrollWidth <= e.clientWidth)")
    page.route("**/api/**", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("The service does not answer")
    page.unroute("**/api/**")
    expect(page.get_by_role("alert")).to_be_hidden()

    other = page.context.new_page()
    other.goto(f"/#batches/{batch}")
    expect(other.get_by_role("heading", name="Coding 1 of 2 lines")).to_be_visible()
    gate.set()
    expect(page.get_by_role("row").filter(has=link)).to_contain_text("In review")
    expect(link).to_be_focused()
    expect_line(other, "wait", [])
    other.goto("/#batches/999999")
    expect(other.locator("main")).to_contain_text("There is no such batch")


def test_the_page_takes_the_token_from_its_address_or_asks(page, fake_coder, tmp_path):
    with running(fake_coder, tmp_path / "db", token="sesame", guarded="/api/batches") as client:
        page.goto(f"{client.base_url}/#batches")
        page.get_by_label("Token").press_sequentially("wrong\n")
        expect(page.get_by_role("alert")).to_have_text("That token was not accepted.")
        opened = page.context.new_page()
        opened.goto(f"{client.base_url}/#token=sesame")
        for tab in opened, page:
            expect(tab.locator("main")).to_contain_text("No batches yet")
        assert "sesame" not in opened.url
