"""Every organisation's vaults: the operations on a list, and the hourly refresh. Owned by the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from hived.config import Settings
from hived.domain.clock import Clock
from hived.domain.memory import name, new_id
from hived.embedding.embedder import Embedder
from hived.jobs import repeat
from hived.payload.tokens import TokenCounter
from hived.store import accounts
from hived.store.transactions import Store
from hived.vaults import tables as table
from hived.vaults.access import Access, Rules
from hived.vaults.org_vaults import OrgVaults, Vault
from hived.vaults.records import Records, no_such_vault, targets
from hived.vaults.refresh import refresh
from hived.vaults.source import Event, Source, Status
from hived.vaults.sources import kinds
from hived.vaults.tables import Cached

T = TypeVar("T")

ADD_WAIT_S = 20.0
# A fetch from Notion can take longer, and goes on in the background.
FETCH_WAIT_S = 61.0
PREVIEW_INDEX_WAIT_S = 5.0
REFRESH_INTERVAL_S = 3600.0
_ORGS_REFRESHED_AT_ONCE = 4


class Report(NamedTuple):
    """A vault as a caller sees it."""

    source: Source
    status: Status
    error: str
    cached: Cached | None


class ListEditor(Protocol):
    """Makes a caller's change to a list, within its transaction. A workspace's editor also tells the other members."""

    def add(self, source: Source, actor: str, local: bool) -> Source: ...

    def retarget(self, source_id: str, agents: tuple[str, ...], actor: str) -> None: ...

    def remove(self, source_id: str, actor: str) -> None: ...


class Vaults:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        embedder: Embedder,
        counter: TokenCounter,
        clock: Clock,
        editor: Callable[[Records], ListEditor],
    ) -> None:
        self._store = store
        self._embedder = embedder
        self._counter = counter
        self._clock = clock
        self._editor = editor
        self._rules = Rules(settings)
        # Splitting a large folder takes seconds, on threads that the store's readers need too.
        self._indexing_slots = asyncio.Semaphore(2)
        self._hourly: asyncio.Task[None] | None = None
        self.by_org: dict[str, OrgVaults] = {}
        self.on_change: list[Callable[[str], object]] = []  # Told of each change that a caller makes to a list.

    async def start(self) -> None:
        """Loads every list, and starts checking the sources again in the background."""
        for org in await self._store.read(table.orgs_with_sources):
            await self._load(org)
        self._hourly = asyncio.create_task(repeat("refresh vaults", REFRESH_INTERVAL_S, self.refresh_all, first_s=0))

    async def close(self) -> None:
        tasks = [task for org_vaults in self.by_org.values() for task in org_vaults.close()]
        if self._hourly and self._hourly.cancel():
            tasks.append(self._hourly)
        await asyncio.gather(*tasks, return_exceptions=True)

    def drop(self, org: str) -> None:
        """Stops a deleted organisation's background work, and frees its memory. Its rows are already deleted."""
        if org_vaults := self.by_org.pop(org, None):
            org_vaults.close()

    async def follow(self, org: str, change: int) -> None:
        """Applies other replicas' changes to the organisation's vaults, up to that change number."""
        if org_vaults := self.by_org.get(org) or (await self._load(org) if change else None):
            await org_vaults.catch_up(change)

    def listed(self, org: str) -> list[Report]:
        org_vaults = self.by_org.get(org)
        return [_report(org_vaults, vault) for vault in org_vaults.by_id.values()] if org_vaults else []

    async def add(
        self,
        org: str,
        actor: str,
        *,
        kind: str,
        reference: str,
        base_url: str,
        label: str,
        agents: Sequence[str],
        local: bool,
    ) -> Report:
        deadline = asyncio.get_running_loop().time() + ADD_WAIT_S
        org_vaults = await self._loaded(org)
        pointer = kinds.locate(kind, reference, base_url, org_vaults.access)
        now = self._clock()
        source = Source(new_id(now), pointer, name("label", label.strip()), targets(agents), now)
        await kinds.admit(pointer, org_vaults.access)
        source = await self._change(org_vaults, lambda editor: editor.add(source, actor, local))
        vault = org_vaults.vault(source.id)
        await _settle(refresh(org_vaults, vault), deadline)
        await _settle(vault.indexing, deadline)
        return _report(org_vaults, vault)

    async def preview(self, org: str, source_id: str) -> Report:
        org_vaults = self._existing(org)
        vault = org_vaults.vault(source_id)
        await asyncio.wait([refresh(org_vaults, vault)], timeout=FETCH_WAIT_S)
        await _settle(vault.indexing, asyncio.get_running_loop().time() + PREVIEW_INDEX_WAIT_S)
        return _report(org_vaults, org_vaults.vault(source_id))

    async def retarget(self, org: str, actor: str, source_id: str, agents: Sequence[str]) -> Report:
        org_vaults, names = self._existing(org), targets(agents)
        await self._change(org_vaults, lambda editor: editor.retarget(source_id, names, actor))
        return _report(org_vaults, org_vaults.vault(source_id))

    async def remove(self, org: str, actor: str, source_id: str) -> Report:
        org_vaults = self._existing(org)
        report = _report(org_vaults, org_vaults.vault(source_id))
        await self._change(org_vaults, lambda editor: editor.remove(source_id, actor))
        return report

    async def receive(self, org: str, work: Callable[[Records], T]) -> T:
        """Commits a change that comes from a workspace, and starts fetching what it adds."""
        org_vaults = await self._loaded(org)
        before = set(org_vaults.by_id)
        result = await org_vaults.change(work)
        for source_id in org_vaults.by_id.keys() - before:
            refresh(org_vaults, org_vaults.by_id[source_id])
        return result

    async def access(self, org: str) -> Access:
        return (await self._loaded(org)).access

    async def events(self, org: str, before: int, limit: int) -> list[Event]:
        """The latest first."""
        return await self._store.read(lambda sql: Records(sql, org, self._clock()).events(before, limit))

    async def refresh_all(self) -> None:
        """Fetches every source again, and unloads the indexes that nobody has searched since the last time."""
        waiting = iter(list(self.by_org.values()))

        async def work() -> None:
            for org_vaults in waiting:
                org_vaults.unload_if(not org_vaults.searched)
                org_vaults.searched = False
                if fetches := [refresh(org_vaults, vault) for vault in await org_vaults.due()]:
                    await asyncio.wait(fetches, timeout=FETCH_WAIT_S)

        await asyncio.gather(*(work() for _ in range(_ORGS_REFRESHED_AT_ONCE)))

    async def _change(self, org_vaults: OrgVaults, work: Callable[[ListEditor], T]) -> T:
        result = await org_vaults.change(lambda records: work(self._editor(records)))
        for hook in self.on_change:
            hook(org_vaults.org)
        return result

    async def _loaded(self, org: str) -> OrgVaults:
        return self.by_org.get(org) or await self._load(org)

    async def _load(self, org: str) -> OrgVaults:
        access = self._rules.access((await self._store.read(lambda sql: accounts.org(sql, org))).name)
        org_vaults = self.by_org.setdefault(
            org, OrgVaults(org, access, self._store, self._embedder, self._counter, self._clock, self._indexing_slots)
        )
        await org_vaults.change(lambda records: records.erase_disallowed(access))
        return org_vaults

    def _existing(self, org: str) -> OrgVaults:
        if org not in self.by_org:
            raise no_such_vault()
        return self.by_org[org]


def _report(org_vaults: OrgVaults, vault: Vault) -> Report:
    return Report(vault.source, org_vaults.status(vault), vault.error, vault.cached)


async def _settle(task: asyncio.Task[None] | None, deadline: float) -> None:
    """Waits for background work, which goes on past the deadline."""
    if task:
        await asyncio.wait([task], timeout=deadline - asyncio.get_running_loop().time())
