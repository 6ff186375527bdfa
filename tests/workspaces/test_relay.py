"""The relay by itself, and the commands as a user runs them."""

import base64
import json
import os
import subprocess
import sys
from contextlib import closing, contextmanager
from signal import SIGKILL, SIGTERM

import httpx2
import pytest

from hived.domain.errors import Conflict
from hived.vaults.access import Access
from hived.workspaces.mailbox import MAX_ENTRY_BYTES, Post, TokenDigests, token_digest
from hived.workspaces.mailboxes import Quotas
from hived.workspaces.relay import Mailbox
from tests.daemons import wait_until
from tests.vaults.web import redirect
from tests.workspaces.relays import Relay
from tests.workspaces.teams import agreed

BOX, OTHER = "a" * 32, "b" * 32
LOCKS = TokenDigests(
    contributor=token_digest("contributor"), admin=token_digest("admin"), guests=[token_digest("guest")]
)


def post(relay, token, length, entry=b"x", locks=None, box=BOX):
    body = Post.model_construct(length=length, entry=entry, locks=locks).model_dump_json()
    return call(relay, "POST", box, token, content=body)


def call(relay, method, path, token="none", **options):
    url, headers = f"{relay.url}/v1/mailboxes/{path}", {"authorization": f"Bearer {token}"}
    return httpx2.request(method, url, headers=headers, trust_env=False, verify=False, **options).status_code


def test_who_may_post(relay):
    assert [post(relay, token, 0, locks=LOCKS) for token in ("admin", relay.key, relay.key)] == [401, 200, 409]
    assert [post(relay, token, 1) for token in ("stranger", relay.key, "contributor", "admin")] == [403, 403, 200, 409]
    assert [post(relay, token, 2, locks=LOCKS) for token in ("contributor", "guest")] == [403, 403]
    assert [post(relay, "guest", length) for length in (2, 3)] == [200, 403]
    assert post(relay, "admin", 3, locks=LOCKS.model_copy(update={"contributor": token_digest("new")})) == 200
    assert [post(relay, token, 4) for token in ("contributor", "new")] == [403, 200]


def test_quotas_leave_room_for_an_admin(tmp_path):
    with closing(Relay(tmp_path / "small", Quotas(mailboxes=1, mailbox_bytes=4096))) as relay:
        assert [post(relay, relay.key, 0, locks=LOCKS, box=box) for box in (BOX, OTHER)] == [200, 507]
        assert [post(relay, "contributor", length) for length in (1, 2, 3)] == [200, 200, 507]
        assert [post(relay, "admin", length) for length in (3, 4)] == [200, 507]
        assert [call(relay, "DELETE", BOX, token) for token in ("admin", relay.key, relay.key)] == [401, 200, 404]
        assert post(relay, relay.key, 0, locks=LOCKS, box=OTHER) == 200


def test_bad_requests_are_refused(relay):
    assert [call(relay, "GET", path) for path in (BOX, "x", f"{BOX}?after=-1")] == [404, 400, 400]
    assert (call(relay, "POST", BOX, content="{"), post(relay, relay.key, 0)) == (400, 400)
    sizes = (MAX_ENTRY_BYTES + 1, 2 * MAX_ENTRY_BYTES, MAX_ENTRY_BYTES)
    assert [post(relay, relay.key, 0, bytes(size), LOCKS) for size in sizes] == [400, 413, 200]


async def test_a_long_mailbox_is_read_in_pages(relay):
    entries = [bytes([number]) * (MAX_ENTRY_BYTES - number % 2) for number in range(6)]
    for length, entry in enumerate(entries):
        assert post(relay, "admin" if length else relay.key, length, entry, LOCKS) == 200
    mailbox = Mailbox(relay.url, BOX, Access(frozenset({("127.0.0.1", relay.port)})))
    assert await mailbox.read(1) == (entries[1:], 6)


async def test_a_server_that_is_no_relay_gets_no_token_and_is_not_followed_or_quoted(site):
    endpoint = ("127.0.0.1", site.port)
    mailbox = Mailbox(site.base, BOX, Access(frozenset({endpoint}), tokens={endpoint: "opensesame"}))
    for route in ("zebrafish", site.endless, redirect(site.base + "/zebrafish")):
        site.serve(f"/v1/mailboxes/{BOX}?after=0", route)
        with pytest.raises(Conflict, match=r"not a hived relay's|HTTP 302") as failure:
            await mailbox.read(0)
        assert "zebrafish" not in str(failure.value)
    assert [headers["authorization"] for _, headers in site.requests] == [None] * 3


def hived(*arguments, env=None, status=0, **options):
    command = [sys.executable, "-m", "hived", *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stderr
    return done.stdout if status == 0 else done.stderr


@contextmanager
def relay_process(folder, ending):
    """Yields its URL."""
    command = [sys.executable, "-m", "hived", "relay", "--data-dir", folder, "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stderr.readline())["url"]
        finally:
            process.send_signal(ending)
    assert process.returncode == (0 if ending == SIGTERM else -ending)


def test_a_team_shares_a_vault_from_the_command_line_and_the_relay_holds_none_of_it(orgs, site, tmp_path):
    ann, bob, cy = orgs
    folder, url = tmp_path / "own-relay", site.serve("/zebrafish-runbook", "Reboot on Tuesdays.")
    with relay_process(folder, SIGKILL) as relay:
        key = ["--relay-key-file", folder / "relay.key"]
        hived("workspace", "create", "aquarium", "--relay", relay, *key, "--as", "annabel", env=ann.env)
        for org, name, role in [(bob, "roberto", "contributor"), (cy, "cyrilla", "viewer")]:
            code = hived("workspace", "invite", "--role", role, env=ann.env)
            assert role in hived("workspace", "join", "--as", name, input=code, env=org.env)
        hived("vault", "add", "https", url, "--label", "zebrafish", env=bob.env)
        assert agreed(*orgs) == ["zebrafish"]
        assert f"roberto    {url}" in hived("vault", "list", env=cy.env)
        assert "changed the key" in hived("workspace", "remove", "roberto", env=ann.env)
        members = hived("workspace", "members", env=ann.env)
        assert "annabel (this one)" in members and "cyrilla" in members and "roberto" not in members
        wait_until(lambda: bob.client.get_workspace().state == "removed")
        assert "removed" in hived("workspace", "status", env=bob.env)
        state = ann.client.sync_workspace()
        assert "Left." in hived("workspace", "leave", env=cy.env)
        for org in (ann, bob):
            org.client.leave_workspace()
    held = b"".join(file.read_bytes() for file in folder.iterdir())
    assert state.id.encode() in held
    for secret in (url, site.host, "zebrafish", "aquarium", "annabel", "roberto", "vaultSourceAdded", state.member_id):
        spellings = [base64.urlsafe_b64encode(secret[start:].encode())[:-4] for start in range(3)]
        assert not any(each in held for each in [secret.encode(), *filter(lambda s: len(s) > 7, spellings)]), secret
    with relay_process(folder, SIGTERM) as relay:
        assert httpx2.get(f"{relay}/v1/mailboxes/{state.id}", trust_env=False).json()["length"] == state.events


@pytest.mark.parametrize(("address", "advice"), [("0.0.0.0:0", "--trusted-network"), ("nowhere", "HOST:PORT")])
def test_a_relay_refuses_an_address_that_is_open_or_malformed(tmp_path, address, advice):
    assert advice in hived("relay", "--data-dir", tmp_path, "--http", address, status=2)
