"""The console says what a write did, and keeps what the person has typed."""

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"Content": "The sale ends soon", "Expires": "2020-01-01T00:00"}, "Its expiry has passed"),
        ({"Content": "The primary is db-2", "Key": "primary"}, "It replaced the one with the key “primary”"),
        ({"Content": "The primary is db-1", "Key": "primary", "Importance": 4}, "It keeps its importance 8"),
        ({"Content": "Trivia", "Importance": 1}, "below the minimum of 3"),
    ],
)
def test_adding_says_what_happened(console, owner, fields, said):
    owner.call("PATCH", "settings", json={"minImportance": 3})
    owner.remember("The primary is db-1", key="primary", importance=8)
    console.sign_in(owner)
    console.press("Add memory")
    console.submit("Add memory", **fields)
    expect(console.toast).to_contain_text(said)


def test_a_past_expiry_and_restoring_below_the_minimum(console, owner):
    owner.remember("Trivia", importance=2)
    page = console.sign_in(owner)
    console.press("Edit")
    console.submit("Save", Expires="2020-01-01T00:00")
    expect(console.toast).to_contain_text("Its expiry has passed")
    owner.call("PATCH", "settings", json={"minImportance": 3})
    page.get_by_role("radio", name="Pruned").check()
    console.press("Restore")
    expect(console.toast).to_contain_text("It no longer expires. Its importance, 2, is below the minimum of 3")


def test_superseding_from_the_offer_keeps_the_key_and_importance(console, owner):
    owner.remember("The staging database is at 10.0.7.1", key="staging-db", importance=8, sourceRef="shop")
    console.page.set_viewport_size({"width": 390, "height": 800})
    page = console.sign_in(owner)
    console.press("Add memory")
    console.submit("Add memory", Content="The staging database is at 10.0.9.1", Project="shop")
    offer = page.get_by_role("region", name="Does it replace")
    expect(offer).to_contain_text("project shopkey staging-dbimportance 8")
    assert offer.locator("blockquote").bounding_box()["width"] > 300
    console.press("Supersede")
    expect(console.toast).to_contain_text("keeps its key staging-db and importance 8")
    [stored] = owner.get("memories")["memories"]
    assert (stored["content"][-8:], stored["key"], stored["importance"]) == ("10.0.9.1", "staging-db", 8)


def test_filters_and_the_question_are_kept_until_signing_out(console, owner):
    owner.post("remember:batch", memories=[{"content": f"Fact {n}", "agent": f"a-{n % 2}"} for n in range(60)])
    page = console.sign_in(owner)
    console.fill(page, **{"Filter by agent": "a-1"})
    expect(page.get_by_text("30 matches")).to_be_visible()
    console.visit("Playground")
    console.fill(page, Question="Which facts?")
    page.get_by_label("Add vaults").check()
    console.visit("Memories")
    expect(page.get_by_label("Filter by agent")).to_have_value("a-1")
    expect(page.get_by_text("30 matches")).to_be_visible()
    console.press("Clear filters")
    expect(console.row("Fact 58")).to_be_visible()
    console.visit("Playground")
    expect(page.get_by_label("Question")).to_have_value("Which facts?")
    expect(page.get_by_label("Vault budget")).to_be_enabled()

    console.press("Sign out")
    console.enter_key(owner.key)
    expect(page.get_by_label("Question")).to_have_value("")


def test_a_hidden_vault_budget_does_not_stop_a_recall(console, owner):
    owner.remember("The cache is on port 6379")
    page = console.sign_in(owner, "playground")
    page.get_by_label("Add vaults").check()
    console.fill(page, **{"Vault budget": 0})
    page.get_by_label("Add vaults").uncheck()
    console.recall("Which port is the cache on?")
    expect(page.locator("pre")).to_contain_text("6379")
