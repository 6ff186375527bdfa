from playwright.sync_api import expect

from tests.console import fleet


def test_add_edit_history_and_delete(console, owner):
    page = console.sign_in(owner)
    expect(page.get_by_text("No memories yet")).to_be_visible()

    console.press("Add memory")
    console.submit(
        "Add memory",
        Content="The cache is on port 6379",
        Type="context",
        Importance=7,
        Agent="cache-01",
        Project="shop",
        Verification="verified",
        Expires="2099-01-01T09:00",
    )
    cells = console.rows.get_by_role("cell")
    expect(cells).to_contain_text(["context", "port 6379", "cache-01", "7", "1 Jan 2099", "just now"])
    [stored] = owner.get("memories")["memories"]
    assert stored["expireTime"] == "2099-01-01T00:00:00Z"  # The browser is in Tokyo.
    assert (stored["sourceRef"], stored["metadata"]) == ("shop", {"verification": "verified"})

    console.press("Edit")
    expect(console.dialog.get_by_label("Expires")).to_have_value("2099-01-01T09:00")
    console.submit("Save", Content="The cache is on port 6380", Expires="", Agent="")
    expect(cells).to_contain_text(["context", "port 6380", "all", "7", "never"])

    console.press("History")
    expect(console.dialog.get_by_role("listitem")).to_contain_text(["port 6380", "port 6379"])
    console.press("Restore this text")
    expect(console.rows).to_contain_text(["port 6379"])
    assert owner.get(f"memories/{stored['id']}")["content"] == "The cache is on port 6379"

    console.press("Delete")
    page.keyboard.press("Enter")  # The focus starts on Cancel.
    expect(console.dialog).to_be_hidden()
    assert len(owner.contents()) == 1
    console.press("Delete")
    console.submit("Delete")
    expect(page.get_by_text("No memories yet")).to_be_visible()
    assert owner.contents() == []


def test_an_edit_changes_only_what_was_changed(console, owner):
    before = owner.remember("line one\r\nline two", metadata={"ticket": "T-1"}, expireTime="2099-01-01T00:00:30.500Z")
    console.sign_in(owner)
    console.press("Edit")
    console.submit("Save", Importance=9, Verification="assumed")
    expect(console.toast).to_have_text("Memory saved.")
    after = owner.get(f"memories/{before['id']}")
    changes = {"importance": 9, "metadata": {"ticket": "T-1", "verification": "assumed"}}
    assert after == before | changes | {"updateTime": after["updateTime"]}


def test_a_refusal_stays_in_the_form_with_the_input(console, owner):
    console.sign_in(owner)
    console.press("Add memory")
    console.submit("Add memory", Content="Use postgres://app:hunter2@db/x", Importance=10, Expires="2099-01-01T00:00")
    expect(console.dialog.get_by_role("alert")).to_contain_text("importance 10 never expires")
    console.submit("Add memory", Expires="")
    expect(console.toast).to_contain_text("Masked before storing")
    expect(console.rows).to_contain_text(["postgres://app:[MASKED]@db/x"])


def test_a_new_memory_can_supersede_a_close_one(console, owner):
    owner.remember("The staging database is at 10.0.7.1")
    page = console.sign_in(owner)
    console.press("Add memory")
    console.submit("Add memory", Content="The staging database is at 10.0.9.1")
    console.press("Supersede")
    expect(console.toast).to_contain_text("superseded")
    expect(console.rows).to_contain_text(["10.0.9.1"])
    assert owner.contents() == ["The staging database is at 10.0.9.1"]
    page.get_by_role("radio", name="Superseded").check()
    expect(console.rows).to_contain_text(["10.0.7.1"])


