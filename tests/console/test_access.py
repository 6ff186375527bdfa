"""Signing in, roles, keys and organisations."""

import pytest
from playwright.sync_api import expect


def test_signing_in_and_out(console, owner):
    page = console.page
    page.goto(console.url)
    console.enter_key("“a pasted quote”")
    expect(page.get_by_role("alert")).to_contain_text("not a key")
    console.enter_key("hived_wrong")
    expect(page.get_by_role("alert")).to_have_text(
        owner.with_key("hived_wrong").send("GET", "status").json()["error"]["message"]
    )
    console.enter_key(f" {owner.key} ")
    expect(page.get_by_role("banner")).to_contain_text(owner.name)

    console.visit("Keys")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("Keys")
    assert owner.key not in page.content() + str(page.context.storage_state())

    console.press("Sign out")
    expect(page.get_by_label("API key")).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0


@pytest.mark.parametrize(
    ("role", "more_views", "row_buttons", "settings_buttons"),
    [
        ("viewer", [], ["History"], []),
        ("contributor", [], ["History", "Edit", "Delete"], []),
        ("admin", ["Keys", "Audit"], ["History", "Edit", "Delete"], ["Prune now", "Save", "Clear embedding cache"]),
    ],
)
def test_a_role_is_offered_only_what_it_may_do(console, owner, role, more_views, row_buttons, settings_buttons):
    owner.remember("A fact")
    page = console.sign_in(owner.new_key(role), "orgs")
    expect(page.get_by_role("link")).to_have_text(
        ["Memories", "Playground", "Vaults", "Traffic", *more_views, "Settings"]
    )
    expect(console.rows).to_have_count(1)
    assert [button.get_attribute("title") for button in console.rows.locator(".buttons button").all()] == row_buttons
    expect(console.button("Add memory")).to_have_count(int(role != "viewer"))
    console.visit("Vaults")
    expect(console.button("Add vault")).to_have_count(int(role != "viewer"))
    console.visit("Settings")
    expect(page.get_by_role("main").get_by_role("button")).to_have_text(settings_buttons)


def test_creating_and_revoking_keys(console, owner):
    admin = owner.new_key("admin", "my laptop")
    page = console.sign_in(admin, "keys")
    console.press("Create key")
    expect(console.dialog.get_by_role("option")).to_have_text(["viewer", "contributor", "admin"])
    console.submit("Create key", Name="nightly job", Role="viewer")
    made = owner.with_key(page.locator(".secret code").text_content())
    assert made.get("status")["key"].items() >= {"name": "nightly job", "role": "viewer"}.items()
    console.press("Done")
    expect(page.locator("body")).not_to_contain_text(made.key)

    expect(console.button("Revoke")).to_have_count(2)  # Not the owner's.
    console.press("Revoke", console.row("nightly job"))
    console.submit("Revoke")
    expect(console.row("nightly job")).to_contain_text("revoked")
    assert made.send("GET", "status").status_code == 401

    owner.call("DELETE", f"keys/{admin.get('status')['key']['id']}")
    page.get_by_role("link", name="Memories").click()
    expect(page.get_by_role("alert")).to_contain_text("no longer works")
    expect(page.get_by_label("API key")).to_be_visible()


def test_the_operator_manages_organisations(console, operator):
    page = console.sign_in(operator, "orgs")
    console.press("Create organisation")
    console.submit("Create organisation", Name="made.in-console", **{"Monthly allowance": 2})
    made = operator.with_key(page.locator(".secret code").text_content())
    console.press("Done")
    row = console.row("made.in-console")
    expect(row).to_contain_text("0 of 2")

    made.remember("One write")
    for allowance, shown in ((0, "1 of 0, spent"), ("", "1, no limit")):
        console.press("Set allowance", row)
        console.submit("Save", **{"Monthly allowance": allowance})
        expect(row).to_contain_text(shown)

    console.press("Delete", row)
    console.submit("Delete organisation", **{"Type made.in-console to confirm": "default"})
    expect(console.dialog.get_by_role("alert")).to_have_text("That is not made.in-console.")
    console.submit("Delete organisation", **{"Type made.in-console to confirm": "made.in-console"})
    expect(row).to_have_count(0)
    assert made.send("GET", "status").status_code == 401


def test_the_operator_backs_up_and_compacts(console, operator, tmp_path):
    console.sign_in(operator, "settings")
    console.press("Back up")
    console.submit("Back up", File=tmp_path / "copy.duckdb")
    expect(console.toast).to_contain_text(f"MiB to {tmp_path}/copy.duckdb")
    assert (tmp_path / "copy.duckdb").stat().st_size > 0
    console.press("Compact")
    expect(console.toast).to_contain_text("Compacted from")


def test_an_owner_deletes_its_own_organisation(console, owner):
    name = owner.name
    page = console.sign_in(owner, "settings")
    console.press("Delete organisation")
    console.submit("Delete organisation", **{f"Type {name} to confirm": name})
    expect(page.get_by_label("API key")).to_be_visible()
    assert owner.send("GET", "status").status_code == 401
