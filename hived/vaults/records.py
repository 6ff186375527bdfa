"""Changes to one organisation's vaults, each within a transaction. Runs on a worker thread.

A change to the list commits together with its event. Nothing is cached for a source that has left the list.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from hived.domain.errors import Conflict, InvalidArgument, NotFound
from hived.domain.memory import digest, name
from hived.store import accounts
from hived.store.database import Sql
from hived.vaults import tables as table
from hived.vaults.access import Access
from hived.vaults.section import opening
from hived.vaults.source import Copy, Event, EventType, FetchFailed, Pointer, Source
from hived.vaults.sources.kinds import default_label
from hived.vaults.tables import Cached, SourceRow

MAX_SOURCES = 100
MAX_AGENTS = 100
MAX_ORG_CHARACTERS = 32_000_000
MAX_ORG_PASSAGES = 200_000


class Listing(NamedTuple):
    """What the store holds for an organisation: its sources in the order added, and their copies by id."""

    sources: list[Source]
    copies: dict[str, Cached]


@dataclass(frozen=True)
class Records:
    sql: Sql
    org: str
    now: int

    def listing(self) -> Listing:
        return Listing(self.sources(), table.copies(self.sql, self.org))

    def add(self, source: Source, actor: str) -> Source:
        """Returns the source as listed, with a label. Adding the same again returns the first, so retries are safe."""
        accounts.org(self.sql, self.org)  # It may have been deleted since the call began.
        listed = self.sources()
        for other in listed:
            if (other.pointer, set(other.agents)) == (source.pointer, set(source.agents)) and (
                source.label in ("", other.label)
            ):
                return other
        if len(listed) >= MAX_SOURCES:
            raise Conflict(f"An organisation may have {MAX_SOURCES} vaults. Remove one, or gather files in a folder.")
        taken = {other.label for other in listed if other.pointer != source.pointer}
        return self.append(replace(source, label=source.label or default_label(source.pointer, taken)), actor)

    def append(self, source: Source, actor: str) -> Source:
        table.add_source(self.sql, self.org, _row(source))
        self.mark_shared(source.id, source.shared_by)
        return self._recorded("vaultSourceAdded", source, actor)

    def retarget(self, source_id: str, agents: tuple[str, ...], actor: str) -> None:
        if (source := self.source(source_id)).agents != agents:
            table.set_agents(self.sql, self.org, source_id, agents)
            self._recorded("vaultSourceRetargeted", replace(source, agents=agents), actor)

    def remove(self, source_id: str, actor: str) -> None:
        self._recorded("vaultSourceRemoved", self.source(source_id), actor)
        table.remove_source(self.sql, self.org, source_id, self.now)

    def mark_shared(self, source_id: str, member: str) -> None:
        """Records which member shared the source. An empty name makes it local again."""
        table.set_share(self.sql, self.org, source_id, member)

    def reorder(self, ids: list[str]) -> None:
        if ids != [source.id for source in self.sources()]:
            table.set_order(self.sql, self.org, ids)

    def events(self, before: int, limit: int) -> list[Event]:
        rows = table.events(self.sql, self.org, before, limit)
        return [Event(row.number, cast(EventType, row.type), _source(row.source), row.actor, row.time) for row in rows]

    def erase_disallowed(self, access: Access) -> None:
        """Drops the copies that were fetched under a permission that the operator has since withdrawn."""
        for source_id, cached in table.copies(self.sql, self.org).items():
            if not access.still_grants(cached.grants):
                table.erase_copy(self.sql, self.org, source_id, self.now)

    def cache(self, source_id: str, copy: Copy) -> None:
        self.source(source_id)
        others = table.copies(self.sql, self.org)
        before = others.pop(source_id, None)
        characters = sum(len(document.text) for document in copy.documents)
        if characters + sum(other.characters for other in others.values()) > MAX_ORG_CHARACTERS:
            raise FetchFailed(f"The organisation's vaults would pass {MAX_ORG_CHARACTERS:,} characters. Remove one.")
        digests = [digest(each.path, each.text) for each in copy.documents]
        texts = {each.version or own: (each.path, each.text) for each, own in zip(copy.documents, digests, strict=True)}
        cached = Cached(
            opening=opening(copy.documents),
            characters=characters,
            digest=digest(*map(str, digests)),
            fetch_time=self.now,
            grants=tuple(sorted(copy.grants)),
            warnings=copy.warnings,
        )
        if before and before.digest == cached.digest:
            cached = cached._replace(model=before.model)
        table.set_documents(self.sql, self.org, source_id, texts, self.now)
        table.set_copy(self.sql, self.org, source_id, cached)

    def withdraw(self, source_id: str) -> None:
        """Erases a source's copy, and leaves it in the list."""
        if source_id in table.copies(self.sql, self.org):
            table.erase_copy(self.sql, self.org, source_id, self.now)

    def keep_vectors(self, source_id: str, model: int, vectors: dict[int, bytes]) -> None:
        if source_id not in table.copies(self.sql, self.org):
            return  # It was removed or withdrawn while they were being made.
        check_passages(table.count_vectors(self.sql, self.org, model) + len(vectors))
        table.add_vectors(self.sql, self.org, source_id, model, vectors)

    def sources(self) -> list[Source]:
        shares = table.shares(self.sql, self.org)
        return [_source(row, shares.get(row.id, "")) for row in table.sources(self.sql, self.org)]

    def source(self, source_id: str) -> Source:
        for source in self.sources():
            if source.id == source_id:
                return source
        raise no_such_vault()

    def _recorded(self, event_type: EventType, source: Source, actor: str) -> Source:
        table.add_event(self.sql, self.org, event_type, actor, self.now, _row(source))
        return source


def targets(agents: Sequence[str]) -> tuple[str, ...]:
    if len(agents) > MAX_AGENTS:
        raise InvalidArgument(f"agents: the limit is {MAX_AGENTS}. Leave it empty to give the vault to everyone.")
    # Dropping a blank name could leave none, and so hand a targeted source to everyone.
    if not all(agent.strip() for agent in agents):
        raise InvalidArgument("agents: a name is empty. Name each agent, or give no names to reach everyone.")
    return tuple(dict.fromkeys(name("agents", agent) for agent in agents))


def check_passages(count: int) -> None:
    """A limit on characters is not enough: a file of short headings has a passage on every line."""
    if count > MAX_ORG_PASSAGES:
        raise FetchFailed(f"It cannot be indexed: the organisation's vaults would pass {MAX_ORG_PASSAGES:,} passages.")


def no_such_vault() -> NotFound:
    return NotFound("id: there is no such vault. List the vaults to see their ids.")


def _row(source: Source) -> SourceRow:
    pointer = source.pointer
    return SourceRow(
        source.id, pointer.kind, pointer.reference, pointer.base_url, source.label, source.agents, source.create_time
    )


def _source(row: SourceRow, shared_by: str = "") -> Source:
    pointer = Pointer(row.kind, row.reference, row.base_url)
    return Source(row.id, pointer, row.label, row.agents, row.create_time, shared_by)
