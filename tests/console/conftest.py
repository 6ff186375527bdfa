"""Headless Chromium on the shared daemon. Every test also fails on a script error, a policy violation, a request to
another origin, or a key in a URL."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.driving import Console, Rest, launch
from tests.tools import need


# Playwright keeps an event loop running in this thread while it is open, so it must not outlive these tests' module.
@pytest.fixture(scope="module")
def browser():
    chromium = need("chromium")
    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright:
        yield launch(playwright, chromium)


@pytest.fixture
def operator(daemon):
    return Rest(daemon.operator)


@pytest.fixture
def owner(org):
    return Rest(org)


@pytest.fixture
def console(browser, daemon):
    with browser.new_context(timezone_id="Asia/Tokyo", reduced_motion="reduce") as context:
        console = Console(context.new_page(), daemon.url)
        yield console
        assert console.faults() == []
