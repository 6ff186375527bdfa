"""Keeps an organisation's vault list and its workspace's in step, within a transaction. Runs on a worker thread.

A local change commits together with its place in the outbox. The shared part of the list is always the workspace's
list with the outbox applied on top, so it is the same everywhere once the outboxes are empty.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from pydantic import Field

from hived.domain.errors import Conflict, InvalidArgument, NotFound, PermissionDenied
from hived.domain.memory import name, new_id
from hived.store import accounts
from hived.store.database import Sql
from hived.vaults.access import Access
from hived.vaults.records import Records, targets
from hived.vaults.source import Source
from hived.vaults.sources import kinds
from hived.workspaces import tables as table
from hived.workspaces.events import ListChange, SharedSource, SourceAdded, SourceRemoved, SourceRetargeted
from hived.workspaces.history import Listed, Rejected
from hived.workspaces.mailbox import Model
from hived.workspaces.membership import Membership

# The actor in the vault events that another member caused.
ACTOR = "workspace"


class _Queued(Model):
    change: ListChange = Field(discriminator="type")


class StoredState(NamedTuple):
    membership: Membership
    outbox: list[ListChange]


def stored_state(sql: Sql, org: str) -> StoredState:
    if not (membership := _membership(sql, org)):
        raise NotFound("The organisation is in no workspace. Create one, or join one with an invite.")
    return StoredState(membership, _outbox(sql, org))


def check_free(sql: Sql, org: str) -> None:
    if (membership := _membership(sql, org)) and membership.state != "removed":
        raise Conflict("The organisation is in a workspace already. Leave that one first.")


@dataclass(frozen=True)
class Sharing:
    records: Records

    def add(self, source: Source, actor: str, local: bool) -> Source:
        """Adding a local source again shares it."""
        source = self.records.add(source, actor)
        if not local and (membership := _membership(self.records.sql, self.records.org)):
            self._share(source, membership)
        return source

    def retarget(self, source_id: str, agents: tuple[str, ...], actor: str) -> None:
        if (source := self.records.source(source_id)).shared_by and source.agents != agents:
            self._announce(SourceRetargeted(id=new_id(self.records.now), source=source_id, agents=agents))
        self.records.retarget(source_id, agents, actor)

    def remove(self, source_id: str, actor: str) -> None:
        if self.records.source(source_id).shared_by:
            self._announce(SourceRemoved(id=new_id(self.records.now), source=source_id))
        self.records.remove(source_id, actor)

    def enter(self, membership: Membership, share_existing: bool) -> None:
        sql, org = self.records.sql, self.records.org
        accounts.org(sql, org)  # It may have been deleted since the call began.
        check_free(sql, org)
        table.set_membership(sql, org, membership.model_dump_json())
        for source in self.records.sources() if share_existing else ():
            self._share(source, membership)

    def leave(self) -> None:
        """Agents keep the sources that they had."""
        table.erase_membership(self.records.sql, self.records.org, self.records.now)
        for source in self.records.sources():
            if source.shared_by:
                self.records.mark_shared(source.id, "")

    def advance(self, before: Membership, after: Membership, arrived: Sequence[str]) -> list[ListChange] | None:
        """Stores what was read from the relay, and returns the outbox. None if the store no longer holds `before`."""
        sql, org = self.records.sql, self.records.org
        if _membership(sql, org) != before:
            return None
        table.dequeue(sql, org, arrived)
        if after.state != "joining":
            self._mirror(self._wanted(after))
        if after.state == "removed":
            self.leave()
        table.set_membership(sql, org, after.model_dump_json())
        return _outbox(sql, org)

    def _share(self, source: Source, membership: Membership) -> None:
        if not source.shared_by and source.pointer.kind != "folder" and membership.holds("contributor"):
            self._enqueue(SourceAdded(id=new_id(self.records.now), source=_sent(source)))
            self.records.mark_shared(source.id, membership.name)

    def _announce(self, change: ListChange) -> None:
        membership = _membership(self.records.sql, self.records.org)
        if not (membership and membership.holds("contributor")):
            raise PermissionDenied("id: that source is the workspace's, where this organisation is only a viewer.")
        self._enqueue(change)

    def _enqueue(self, change: ListChange) -> None:
        table.enqueue(self.records.sql, self.records.org, change.id, _Queued(change=change).model_dump_json())

    def _wanted(self, membership: Membership) -> dict[str, Listed]:
        """The shared list with the outbox applied. A source whose sharing would be rejected stays, as a local one."""
        sql, org = self.records.sql, self.records.org
        history = membership.history.model_copy(deep=True)
        for change in _outbox(sql, org):
            try:
                if not membership.holds("contributor"):
                    raise Rejected("forbidden")
                history.change_list(change, membership.name)
            except Rejected:
                table.dequeue(sql, org, [change.id])
                if isinstance(change, SourceAdded):
                    self.records.mark_shared(change.source.id, "")
        return history.sources

    def _mirror(self, wanted: dict[str, Listed]) -> None:
        records = self.records
        present = {source.id: source for source in records.sources()}
        shared = {id: source for id, listed in wanted.items() if (source := _received(listed, present.get(id)))}
        for id, old in list(present.items()):
            new = shared.get(id)
            if new and (new.pointer, new.label) == (old.pointer, old.label):
                if new.agents != old.agents:
                    records.retarget(id, new.agents, ACTOR)
                if new.shared_by != old.shared_by:
                    records.mark_shared(id, new.shared_by)
            elif old.shared_by:
                records.remove(id, ACTOR)
                del present[id]
            else:
                shared.pop(id, None)  # No member can displace a local source by taking its id.
        for id, source in shared.items():
            if id not in present:
                present[id] = records.append(source, ACTOR)
        in_order = iter(shared)
        records.reorder([next(in_order) if id in shared else id for id in present])


def _sent(source: Source) -> SharedSource:
    fields = {"id": source.id, "label": source.label, "agents": source.agents, "create_time": source.create_time}
    return SharedSource.model_validate(fields | asdict(source.pointer))


def _received(listed: Listed, present: Source | None) -> Source | None:
    """Another member's source gets the checks that a caller's does. None for one that fails them."""
    source = listed.source
    if present and present.shared_by and _sent(present) == source:
        return replace(present, shared_by=listed.added_by)
    try:
        pointer = kinds.locate(source.kind, source.reference, source.base_url, Access())
        own = Source(source.id, pointer, kinds.default_label(pointer), targets(source.agents), source.create_time)
        # A label that was made from a long reference is longer than a caller's may be.
        made = (own.label, kinds.default_label(pointer, [own.label]))
        label = source.label if source.label in made else name("label", source.label)
    except InvalidArgument:
        return None
    return replace(own, label=label or own.label, shared_by=listed.added_by)


def _membership(sql: Sql, org: str) -> Membership | None:
    text = table.membership(sql, org)
    return Membership.model_validate_json(text) if text else None


def _outbox(sql: Sql, org: str) -> list[ListChange]:
    return [_Queued.model_validate_json(text).change for text in table.outbox(sql, org)]
