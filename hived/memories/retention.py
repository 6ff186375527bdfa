"""Pruning, which archives, and erasing what has long been expired or archived. Owned by the event loop."""

import asyncio
from collections import Counter
from functools import partial
from typing import NamedTuple

import structlog

from hived import metrics, pacing
from hived.domain.clock import Clock
from hived.domain.memory import NEVER, Memory
from hived.jobs import log_failures
from hived.memories import previews
from hived.memories.ledger import Ledger
from hived.memories.versions import log_event
from hived.memories.writer import Writer
from hived.recall.usage import UsageRecorder
from hived.store import accounts, audit, memories, retention
from hived.store.database import Sql
from hived.store.retention import Pass
from hived.store.transactions import Store

_SAMPLE = 20
# Small enough that the index follows each commit within a fraction of a recall.
_PRUNED_AT_ONCE = 500
_log = structlog.get_logger()


class Pruned(NamedTuple):
    reasons: dict[str, int]
    sample: list[Memory]
    erased: int
    preview_token: str = ""


class Pruner:
    def __init__(self, store: Store, writer: Writer, clock: Clock, usage: UsageRecorder) -> None:
        self._store = store
        self._writer = writer
        self._clock = clock
        self._usage = usage

    async def prune(self, org: str, key_id: str = "", *, dry_run: bool = False, preview_token: str = "") -> Pruned:
        """`key_id` is who asked, if anyone did."""
        await self._usage.flush()

        def survey(sql: Sql) -> tuple[Pass, Pruned]:
            each = Pass(accounts.retention(sql, org), self._clock(), accounts.org(sql, org).change)
            if preview_token:
                change, time = previews.read(preview_token, each.rules, "the settings have changed since")
                each = Pass(each.rules, min(time, each.time), min(change, each.change))
            return each, Pruned(*retention.survey(sql, org, each, _SAMPLE), len(retention.lapsed(sql, org, each)))

        each, due = await self._store.read(survey)
        if dry_run:
            return due._replace(preview_token=previews.token(each.change, each.time, each.rules))
        reasons = await self._archive(org, each, key_id) if due.reasons else {}
        if not preview_token:
            each = each._replace(change=NEVER)  # So that what has just been pruned, long after its expiry, goes too.
        erased = await self._writer.write(org, partial(_erase, each, key_id)) if due.erased else 0
        metrics.ERASED.inc(erased)
        if reasons or erased:
            _log.info("pruned", org_id=org, erased=erased, **reasons)
        return Pruned(reasons, due.sample, erased)

    async def prune_all(self) -> None:
        for org in await self._store.read(accounts.orgs):
            with log_failures("prune"):
                await self.prune(org.id)
        await self._store.transact(lambda sql: retention.drop_old_bookkeeping(sql, self._clock()))

    async def _archive(self, org: str, each: Pass, key_id: str) -> dict[str, int]:
        pruned: Counter[str] = Counter()
        event_number = 0

        def prune_some(ledger: Ledger) -> list[str]:
            nonlocal event_number
            sql = ledger.sql
            if accounts.retention(sql, org) != each.rules:
                return []
            reasons = retention.prune(sql, accounts.org(sql, org), each, ledger.change, ledger.now, _PRUNED_AT_ONCE)
            if reasons and event_number:
                audit.add_to(sql, org, event_number, len(reasons))
            elif reasons:
                event_number = log_event(ledger, "prune", key_id, len(reasons))
            return reasons

        while reasons := await self._writer.write(org, prune_some):
            pruned.update(reasons)
            for reason, count in Counter(reasons).items():
                metrics.PRUNED.labels(reason).inc(count)
            if pacing.contested():
                await asyncio.sleep(0.02)
        return dict(pruned)


def _erase(each: Pass, key_id: str, ledger: Ledger) -> int:
    sql, org = ledger.sql, ledger.org_id
    if accounts.retention(sql, org) != each.rules:
        return 0
    if serials := retention.lapsed(sql, org, each):
        memories.erase(sql, org, serials, ledger.change, ledger.now)
        log_event(ledger, "erase", key_id, len(serials))
    return len(serials)
