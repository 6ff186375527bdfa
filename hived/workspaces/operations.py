"""Every organisation's workspace: the operations on it, and its link to the relay. Owned by the event loop.

Only these operations wait for a relay. A change to a vault commits locally and wakes the link.
"""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from hived.domain import memory as rules
from hived.domain.accounts import ROLES, Key
from hived.domain.clock import DAY, Clock
from hived.domain.errors import Conflict, HivedError, InvalidArgument, NotFound, PermissionDenied
from hived.jobs import repeat
from hived.store import accounts
from hived.store.transactions import Store
from hived.vaults.operations import Vaults
from hived.workspaces import crypto, drafts, events
from hived.workspaces import tables as table
from hived.workspaces.drafts import Draft
from hived.workspaces.invitation import Invitation
from hived.workspaces.link import Link, Pulled, check_no_gap
from hived.workspaces.membership import Membership
from hived.workspaces.records import Sharing, check_free, stored_state
from hived.workspaces.relay import Mailbox, relay_url

INVITE_TTL = 7 * DAY
LONGEST_INVITE_TTL = 30 * DAY
JOIN_WAIT_S = 15.0
_JOIN_POLL_S = 0.5
# How soon a replica takes up a workspace that another replica entered.
_DISCOVER_S = 60.0


class View(NamedTuple):
    """A workspace as a caller sees it."""

    membership: Membership
    unsent: int
    sync_time: int
    error: str
    now: int


