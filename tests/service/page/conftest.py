"""One headless Chromium for the page's tests, which share the service of the others."""

import shutil

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need playwright")
    if CHROMIUM is None:
        pytest.skip("the browser tests need chromium on PATH")
    playwright.expect.set_options(timeout=20_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def context(browser, client):
    """Fails a test whose page has a fault of its own, or asks any other server for anything."""
    with browser.new_context(base_url=str(client.base_url), viewport={"width": 1366, "height": 625}) as context:
        faults, addresses = [], []
        context.set_default_timeout(20_000)
        # The page ignores a decision that comes faster than anyone reads, so its clock runs fast unless it is frozen.
        context.add_init_script("performance.now = () => window.frozenAt ?? Date.now() * 1000")
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("request", lambda request: addresses.append(request.url))
        yield context
    assert [fault for fault in faults if fault.name != "Refusal"] == []
    assert [address for address in addresses if not address.startswith("http://127.0.0.1:")] == []


@pytest.fixture
def page(context):
    return context.new_page()
