"""What every view owes its reader: text stays text, the keyboard is enough, and it is legible on any screen."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error, expect

from tests.console import fleet

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>&amp; "quoted"'
VIEWS = ("Memories", "Playground", "Vaults", "Traffic", "Keys", "Audit", "Settings")


def test_markup_stays_text(console, owner):
    owner.remember(MARKUP, agent=MARKUP, sourceRef=MARKUP, session=MARKUP, key=MARKUP, metadata={MARKUP: MARKUP})
    owner.new_key("viewer", MARKUP)
    page = console.sign_in(owner)

    def shown_as_text(element, times):
        expect(element.get_by_text(MARKUP)).to_have_count(times)
        expect(page.locator("body script, img:not(.brand img)")).to_have_count(0)

    shown_as_text(console.rows, 3)
    console.press("History")
    shown_as_text(console.dialog, 8)
    console.press("Edit", console.dialog)
    expect(console.dialog.get_by_label("Content")).to_have_value(MARKUP)
    console.press("Cancel")
    console.press("Delete", page.get_by_role("dialog", name="Memory", exact=True))
    shown_as_text(console.dialog, 1)
    page.goto(f"{console.url}/#playground")
    console.recall(MARKUP)
    shown_as_text(page.locator(".results"), 2)
    console.visit("Keys")
    shown_as_text(console.rows, 1)
    expect(page).to_have_title("Keys · hived")


def test_the_browser_refuses_markup_and_the_tests_would_notice(browser, console):
    with browser.new_context() as context:
        watched = type(console)(context.new_page(), console.url)
        watched.page.goto(console.url)
        with pytest.raises(Error, match="TrustedHTML"):
            watched.page.evaluate("document.body.innerHTML = '<b>bold</b>'")
        with watched.page.expect_console_message(lambda message: "style-src" in message.text):
            watched.page.evaluate("document.body.setAttribute('style', 'color: red')")
        assert any("style-src" in fault for fault in watched.faults())


def test_the_keyboard_is_enough(console, owner):
    page = console.sign_in(owner)
    keys = page.keyboard

    def reach(control):
        expect(control).to_be_visible()
        for _ in range(40):
            keys.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                return keys.press("Enter")
        pytest.fail(f"Tab never reached {control}")

    reach(console.button("Add memory"))
    keys.type("Typed, not clicked")
    keys.press("Control+Enter")
    expect(console.rows).to_contain_text(["Typed, not clicked"])
    expect(console.button("Add memory")).to_be_focused()

    reach(console.button("Edit"))
    keys.press("End")
    keys.type(" and/or edited")
    keys.press("Control+Enter")
    expect(console.rows).to_contain_text(["Typed, not clicked and/or edited"])
    expect(console.button("Edit")).to_be_focused()

    reach(console.button("History"))
    keys.press("Escape")
    expect(console.button("History")).to_be_focused()
    keys.press("/")
    expect(page.get_by_label("Search content")).to_be_focused()

    reach(page.get_by_role("link", name="Playground"))
    expect(page.get_by_label("Question")).to_be_visible()
    keys.press("/")
    keys.type("typed and edited")
    keys.press("Control+Enter")
    expect(page.locator("pre")).to_contain_text("Typed, not clicked")


def test_a_failed_load_can_be_tried_again(console, owner):
    owner.remember("A fact")
    console.page.route(
        "**/v1/memories?*", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"), times=1
    )
    page = console.sign_in(owner)
    expect(page.get_by_role("alert")).to_contain_text("HTTP 502")
    console.press("Try again")
    expect(console.rows).to_contain_text(["A fact"])


def test_the_theme_follows_the_system_until_it_is_chosen(console, owner):
    page = console.sign_in(owner)
    root, light, dark = page.locator("html"), "rgb(250, 249, 246)", "rgb(19, 18, 17)"
    expect(root).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(root).to_have_css("background-color", dark)
    console.press("Switch between light and dark")
    page.reload()
    expect(root).to_have_css("background-color", light)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1180), ("light", 340)])
def test_every_view_is_accessible_and_fits(console, owner, scheme, width):
    unbroken = {"content": "Postgres " + "w" * 3000, "agent": "a" * 250, "sourceRef": "p" * 250}
    owner.post("remember:batch", memories=[*fleet.memories(), unbroken])
    page = console.page
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})

    def check():
        console.loaded()
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
        overflowing = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"
        assert page.locator("html, .card, dialog").evaluate_all(overflowing) == []

    console.sign_in(owner)
    for opener in (console.button("History").first, console.button("Add memory")):
        opener.click()
        check()
        page.keyboard.press("Escape")
    for view in VIEWS:
        console.visit(view)
        if view == "Playground":
            console.recall(fleet.QUESTION)
            expect(page.locator("pre")).to_be_visible()
        if view == "Traffic":
            expect(console.rows.first).to_be_visible()
        check()
