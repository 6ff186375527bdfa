"""The vault types. All are immutable, so any thread may hold them, and none ever holds a token."""

from dataclasses import dataclass
from typing import Literal

from hived.domain.errors import HivedError

Status = Literal["ready", "stale", "unavailable", "pending"]
EventType = Literal["vaultSourceAdded", "vaultSourceRemoved", "vaultSourceRetargeted"]


class FetchFailed(HivedError):
    """A source gave no text. The message is hived's own: it repeats nothing that a server sent."""


class Refused(FetchFailed):
    """The operator's rules forbid the fetch."""


@dataclass(frozen=True, slots=True)
class Pointer:
    """Where text is, in the one spelling that its kind gives that place."""

    kind: str
    reference: str
    base_url: str = ""


@dataclass(frozen=True, slots=True)
class Source:
    """An entry in an organisation's list. One that is in its workspace's list too names the member that added it."""

    id: str
    pointer: Pointer
    label: str
    agents: tuple[str, ...]
    create_time: int
    shared_by: str = ""

    def reaches(self, agent: str) -> bool:
        """The primary is the empty name, which `agents` never holds."""
        return not self.agents or agent in self.agents


@dataclass(frozen=True, slots=True)
class Event:
    """A change to an organisation's list. Each organisation numbers its own from 1."""

    number: int
    type: EventType
    source: Source
    actor: str
    time: int


@dataclass(frozen=True, slots=True)
class Document:
    """Clean, masked text. `path` names a note within its folder, and is empty for a source that is one file."""

    path: str
    text: str


@dataclass(frozen=True, slots=True)
class Copy:
    """What one fetch gave. It may be served for as long as the operator upholds the `grants` that it relied on."""

    documents: tuple[Document, ...]
    grants: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = ()
