"""End users, bound keys, who wrote what, and the audit log."""

import json

from playwright.sync_api import expect


def test_a_users_memory_is_recalled_only_for_that_user(console, owner):
    page = console.sign_in(owner)
    console.press("Add memory")
    console.submit("Add memory", Content="Prefers a window seat", Type="preference", User="u-17")
    expect(console.rows).to_contain_text(["u-17"])
    console.visit("Playground")
    console.recall("Which seat do they prefer?")
    expect(page.get_by_text("Nothing relevant")).to_be_visible()
    console.recall("Which seat do they prefer?", User="u-17")
    expect(page.locator("pre")).to_contain_text("window seat")


def test_filtering_by_metadata(console, owner):
    owner.remember("The cache is on port 6379", metadata={"env": "prod", "note": "a, b"})
    owner.remember("The cache is on port 7000", metadata={"env": "test"})
    page = console.sign_in(owner)
    console.fill(page, **{"Filter by metadata": "env"})
    expect(page.get_by_role("alert")).to_contain_text("label=value")
    console.fill(page, **{"Filter by metadata": "note=a, b, env = prod"})
    expect(console.rows.locator(".content")).to_have_text(["The cache is on port 6379"])

    console.visit("Playground")
    page.get_by_text("More options").click()
    console.recall("Which port is the cache on?", Metadata="env=test")
    expect(page.locator(".entry")).to_contain_text(["7000"])
    expect(page.locator(".entry")).to_have_count(1)


def test_exporting_and_erasing_one_user(console, owner):
    for content in ("Lives in Oslo", "Lives in Bergen"):
        owner.remember(content, user="u-17", key="home")
    owner.remember("Lives in Lyon", user="u-18")
    owner.remember("Refunds take five days")
    page = console.sign_in(owner)
    console.fill(page, **{"Filter by user": "u-17"})
    with page.expect_download() as download:
        console.press("Export this user")
    exported = [json.loads(line) for line in download.value.path().read_text().splitlines()]
    assert sorted(memory["content"] for memory in exported) == ["Lives in Bergen", "Lives in Oslo"]

    console.press("Erase this user")
    expect(console.dialog).to_contain_text("Erase 2 memories")
    console.submit("Erase", **{"Type erase to confirm": "erase"})
    expect(page.get_by_text("0 matches")).to_be_visible()
    assert set(owner.contents()) == {"Lives in Lyon", "Refunds take five days"}
    assert owner.post("memories:import", memories=exported)["imported"] == 2


def test_a_bound_key_and_what_it_wrote(console, owner):
    owner.remember("Lives in Lyon", user="u-18")
    page = console.sign_in(owner, "keys")
    console.press("Create key")
    console.fill(Role="admin")
    expect(console.dialog.get_by_label("User")).to_be_hidden()
    console.submit("Create key", Name="support bot", Role="contributor", User="u-17", Expires="2099-01-01T09:00")
    bound = owner.with_key(page.locator(".secret code").text_content())
    console.press("Done")
    expect(console.row("support bot")).to_contain_text("user u-17")
    expect(console.row("support bot")).to_contain_text("expires 1 Jan 2099")

    bound.remember("Lives in Oslo")
    console.visit("Memories")
    console.press("History", console.row("Oslo"))
    expect(console.dialog).to_contain_text("Written bysupport bot")
    expect(console.dialog.get_by_role("list", name="Versions")).to_contain_text("by support bot")
    page.keyboard.press("Escape")

    console.press("Sign out")
    console.enter_key(bound.key)
    expect(page.get_by_role("banner")).to_contain_text("contributor, user u-17")
    expect(console.rows.locator(".content")).to_have_text(["Lives in Oslo"])


def test_the_audit_log(console, owner):
    cleaner = owner.new_key("contributor", "nightly clean-up")
    for number in range(3):
        owner.remember(f"Fact {number}", sourceRef="old")
    cleaner.post("memories:forget", sourceRef="old")
    page = console.sign_in(owner, "audit")
    expect(console.rows.first.get_by_role("cell")).to_contain_text(["Deleted", "3", "By project", "nightly clean-up"])
    console.fill(page, **{"Filter by action": "create_key"})
    expect(console.rows.first).to_contain_text("Created a key")
    console.fill(page, **{"Filter by key": "nightly clean-up"})
    expect(page.get_by_text("No events")).to_be_visible()


def test_erasing_pruned_memories_is_asked_for_twice(console, owner):
    page = console.sign_in(owner, "settings")
    console.fill(page, **{"Keep when pruned": 90})
    console.press("Save")
    expect(console.dialog).to_contain_text("Erase pruned memories after 90 days?")
    assert owner.get("settings")["archiveDays"] == 0
    console.submit("Save")
    expect(console.toast).to_have_text("Settings saved.")
    assert owner.get("settings")["archiveDays"] == 90
