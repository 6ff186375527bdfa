"""A slow, hung or refusing daemon: every outcome reaches the person, in the form's words."""

import re

import pytest
from playwright.sync_api import expect


def test_a_hung_daemon_is_noticed_and_then_given_up_on(console, owner):
    owner.remember("A fact")
    page = console.page
    console.speed_up_timeouts()
    console.hold("**/v1/memories?*")
    console.sign_in(owner)
    expect(console.toast).to_contain_text("Waiting for the daemon")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    expect(console.toast).to_be_empty()
    page.unroute("**/v1/memories?*")
    console.press("Try again")
    expect(console.rows).to_contain_text(["A fact"])


def test_traffic_does_not_look_live_while_the_daemon_hangs(console, owner):
    console.speed_up_timeouts()
    page = console.sign_in(owner, "traffic")
    expect(console.row("GetStatus")).to_be_visible()
    console.hold("**/metrics")
    expect(page.get_by_role("alert")).to_contain_text("These figures are from")
    expect(page.locator(".stale")).to_be_visible()
    page.unroute("**/metrics")
    expect(page.locator(".stale")).to_be_hidden()


def test_a_failure_after_its_dialog_has_closed_is_shown_with_the_input(console, owner):
    page = console.sign_in(owner)
    held = console.hold("**/v1/remember")
    console.press("Add memory")
    console.submit("Add memory", Content="Typed with care", Importance=10, Expires="2099-01-01T00:00")
    page.keyboard.press("Escape")
    expect(console.toast).to_contain_text("already sent")
    console.visit("Settings")
    held.release()
    expect(console.toast).to_contain_text("“Add memory” failed. Importance 10 never expires")

    console.press("Reopen")
    expect(console.dialog.get_by_label("Content")).to_have_value("Typed with care")
    console.submit("Add memory", Expires="")
    expect(console.toast).to_have_text("Memory added.")
    assert owner.contents() == ["Typed with care"]


def test_cancelling_a_sent_delete_does_not_pass_for_undoing_it(console, owner):
    memory = owner.remember("A fact")
    page = console.sign_in(owner)
    held = console.hold(f"**/v1/memories/{memory['id']}?*")
    console.press("Delete")
    console.submit("Delete")
    console.press("Cancel")
    expect(console.toast).to_contain_text("“Delete” was already sent")
    held.release()
    expect(console.toast).to_contain_text("Deleted 1 memory")
    expect(page.get_by_text("No memories yet")).to_be_visible()


def test_a_write_that_is_cut_off_may_have_been_done(console, owner):
    page = console.sign_in(owner, "settings")
    held = console.hold("**/v1/settings", method="PATCH")
    console.fill(page, **{"Minimum importance": 2})
    console.press("Save")
    console.visit("Memories")
    held.release(abort=True)
    expect(console.toast).to_contain_text("may or may not have been done")
    console.press("Dismiss")
    expect(console.toast).to_be_empty()


def test_a_new_key_is_not_lost_by_accident_and_another_can_be_issued(console, operator):
    page = console.sign_in(operator, "orgs")
    console.press("Create organisation")
    console.submit("Create organisation", Name="careless")
    secret = page.locator(".secret code")
    first = secret.text_content()
    for _ in range(3):
        page.keyboard.press("Escape")
        expect(console.dialog).to_contain_text("Close without the key?")
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(1)
    page.evaluate("location.hash = 'keys'")
    expect(page).to_have_title("Keys · hived")
    expect(secret).to_have_text(first)
    console.press("Close")
    console.submit("Close anyway")

    console.visit("Organisations")
    console.press("Issue an owner's key", console.row("careless"))
    console.submit("Issue key")
    status = operator.with_key(secret.text_content()).get("status")
    assert (status["org"], status["key"]["role"]) == ("careless", "owner")
    console.press("Done")


@pytest.mark.parametrize(
    ("fields", "label", "said"),
    [
        ({"Content": " "}, "Content", "Content is empty."),
        ({"Project": "p" * 300}, "Project", "Project must be one line"),
        ({"Importance": 10, "Expires": "2099-01-01T00:00"}, "Expires", "Expires: importance 10 never expires."),
    ],
)
def test_a_refusal_is_beside_its_field_and_in_sight_on_a_phone(console, owner, fields, label, said):
    console.page.set_viewport_size({"width": 390, "height": 640})
    console.sign_in(owner)
    console.press("Add memory")
    console.submit("Add memory", **{"Content": "A fact"} | fields)
    control = console.dialog.get_by_label(label, exact=True)
    alert = control.locator("..").get_by_role("alert")
    expect(alert).to_have_text(re.compile(f"^{said}"))
    expect(alert).to_be_in_viewport(ratio=1)
    expect(control).to_be_focused()
    control.fill("")
    expect(alert).to_be_hidden()


def test_a_refusal_names_choices_as_the_form_does(console, owner):
    page = console.sign_in(owner, "playground")
    console.recall("anything", Scope="agent")
    expect(page.get_by_role("alert")).to_contain_text("scope “This agent only” needs")
