"""Chromium for the tests of the web pages. tests/conftest.py makes the fixtures available."""

import os
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

WIDE, NARROW = {"width": 1280, "height": 900}, {"width": 375, "height": 740}
PATIENCE = 30_000


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which other modules may want
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no `chromium` on PATH; install Debian's package of that name")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser):
    """Each call gives a page in a clean profile. A script error or a breach of the CSP fails the test."""
    contexts, faults = [], []

    def note(message):
        # Chromium also logs each refused request, and tests provoke those.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def make(**options):
        contexts.append(browser.new_context(**{"viewport": WIDE, "locale": "en-GB"} | options))
        context = contexts[-1]
        context.set_default_timeout(PATIENCE)
        context.on("console", note)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on(
            "response",
            lambda reply: "/static/" in reply.url and reply.status >= 400 and faults.append(reply.url),
        )
        return context.new_page()

    yield make
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


def check_page(page, name):
    """axe-core finds no serious fault, and the page fits a phone.

    With PEERVEIL_SCREENSHOTS set to a folder, it also saves pictures there, wide and narrow.
    """
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": 0}).response["violations"]
    assert not [
        (fault["id"], [node["html"] for node in fault["nodes"][:3]])
        for fault in found
        if fault["impact"] in ("serious", "critical")
    ]
    for shape, size in (("narrow", NARROW), ("wide", WIDE)):
        page.set_viewport_size(size)
        if folder := os.environ.get("PEERVEIL_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{shape}.png", full_page=True, caret="initial")
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
