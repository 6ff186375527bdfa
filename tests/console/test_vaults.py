"""The vaults view, on a daemon that allows one folder."""

import pytest
from playwright.sync_api import expect

from tests.daemons import ThreadedDaemon
from tests.vaults.test_references import PASTED

RUNBOOK = '# Failover\n\nPromote db-02 with pg_ctl promote. <img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("root")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, root):
    own = ThreadedDaemon(tmp_path_factory.mktemp("vaults") / "data", vault_root=[f"default={root}"])
    yield own
    own.stop()


def test_add_preview_retarget_and_remove(console, operator, root):
    notes = root / "notes"
    notes.mkdir()
    (notes / "runbook.md").write_text(RUNBOOK)
    (notes / "binary.md").write_bytes(bytes(range(256)))
    operator.post("remember:batch", memories=[{"content": "A fact", "agent": agent} for agent in ("web-01", "db-01")])
    page = console.sign_in(operator, "vaults")
    expect(page.get_by_text("No vaults yet")).to_be_visible()

    console.press("Add vault")
    console.fill(**{"Self-hosted server": "https://left-behind.invalid"})
    page.get_by_role("radio", name="Folder").check()
    page.get_by_role("radio", name="Chosen agents").check()
    console.submit("Add vault", Reference=notes, Label="<b>Runbooks</b>")
    expect(console.dialog.get_by_role("alert")).to_contain_text("at least one agent")
    page.get_by_role("checkbox", name="db-01").check()
    page.get_by_label("Find or add an agent").fill("new-agent")
    page.keyboard.press("Enter")
    console.submit("Add vault")
    row = page.get_by_role("region", name="Sources").get_by_role("row").filter(has_text="<b>Runbooks</b>")
    expect(row.locator(".badge")).to_have_text(["db-01, new-agent", "ready"])
    assert operator.get("vaults")["vaults"][0]["agents"] == ["db-01", "new-agent"]
    row.get_by_text("1 warning").click()
    expect(row.get_by_text("binary.md")).to_be_visible()

    console.press("Preview", row)
    expect(console.dialog.locator("pre")).to_contain_text(RUNBOOK)
    expect(console.dialog.locator("img, b")).to_have_count(0)
    console.press("Close")

    console.visit("Playground")
    page.get_by_label("Add vaults").check()
    console.recall("How do I fail over?", Agent="db-01")
    expect(page.locator("pre")).to_contain_text("pg_ctl promote")
    console.recall("How do I fail over?", Agent="web-01")
    expect(page.get_by_text("0 vaults")).to_be_visible()

    console.visit("Vaults")
    console.press("Change who gets it", row)
    expect(page.get_by_role("checkbox", name="new-agent")).to_be_checked()
    page.get_by_role("radio", name="Everyone").check()
    console.submit("Save")
    expect(row.locator(".badge").first).to_have_text("Everyone")

    console.press("Remove", row)
    console.submit("Remove")
    expect(page.get_by_text("No vaults yet")).to_be_visible()
    changes = page.get_by_role("region", name="Activity").locator("td:first-child")
    expect(changes).to_have_text(["Removed", "Retargeted", "Added"])


def test_a_refused_source_is_explained_in_the_form(console, owner, root):
    page = console.sign_in(owner, "vaults")
    console.press("Add vault")
    page.get_by_role("radio", name="Folder").check()
    console.submit("Add vault", Reference=root)
    refusal = owner.send("POST", "vaults", json={"kind": "folder", "reference": str(root)}).json()["error"]
    expect(console.dialog.get_by_role("alert")).to_contain_text(refusal["message"].removeprefix("reference: "))
    expect(console.dialog.get_by_label("Reference")).to_have_value(str(root))


def test_a_pasted_url_picks_the_kind_that_the_daemon_would(console, owner):
    page = console.sign_in(owner, "vaults")
    page.set_viewport_size({"width": 360, "height": 740})
    console.press("Add vault")
    kinds = page.get_by_role("radiogroup", name="Kind")
    for url, (kind, *_) in PASTED.items():
        console.fill(Reference=url)
        expect(kinds.locator(":checked")).to_have_value(kind)
    for radio in kinds.get_by_role("radio").all():
        expect(radio).to_be_in_viewport(ratio=1)
    page.get_by_role("radio", name="GitHub").check()
    console.fill(Reference="https://git.test/acme/ops/blob/main/a.md")
    expect(kinds.locator(":checked")).to_have_value("github")


