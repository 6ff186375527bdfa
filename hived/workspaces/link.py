"""One organisation's exchanges with its relay, one at a time. Owned by the event loop.

Each starts from the store and reads the mailbox to its end before it posts. So replicas may all exchange at once, and
a crash at any point loses and repeats nothing.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import structlog

from hived import metrics
from hived.domain.clock import Clock
from hived.domain.errors import Conflict, HivedError, NotFound, PermissionDenied
from hived.jobs import log_failures
from hived.store.transactions import Store
from hived.vaults.operations import Vaults
from hived.workspaces import crypto, drafts
from hived.workspaces.drafts import Draft
from hived.workspaces.events import ListChange
from hived.workspaces.membership import Findings, Membership
from hived.workspaces.records import Sharing, stored_state
from hived.workspaces.relay import Mailbox

POLL_S = 5.0
LONGEST_POLL_S = 60.0
EXCHANGE_S = 25.0

# Threads of their own, so that checking a long mailbox cannot starve the store's readers.
_CHECKERS = ThreadPoolExecutor(2, "workspace-checker")
_log = structlog.get_logger()


class Pulled(NamedTuple):
    """This organisation's state after reading the mailbox to its end."""

    me: Membership
    outbox: list[ListChange]
    found: Findings
    mailbox: Mailbox
    length: int


class Link:
    def __init__(self, org: str, store: Store, vaults: Vaults, clock: Clock) -> None:
        self._org, self._store, self._vaults, self._clock = org, store, vaults, clock
        self._turn = asyncio.Lock()
        self._wake = asyncio.Event()
        self._polling: asyncio.Task[None] | None = None
        self.sync_time = 0
        self.error = ""

    def wake(self) -> None:
        """Syncs now, and then polls for as long as the organisation is in a workspace."""
        self._wake.set()
        self.keep_polling()

    def keep_polling(self) -> None:
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())

    def close(self) -> list[asyncio.Task[None]]:
        """Returns the cancelled tasks."""
        return [self._polling] if self._polling and self._polling.cancel() else []

    async def sync(self) -> Membership:
        """Applies new events, admits those who have answered an invite, and sends the outbox."""
        try:
            me = await self.exchange(self._next_due)
        except NotFound:
            raise
        except HivedError as error:
            metrics.RELAY_FAILURES.inc()
            if self.error != str(error):
                _log.warning("workspace sync failed", error=str(error))
            self.error = str(error)
            raise
        self.sync_time, self.error = self._clock(), ""
        return me

    async def exchange(self, compose: Callable[[Pulled], Draft | None]) -> Membership:
        """Reads the mailbox and posts what `compose` makes of it, again and again until `compose` returns None."""
        try:
            async with asyncio.timeout(EXCHANGE_S), self._turn:
                pulled = await self._pull()
                while draft := await asyncio.to_thread(compose, pulled):
                    posted = await pulled.mailbox.post(draft, pulled.length)
                    before, pulled = pulled, await self._pull()
                    if pulled.length <= before.length or (posted and not _moved(before, pulled)):
                        raise Conflict("The relay does not give back what it is given. Tell its operator.")
                return pulled.me
        except TimeoutError:
            raise Conflict("The exchange with the relay is taking long. The daemon goes on with it.") from None

    async def _poll(self) -> None:
        wait_s = POLL_S
        while True:
            self._wake.clear()
            wait_s, ended = min(2 * wait_s, LONGEST_POLL_S), False
            with log_failures("workspace_sync"):
                try:
                    ended, wait_s = (await self.sync()).state == "removed", POLL_S
                except HivedError as error:  # It shows as the workspace's error, and must not page the operator.
                    ended = isinstance(error, NotFound)
            if ended and not self._wake.is_set():
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_s):
                    await self._wake.wait()

    def _next_due(self, pulled: Pulled) -> Draft | None:
        me, now = pulled.me, self._clock()
        if me.invitation:
            if now >= me.invitation.expire_time:
                raise PermissionDenied("The invite has expired. Leave the workspace, and ask for another.")
            return None if pulled.found.answered else drafts.answer(me, me.invitation, now)
        check_no_gap(pulled)
        return drafts.admit_next(me, now) or (drafts.announce(me, pulled.outbox[0], now) if pulled.outbox else None)

    async def _pull(self) -> Pulled:
        while True:
            before, outbox = await self._store.read(lambda sql: stored_state(sql, self._org))
            access = await self._vaults.access(self._org)
            mailbox = Mailbox(before.relay, before.history.id, access)
            if before.state == "removed":
                return Pulled(before, [], Findings(), mailbox, 0)
            start, entries, length = await _unread(mailbox, before)
            read = before.model_copy(update={"position": start}).read
            me, found = await asyncio.get_running_loop().run_in_executor(_CHECKERS, read, entries)
            if me == before and not outbox:
                return Pulled(me, outbox, found, mailbox, length)
            if (stored := await self._commit(before, me, found)) is not None:
                return Pulled(me, stored, found, mailbox, length)

    async def _commit(self, before: Membership, after: Membership, found: Findings) -> list[ListChange] | None:
        """Returns the outbox, or None if another replica has changed the stored membership meanwhile."""
        outbox = await self._vaults.receive(
            self._org, lambda records: Sharing(records).advance(before, after, found.arrived)
        )
        for reason, count in found.rejected.items() if outbox is not None else ():
            metrics.REJECTED_EVENTS.labels(reason).inc(count)
            _log.warning("workspace events rejected", reason=reason, count=count)
        return outbox


def check_no_gap(pulled: Pulled) -> None:
    """Refuses to post while events are missing: every other member would reject an event built without them."""
    if signer := pulled.found.gap_signer:
        raise Conflict(
            f"Member {signer} has signed an event that follows some which this daemon has not been given, so changes "
            "wait here. The relay has lost, altered or reordered events, or else that member should be removed."
        )


def _moved(before: Pulled, after: Pulled) -> bool:
    return after.found.answered or after.me.history.number > before.me.history.number


async def _unread(mailbox: Mailbox, me: Membership) -> tuple[int, list[bytes], int]:
    """The place of the last accepted entry, those after it, and the mailbox's length."""
    if not me.position:
        return 0, *await mailbox.read(0)
    # Look for that entry where it was, and then from the start, in case the relay has reordered its entries.
    for start in (me.position - 1, 0):
        entries, length = await mailbox.read(start)
        for offset, entry in enumerate(entries, 1):
            if crypto.digest(entry) == me.anchor:
                return start + offset, entries[offset:], length
    raise Conflict("The relay has lost events that this daemon has seen. Restore its data, or start a new workspace.")