def test_paging(console, owner):
    owner.post("remember:batch", memories=[{"content": f"Fact {n:02}"} for n in range(51)])
    page = console.sign_in(owner)
    contents = console.rows.locator(".content")
    expect(contents).to_have_text([f"Fact {n:02}" for n in range(50, 25, -1)])
    expect(console.button("Previous page")).to_be_disabled()
    console.press("Next page")
    expect(contents).to_have_text([f"Fact {n:02}" for n in range(25, 0, -1)])
    expect(console.button("Next page")).to_be_focused()
    console.press("Next page")
    expect(page.get_by_text("51–51")).to_be_visible()

    console.press("Delete")
    console.submit("Delete")
    expect(page.get_by_text("26–50")).to_be_visible()
    expect(console.button("Next page")).to_be_disabled()
    page.get_by_label("Search content").fill("fact 4")
    expect(contents).to_have_text([f"Fact {n}" for n in range(49, 39, -1)])


def test_filters_and_deleting_what_matches(console, owner):
    memories = fleet.memories()
    owner.post("remember:batch", memories=memories)
    page = console.sign_in(owner)
    expect(console.rows).to_have_count(len(memories))
    expect(console.button("Delete all that match")).to_be_hidden()
    console.fill(page, **{"Search content": "100% & more?"})
    expect(page.get_by_text("No memory matches")).to_be_visible()
    console.fill(page, **{"Search content": "", "Filter by type": "resolution", "Filter by project": "billing"})
    expect(console.rows.locator(".name")).to_have_text(["worker-03"])
    console.fill(page, **{"Filter by type": "", "Filter by project": "", "Filter by agent": "web-02"})
    expect(console.rows.locator(".name")).to_have_text(["web-02", "web-02"])

    console.press("Delete all that match")
    expect(console.dialog).to_contain_text("Delete 2 memories?")
    console.submit("Delete all", **{"Type delete to confirm": "delete"})
    expect(page.get_by_text("No memory matches")).to_be_visible()
    assert set(owner.contents()) == {memory["content"] for memory in memories if memory["agent"] != "web-02"}


def test_a_late_reply_does_not_replace_a_newer_one(console, owner):
    owner.post("remember:batch", memories=[{"content": "apples"}, {"content": "pears"}])
    page = console.sign_in(owner)
    held = []
    page.route("**/v1/memories?*apples*", lambda route: held.append(route))
    with page.expect_request("**/v1/memories?*apples*"):
        page.get_by_label("Search content").fill("apples")
    page.get_by_label("Search content").fill("pears")
    expect(console.rows.locator(".content")).to_have_text(["pears"])
    with page.expect_request_finished(lambda request: "apples" in request.url):
        held[0].continue_()
    page.evaluate("new Promise(requestAnimationFrame)")
    expect(console.rows.locator(".content")).to_have_text(["pears"])


def test_prune_then_restore(console, owner):
    owner.remember("Trivia", importance=2)
    owner.remember("Worth keeping", importance=8)
    page = console.sign_in(owner, "settings")
    console.press("Prune now")
    expect(console.toast).to_have_text("Nothing is due for pruning.")
    console.fill(page, **{"Minimum importance": 3, "Importance 1–3": 0})
    console.press("Prune now")
    expect(console.toast).to_have_text("Save the changed rules first.")
    console.press("Save")
    expect(console.toast).to_have_text("Settings saved.")
    assert owner.get("settings").items() >= {"minImportance": 3, "lowDays": 0, "mediumDays": 365}.items()

    console.press("Prune now")
    expect(console.dialog.locator("blockquote")).to_have_text(["Trivia"])
    assert len(owner.contents()) == 2
    console.submit("Prune")
    expect(console.toast).to_have_text("Pruned 1 memory.")

    console.visit("Memories")
    page.get_by_role("radio", name="Pruned 1").check()
    expect(console.rows).to_contain_text(["unimportant"])
    with page.expect_response("**/v1/memories?*trivia*"):
        page.get_by_label("Search content").fill("trivia")
    console.loaded()
    expect(console.button("Delete all that match")).to_be_hidden()
    page.get_by_label("Search content").clear()
    console.press("Restore")
    expect(page.get_by_text("Nothing has been pruned")).to_be_visible()
    assert set(owner.contents()) == {"Trivia", "Worth keeping"}
