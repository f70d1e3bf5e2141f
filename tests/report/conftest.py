import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    # Not for the session: while Playwright is open, its event loop blocks asyncio.run.
    program = shutil.which("chromium")
    if program is None:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A tab that fails the test on a script error, a dialog or a request for another file."""
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda asked: asked.is_navigation_request() or trouble.append(asked.url))
    yield page
    page.close()
    assert not trouble
