"""What a coder does on the page."""

import pytest

from tests.service.client import table

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need playwright").expect


def queue(page):
    return page.get_by_role("listbox", name="Certificates")


def review(page, batch, coder="Ada"):
    page.goto(f"/#batches/{batch}")
    expect(queue(page)).to_be_focused()
    page.get_by_label("Coder").fill(coder)
    queue(page).focus()


def idle(page):
    page.wait_for_function("() => document.querySelector('dialog, .workbench:not([aria-busy=true])')")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        idle(page)


def search(page, words, key="Enter"):
    page.keyboard.type(words)
    press(page, key)


def click(page, name):
    page.get_by_role("button", name=name).click()


def find(page, query):
    page.get_by_role("searchbox").fill(query)
    press(page, "Enter")


def expect_line(page, text, codes):
    expect(page.locator(".line-text")).to_have_text(text)
    expect(page.locator(".draft .code")).to_have_text(codes)


def expect_cause(page, code):
    expect(page.locator(".cause .code")).to_have_text(code)


def drop(page, files):
    script = """files => {
        const transfer = new DataTransfer();
        for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(script, files)})


def download(page, label):
    page.locator("summary", has_text="Download").click()
    with page.expect_download() as started:
        click(page, label)
    return started.value.suggested_filename, table(started.value.path().read_bytes())


def hold(page, pattern):
    """Requests that wait until the test lets them go."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def until(page, condition):
    for _ in range(2000):
        if condition():
            return
        page.wait_for_timeout(10)
    raise AssertionError("it never happened")
