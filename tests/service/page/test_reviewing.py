"""The review of certificates in a browser."""

from tests.service.page.steps import (
    click,
    download,
    drop,
    expect,
    expect_cause,
    expect_line,
    find,
    hold,
    idle,
    press,
    queue,
    review,
    search,
    until,
)

DEATHS = """id\tsex\tage\tmanner\tIa\tinterval_Ia\tIb\tII
A1\t2\t80\tnatural\tinfarto\t2 h\t\tpolmonite
A2\t2\t75\taccident\tematoma subdurale\t3 giorni\tsconosciuta\tictus, diabete
A3\t1\t70\t\tinfarto\t\t\t
"""
LINES = "text\n" + "".join(f"ictus {number}\n" for number in range(3))


def test_from_upload_to_download_by_keyboard(page):
    page.goto("/#batches")
    drop(page, {"márc ius.tsv": DEATHS})
    page.get_by_label("Language of the file").select_option("it")
    click(page, "Start coding")
    expect(queue(page).locator(".key")).to_have_text(["A2", "A1"])
    expect(page.locator(".certificate")).to_contain_text("Certificate A2female · 75 years · manner: accident")
    expect(page.locator(".interval")).to_have_text("3 giorni")
    expect_line(page, "sconosciuta", [])
    search(page, "w19")
    expect_cause(page, "W19")
    expect(page.locator(".cause")).to_contain_text("Caduta, non precisata")
    expect(page.locator(".cause .reason").first).to_contain_text("SP3")
    expect(page.locator("footer")).to_contain_text("Italian titles are model-written")

    press(page, "Enter")
    expect_line(page, "ictus, diabete", ["I64", "E14.9"])
    press(page, "1")
    search(page, "ipertensione arteriosa")
    press(page, "Shift+ArrowLeft", "ArrowRight")
    search(page, "E11", "Shift+Enter")
    press(page, "ArrowLeft", "Delete")
    expect_line(page, "ictus, diabete", ["I63.9", "E11.9"])
    press(page, "Control+z", "Enter")
    page.get_by_role("dialog").get_by_label("Your name").press_sequentially("Ada\n")

    expect_line(page, "polmonite", ["J18.9"])
    expect_cause(page, "I21.9")
    press(page, "ArrowDown")
    page.locator(".alternative", has_text="J18.9").click()
    expect(page.locator(".cause")).to_contain_text("Chosen by a coder. The selector gives I21.9")
    press(page, "Enter")
    expect(queue(page)).to_have_text("Nothing left to review")

    find(page, "a3")
    press(page, "?")
    page.keyboard.type("Which wall?\n")
    expect(page.locator(".standing")).to_contain_text("Set aside to ask the certifier by Ada")
    name, rows = download(page, "Coded file")
    assert name == "márc ius-coded.tsv"
    assert [(row["predicted"], row["predicted_underlying"], row["underlying_review"]) for row in rows] == [
        ("I219 J189", "J189", ""),
        ("S065 W19 I639 I10 E119", "W19", ""),
        ("I219", "I219", "ask the certifier"),
    ]
    assert download(page, "Underlying causes")[1][2]["note"] == "Which wall?"
    assert {row["coder"] for row in download(page, "Corrections")[1]} == {"Ada"}
    press(page, "Control+z")  # The keys outlive a download.
    expect(page.locator(".shares")).to_contain_text("1accepted2decided0to ask")

    page.get_by_role("link", name="Table by cause").click()
    expect(page.get_by_role("row", name="Pneumonia")).to_have_text("Pneumonia133.3%–")
    click(page, "Delete")
    click(page, "Delete for good")
    expect(page.get_by_role("heading", name="Batches", exact=True)).to_be_visible()
    expect(page.get_by_role("link", name="márc ius.tsv")).to_have_count(0)