class Workspaces:
    def __init__(self, store: Store, vaults: Vaults, clock: Clock) -> None:
        self._store, self._vaults, self._clock = store, vaults, clock
        self._links: dict[str, Link] = {}
        self._discovery: asyncio.Task[None] | None = None
        vaults.on_change.append(lambda org: self._link(org).wake())

    def start(self) -> None:
        self._discovery = asyncio.create_task(repeat("workspace_sync", _DISCOVER_S, self._discover, first_s=0))

    async def close(self) -> None:
        tasks = [task for link in self._links.values() for task in link.close()]
        if self._discovery and self._discovery.cancel():
            tasks.append(self._discovery)
        await asyncio.gather(*tasks, return_exceptions=True)

    def drop(self, org: str) -> None:
        """Stops polling for an organisation that has left its workspace or been deleted."""
        if link := self._links.pop(org, None):
            link.close()

    async def view(self, org: str) -> View:
        membership, outbox = await self._store.read(lambda sql: stored_state(sql, org))
        link = self._link(org)
        return View(membership, len(outbox), link.sync_time, link.error, self._clock())

    async def sync(self, org: str) -> View:
        await self._link(org).sync()
        return await self.view(org)

    async def create(self, org: str, name: str, relay: str, relay_key: str, member: str, share_existing: bool) -> View:
        name, relay, relay_key = _name("name", name), relay_url(relay), relay_key.strip()
        if not (0 < len(relay_key) <= 256 and relay_key.isascii() and relay_key.isprintable()):
            raise InvalidArgument("relay_key: expected the line in relay.key, in the relay's data directory.")
        me = Membership.founding(relay, await self._newcomer(org, member))
        draft = drafts.announce(me, events.Created(name=name, founder=me.identity), self._clock())
        mailbox = Mailbox(relay, me.history.id, await self._vaults.access(org))
        if not await mailbox.post(draft._replace(token=relay_key), 0):
            raise Conflict("relay: it would not open a mailbox. Check its URL.")
        link = await self._enter(org, me.read([draft.entry])[0], share_existing)
        with suppress(HivedError):  # The workspace has been created, and its view shows the error.
            await link.sync()
        return await self.view(org)

    async def join(self, org: str, code: str, member: str, share_existing: bool) -> View:
        deadline = asyncio.get_running_loop().time() + JOIN_WAIT_S
        invitation = Invitation.read(code)
        invitation.relay = relay_url(invitation.relay)
        me = Membership.joining(invitation, await self._newcomer(org, member))
        # Nothing is stored for a relay that is forbidden or out of reach.
        await Mailbox(me.relay, me.history.id, await self._vaults.access(org)).read(0)
        link = await self._enter(org, me, share_existing)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    while (await link.sync()).state == "joining":  # noqa: ASYNC110 - only polling the relay can tell.
                        await asyncio.sleep(_JOIN_POLL_S)
        except PermissionDenied:
            await self.leave(org)
            raise PermissionDenied("code: the invite is used, cancelled or expired. Ask for another.") from None
        except HivedError:
            pass  # The answer may have reached the relay, so the daemon keeps trying.
        return await self.view(org)

    async def invite(self, caller: Key, role: str, ttl: int) -> Invitation:
        _check_rank(caller, rules.one_of("role", role, ROLES))
        if not 0 < ttl <= LONGEST_INVITE_TTL:
            raise InvalidArgument(f"ttl: must be more than zero and at most {LONGEST_INVITE_TTL // DAY} days.")
        me, now = (await self.view(caller.org)).membership, self._clock()
        invitation = Invitation(
            relay=me.relay,
            workspace=me.history.id,
            role=role,  # type: ignore[arg-type]
            expire_time=now + ttl,
            secret=crypto.new_secret(),
        )
        invite = invitation.invite

        def compose(pulled: Pulled) -> Draft | None:
            if invite.id in pulled.me.history.invites:
                return None
            _check_admin(pulled.me)
            check_no_gap(pulled)
            return drafts.announce(pulled.me, events.Invited(invite=invite), now)

        await self._link(caller.org).exchange(compose)
        return invitation

    async def remove(self, caller: Key, member: str) -> View:
        """Works even while events seem to be missing. Otherwise a member could fake a gap to avoid its removal."""
        id = ""

        def compose(pulled: Pulled) -> Draft | None:
            nonlocal id
            _check_admin(pulled.me)
            history, now = pulled.me.history, self._clock()
            id = id or _find(pulled.me, member)
            if id in history.invites:
                _check_rank(caller, history.invites[id].role)
                return drafts.announce(pulled.me, events.InviteCancelled(invite=id), now)
            if id in history.members:
                _check_rank(caller, history.members[id].role)
                return drafts.remove(pulled.me, id, now)
            return None

        await self._link(caller.org).exchange(compose)
        self._link(caller.org).wake()
        return await self.view(caller.org)

    async def leave(self, org: str) -> Membership:
        membership = (await self.view(org)).membership
        await self._vaults.receive(org, lambda records: Sharing(records).leave())
        self.drop(org)
        return membership

    async def _newcomer(self, org: str, name: str) -> str:
        await self._store.read(lambda sql: check_free(sql, org))
        own = await self._store.read(lambda sql: accounts.org(sql, org))
        return _name("member_name", name or own.name[: events.MAX_NAME_CHARACTERS])

    async def _enter(self, org: str, membership: Membership, share_existing: bool) -> Link:
        await self._vaults.receive(org, lambda records: Sharing(records).enter(membership, share_existing))
        link = self._link(org)
        link.wake()
        return link

    async def _discover(self) -> None:
        for org in await self._store.read(table.orgs):
            self._link(org).keep_polling()

    def _link(self, org: str) -> Link:
        if org not in self._links:
            self._links[org] = Link(org, self._store, self._vaults, self._clock)
        return self._links[org]


def _name(field: str, text: str) -> str:
    if not 0 < len(name := rules.name(field, text.strip())) <= events.MAX_NAME_CHARACTERS:
        raise InvalidArgument(f"{field}: expected 1 to {events.MAX_NAME_CHARACTERS} characters.")
    return name


def _check_rank(caller: Key, role: str) -> None:
    if not caller.holds(role):
        raise PermissionDenied(f"A key of role {caller.role} cannot invite or remove a member of role {role}.")


def _check_admin(me: Membership) -> None:
    if me.state != "member" or not me.holds("admin"):
        actual = f"its role is {me.role}" if me.state == "member" else f"its state is {me.state}"
        raise PermissionDenied(f"The organisation must be an admin or owner of the workspace, and {actual}.")


def _find(me: Membership, member: str) -> str:
    if member in me.history.members or member in me.history.invites:
        return member
    named = [id for id, other in me.history.members.items() if other.identity.name == member]
    if len(named) > 1:
        raise InvalidArgument("member: several have that name. Give the id.")
    if not named:
        raise NotFound("member: there is no such member or invite. List the members to see their ids.")
    return named[0]
