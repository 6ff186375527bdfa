"""Follow-ups and doubtful matches, and confirming that one memory replaces another."""

import pytest
from playwright.sync_api import expect

from tests.console import fleet

OLD = "The bastion accepts SSH on port 22"
NEW = "After the audit, sshd on the bastion was moved from port 22 to 40222"
VAGUE = (
    "The refund amount is a hundred times too large",
    "Customers keep getting logged out",
    "The browser warns that the site is not secure",
    "A customer cannot attach a photo",
    "The machine has run out of room",
    "Undo what we shipped",
    "The pipeline is red at random",
    "Is the queue backed up?",
)


@pytest.fixture
def linked(owner):
    owner.remember(OLD, key="bastion-ssh", importance=8, createTime="2025-01-01T00:00:00Z")
    owner.remember(NEW)


def test_confirming_a_follow_up_in_the_playground(console, owner, linked):
    page = console.sign_in(owner, "playground")
    console.recall("Which port does the bastion accept SSH on?")
    candidates = page.get_by_role("region", name="Candidates").get_by_role("listitem")
    expect(candidates).to_contain_text([OLD, "Later: it may update one above"])
    console.press("It replaces the earlier one")
    expect(console.dialog).to_contain_text("keeps its key bastion-ssh and importance 8")
    console.submit("Supersede")
    expect(page.locator(".entry")).to_contain_text([NEW])
    expect(page.locator(".entry")).to_have_count(1)
    [stands] = owner.get("memories")["memories"]
    assert (stands["content"], stands["key"], stands["importance"]) == (NEW, "bastion-ssh", 8)


def test_a_memorys_details_show_its_links_both_ways(console, owner, linked):
    page = console.sign_in(owner)
    console.press("History", console.row(NEW))
    expect(console.dialog.get_by_role("list", name="May update")).to_contain_text(OLD)
    page.keyboard.press("Escape")
    console.press("History", console.row(OLD))
    expect(console.dialog.get_by_role("list", name="May be updated by")).to_contain_text(NEW)
    console.press("It replaces this")
    expect(console.dialog).to_contain_text("Replace the older memory?")
    console.submit("Supersede")
    expect(console.rows.locator(".content")).to_have_text([NEW])
    assert owner.contents(state="superseded") == [OLD]


def test_a_doubtful_match_is_marked_and_can_be_turned_off(console, owner):
    owner.post("remember:batch", memories=[memory for memory in fleet.memories() if memory["importance"] < 10])
    # Which of them is doubtful depends on the gate's tuning, which is not what this tests.
    doubtful = next(q for q in VAGUE if any(found["maybe"] for found in owner.post("recall", q=q)["memories"]))
    page = console.sign_in(owner, "playground")
    console.recall(doubtful)
    expect(page.get_by_text("Maybe: close, but no firm match").first).to_be_visible()
    page.get_by_text("More options").click()
    page.get_by_label("Firm matches only").check()
    console.press("Recall")
    expect(page.get_by_text("Nothing relevant")).to_be_visible()
