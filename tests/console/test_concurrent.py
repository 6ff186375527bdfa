"""The console while agents and other admins write: nothing is changed or deleted that the person has not seen."""

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("how", ["update", "key"])
def test_an_edit_shows_the_newer_version_before_it_changes_it(console, owner, how):
    memory = owner.remember("The cache is on port 6379", key="cache")
    console.sign_in(owner)
    expect(console.rows).to_have_count(1)
    newer = {"content": "The cache is on port 6380", "metadata": {"ticket": "T-2"}}
    if how == "update":
        owner.call("PATCH", f"memories/{memory['id']}", json=newer)
    else:
        owner.remember(key="cache", **newer)

    console.press("Edit")
    console.submit("Save", Importance=8, Verification="verified")
    expect(console.dialog.get_by_role("alert")).to_contain_text("Someone changed this memory")
    expect(console.dialog.locator(".conflict")).to_contain_text("The cache is on port 6380Metadataticket=T-2")
    expect(console.dialog.get_by_label("Content")).to_have_value("The cache is on port 6380")
    assert owner.get("memories")["memories"][0]["importance"] == 5

    console.press("Save", console.dialog)
    expect(console.toast).to_have_text("Memory saved.")
    [stored] = owner.get("memories")["memories"]
    assert (stored["content"], stored["importance"]) == ("The cache is on port 6380", 8)
    assert stored["metadata"] == {"ticket": "T-2", "verification": "verified"}


def test_a_delete_shows_the_newer_version_first(console, owner):
    memory = owner.remember("Deploys are frozen")
    console.sign_in(owner)
    console.press("Delete")
    owner.call("PATCH", f"memories/{memory['id']}", json={"content": "Deploys resume on Monday"})
    console.submit("Delete")
    expect(console.dialog.locator(".conflict")).to_contain_text("Deploys resume on Monday")
    assert owner.contents() == ["Deploys resume on Monday"]
    console.submit("Delete")
    expect(console.toast).to_contain_text("Deleted 2 memories")


def test_an_edit_of_a_deleted_memory_keeps_what_was_typed(console, owner):
    memory = owner.remember("A fact")
    console.sign_in(owner)
    console.press("Edit")
    owner.call("DELETE", f"memories/{memory['id']}")
    console.submit("Save", Content="A better fact")
    expect(console.dialog.get_by_role("alert")).to_contain_text("has been deleted")
    expect(console.dialog.get_by_label("Content")).to_have_value("A better fact")


def test_an_earlier_text_is_not_restored_over_an_unseen_one(console, owner):
    route = f"memories/{owner.remember('Version one')['id']}"
    owner.call("PATCH", route, json={"content": "Version two"})
    console.sign_in(owner)
    console.press("History")
    expect(console.button("Restore this text")).to_have_count(1)
    owner.call("PATCH", route, json={"content": "Version three"})
    console.press("Restore this text")
    expect(console.toast).to_contain_text("Someone changed this memory")
    expect(console.dialog.get_by_role("list", name="Versions")).to_contain_text("Version three")
    assert owner.contents() == ["Version three"]


def test_deleting_by_filter_takes_only_what_it_counted(console, owner):
    for number in range(3):
        owner.remember(f"Old note {number}", agent="web-01")
    page = console.sign_in(owner)
    console.fill(page, **{"Filter by agent": "web-01"})
    console.press("Delete all that match")
    expect(console.dialog).to_contain_text("Delete 3 memories?")
    owner.remember("Written meanwhile", agent="web-01")
    console.submit("Delete all", **{"Type delete to confirm": "delete"})
    expect(console.toast).to_contain_text("Deleted 3 memories, counting each version. Kept 1 memory")
    assert owner.contents() == ["Written meanwhile"]


def test_pruning_takes_only_what_it_counted(console, owner):
    owner.call("PATCH", "settings", json={"minImportance": 3})
    owner.remember("Trivia", importance=2)
    console.sign_in(owner, "settings")
    console.press("Prune now")
    expect(console.dialog).to_contain_text("Prune 1 memory?")
    owner.remember("Written meanwhile", importance=2)
    console.submit("Prune")
    expect(console.toast).to_have_text("Pruned 1 memory.")
    assert owner.contents() == ["Written meanwhile"]


def test_two_admins_change_different_rules(console, owner):
    page = console.sign_in(owner, "settings")
    console.fill(page, **{"Importance 1–3": 30})
    owner.call("PATCH", "settings", json={"highDays": 0})
    console.press("Save")
    expect(console.toast).to_contain_text("Someone else had changed “Importance 7–9”")
    expect(page.get_by_label("Importance 7–9")).to_have_value("0")
    assert owner.get("settings").items() >= {"lowDays": 30, "highDays": 0}.items()