def test_code_search_and_an_impossible_code(page, client):
    batch = client.coded("id\tsex\ttext\n1\t2\tqsdf ghjk\n", lang="fr")
    review(page, batch)
    press(page, "Delete", "Delete")
    for words in "cancer du poumon", "cancer de l'estomac", "E11":
        search(page, words)
    expect_line(page, "qsdf ghjk", ["C34.9", "C16.9", "E11.9"])
    for number, option in ("C78", "C78.0"), ("I64.77", "Not listed"):
        search(page, number)
        expect(page.get_by_role("option", name=option)).to_have_attribute("aria-selected", "false")
        press(page, "ArrowDown", "Enter")
    search(page, "C61")
    expect(page.locator(".editor .badge.failed").first).to_have_text("C61 is impossible for the sex")
    page.locator(".cause").click()
    search(page, "C16")
    press(page, "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("C61 is impossible for the sex")
    page.keyboard.press("Enter")
    expect(page.locator(".workbench")).to_have_attribute("aria-busy", "false")
    assert client.decided(batch) == {}
    press(page, "Enter")
    click(page, "Accept anyway")
    expect(page.locator(".outcome")).to_have_text("Accepted 1 with C16.9.")
    assert client.decided(batch) == {0: ["C349", "C169", "E119", "C780", "I6477", "C61"]}


def test_finding_paging_and_markup(page, client):
    markup = "<img src=x onerror=alert(1)><b>polmonite"
    rows = "".join(f"N{number}\tictus {number}\n" for number in range(60))
    review(page, client.coded(f"id\ttext\n{rows}<b>1\t{markup}\n", "<b>.tsv"))
    for query in "POLMON", "j18.9", "<b>1":
        find(page, "nothing")
        expect(queue(page)).to_have_text("Nothing was found")
        find(page, query)
        expect(queue(page).locator(".key")).to_have_text(["<b>1"])
    expect_line(page, markup, ["J18.9"])
    expect(page.locator("main b, main img")).to_have_count(0)
    find(page, "ictus")
    for key, number in ("End", 59), ("ArrowUp", 58), ("Home", 0), ("PageDown", 1):
        press(page, key)
        expect_line(page, f"ictus {number}", ["I64"])


def test_typed_codes_outlive_accept_a_refusal_and_a_reload(page, client):
    batch, prompts = client.coded(LINES), []
    review(page, batch)
    page.keyboard.type("I10")
    client.settle(batch, 0, {0: ["R99"]}, coder="Bea")
    click(page, "Accept")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved: the certificate was changed elsewhere")
    expect(page.get_by_role("alert")).to_contain_text("Accepted by Bea")
    expect_line(page, "ictus 0", ["I64", "I10"])
    assert client.decided(batch) == {0: ["R99"]}

    page.on("dialog", lambda dialog: (prompts.append(dialog.type), dialog.accept()))
    page.reload()
    click(page, "Unsaved edits in 1 other certificate")
    expect_line(page, "ictus 0", ["I64", "I10"])
    page.keyboard.type("diabete")
    click(page, "Accept")
    expect(page.locator(".outcome")).to_contain_text("First add what you typed")
    expect(page.get_by_role("combobox")).to_have_value("diabete")
    press(page, "Enter", "Enter")
    assert (prompts, client.decided(batch)) == (["beforeunload"], {0: ["I64", "I10", "E149"]})


def test_equal_lines_are_shown_first_and_can_be_taken_back(page, client):
    texts = ["covid +", "COVID+", "covid +", "covid -", "???", "", "infarto", "Infarto"]
    batch = client.coded("text\tn\n" + "".join(f"{text}\t1\n" for text in texts))
    review(page, batch)
    search(page, "U07.1")
    press(page, "Shift+Enter")
    expect(page.locator("dialog tbody tr")).to_have_text(["COVID+no code1", "covid +no code1"])
    page.keyboard.press("Enter")
    expect_line(page, "covid -", [])
    client.settle(batch, 1, coder="Bea")
    press(page, "Control+z")
    expect(page.locator(".outcome")).to_have_text("Undone for 2 lines. Kept 1 line decided again since.")

    find(page, "???")
    expect(page.locator(".editor")).to_contain_text("The line has only signs")
    press(page, "Shift+Enter")
    find(page, "infarto")
    search(page, "I21.4", "Shift+Enter")
    press(page, "Shift+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("0 more lines will get I21.4")
    page.get_by_label("Also change the 1 line that the model accepted").check()
    expect(page.get_by_role("dialog")).to_contain_text("1 more line will get I21.4")
    click(page, "Use for these lines")
    expect_line(page, "Infarto", ["I21.4"])
    assert client.decided(batch) == {1: ["U071"], 4: [], 6: ["I214"], 7: ["I214"]}

    click(page, "Undo for all 2 lines")
    click(page, "Undo for 2 lines")
    expect_line(page, "Infarto", ["I21.9"])
    click(page, "Send back to review")
    page.keyboard.type("Look again\n")
    expect(page.locator(".standing")).to_contain_text("Sent back to review by Ada")
    assert client.certificate(batch, 7)["state"] == "pending"


def test_hasty_keys_and_clicks_decide_only_what_was_seen(page, client):
    batch = client.coded(LINES)
    review(page, batch)
    accept = page.get_by_role("button", name="Accept")
    for count in 1, 2:  # A double click whose second half comes after the next certificate.
        accept.dispatch_event("click", {"detail": count})
        idle(page)
    assert client.decided(batch) == {0: ["I64"]}

    held = hold(page, "**/codes?q=I10*")
    page.keyboard.type("I10\n\n")
    until(page, lambda: held)
    page.evaluate("window.frozenAt = performance.now()")
    held[0].continue_()
    expect_line(page, "ictus 2", ["I64"])
    idle(page)
    press(page, "Enter")  # at the instant that the certificate appears
    assert client.decided(batch) == {0: ["I64"], 1: ["I64", "I10"]}

    page.evaluate("window.frozenAt += 1000")
    held = hold(page, "**/decisions")
    for _ in range(3):
        page.keyboard.press("Enter")
    until(page, lambda: held)
    held[0].abort()
    expect(page.locator(".outcome")).to_have_text("Nothing was saved.")
    idle(page)
    assert len(held) == 1


def test_a_doubtful_cause_that_came_after_enter_is_not_accepted_unseen(page, client):
    batch = client.coded("id\tsex\ttext\n1\t2\tictus\n")
    review(page, batch)
    held = hold(page, "**/reading")
    search(page, "C61", "Shift+Enter")
    page.keyboard.press("Enter")
    until(page, lambda: held)
    held[0].continue_()
    expect(page.locator(".outcome")).to_contain_text("The cause is now C61, and in doubt")
    assert client.decided(batch) == {}


def test_a_low_window_shows_the_cause_the_search_and_every_alternative(page, client):
    lines = "infarto\tinfarto e diabete\tinfarto\tpolmonite con ictus, diabete e infarto da anni, in peggioramento"
    review(page, client.coded(f"id\tIa\tIb\tIc\tII\n1\t{lines}\n"))
    expect(page.locator(".alternative")).to_have_count(3)
    for part in "[role=combobox]", ".alternative >> nth=-1", ".cause", ".actions .primary >> nth=-1":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