@pytest.fixture
def vault(operator, root):
    (root / "ops").mkdir(exist_ok=True)
    (root / "ops/a.md").write_text("The zebrafish cluster is rebooted on Tuesdays.")
    added = operator.post("vaults", kind="folder", reference=str(root / "ops"))["vault"]
    yield added
    operator.send("DELETE", f"vaults/{added['id']}")


def test_adding_a_source_again_says_that_it_was_there(console, operator, root, vault):
    page = console.sign_in(operator, "vaults")
    console.press("Add vault")
    console.submit("Add vault", Reference=root / "ops")
    expect(page.get_by_text("was there already, as “ops”")).to_be_visible()


def test_agents_typed_without_enter_are_kept(console, operator, vault):
    page = console.sign_in(operator, "vaults")
    console.press("Change who gets it")
    page.get_by_role("radio", name="Chosen agents").check()
    page.get_by_label("Find or add an agent").fill("a-01, a-02")
    console.submit("Save")
    expect(page.get_by_text("Vault retargeted.")).to_be_visible()
    assert operator.get("vaults")["vaults"][0]["agents"] == ["a-01", "a-02"]


def test_a_question_that_only_a_vault_answers_shows_the_payload(console, operator, vault):
    page = console.sign_in(operator, "playground")
    page.get_by_label("Add vaults").check()
    console.recall("When is the zebrafish cluster rebooted?")
    expect(page.locator("pre")).to_contain_text("on Tuesdays")
    expect(page.get_by_text("all is from vaults")).to_be_visible()
    expect(page.get_by_text("prompt gets nothing")).to_have_count(0)


def test_a_preview_that_ends_after_its_dialog_closed_updates_the_list(console, operator, root, vault):
    page = console.sign_in(operator, "vaults")
    held = console.hold("**/preview", method="POST")
    console.press("Preview")
    console.press("Close")
    (root / "ops/a.md").unlink()
    held.release()
    expect(page.get_by_role("region", name="Sources")).to_contain_text("unavailable")


def test_a_vault_that_a_context_has_no_room_for_is_marked(console, owner):
    audiences = {"a": [], "b": ["web"], "c": [], "d": [], "e": []}
    vaults = [
        {"id": name, "kind": "https", "label": name, "reference": name, "status": "ready", "agents": agents}
        for name, agents in audiences.items()
    ]
    console.page.route("**/v1/vaults?", lambda route: route.fulfill(json={"vaults": vaults}))
    rows = console.sign_in(owner, "vaults").get_by_role("region", name="Sources").locator("tbody tr")
    expect(rows.nth(3)).to_contain_text("a context for web holds only the first 3")
    expect(rows.nth(4)).to_contain_text("a context holds only the first 3")
    expect(rows.filter(has_text="Left out")).to_have_count(2)


def test_a_pending_source_is_checked_again(console, owner):
    pending = {"vaults": [{"id": "1", "kind": "folder", "label": "Notes", "reference": "/notes", "status": "pending"}]}
    console.page.route("**/v1/vaults?", lambda route: route.fulfill(json=pending), times=1)
    page = console.sign_in(owner, "vaults")
    expect(page.get_by_text("pending")).to_be_visible()
    expect(page.get_by_text("No vaults yet")).to_be_visible()


def test_a_shared_source_says_so_before_it_is_removed(console, owner):
    shared = {"id": "1", "kind": "https", "label": "A", "reference": "x", "status": "ready", "sharedBy": "<b>ann</b>"}
    console.page.route("**/v1/vaults?", lambda route: route.fulfill(json={"vaults": [shared]}))
    page = console.sign_in(owner, "vaults")
    console.press("Remove", page.get_by_role("row").filter(has_text="Shared by <b>ann</b>"))
    expect(console.dialog).to_contain_text("every member of the workspace")
