"""The vault types. All are immutable, so any thread may hold them, and none ever holds a token."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hived.domain.errors import HivedError

Status = Literal["ready", "stale", "unavailable", "pending"]
EventType = Literal["vaultSourceAdded", "vaultSourceRemoved", "vaultSourceRetargeted"]


class FetchFailed(HivedError):
    """A source gave no text. The message is hived's own: it repeats nothing that a server sent."""


class Unreadable(FetchFailed):
    """A file arrived, and is not text within the limits. Fetching the same file again would not help."""


class Withdrawn(FetchFailed):
    """The text is gone from its source, or this organisation may no longer read it. No earlier copy may be served."""


class Refused(Withdrawn):
    """The operator's rules forbid the fetch."""


@dataclass(frozen=True, slots=True)
class Pointer:
    """Where text is, in canonical form, so that two references to the same place are equal."""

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
        """Whether the agent gets this source. A call with no agent has the empty name, which `agents` never holds."""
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
    # A digest of the file's ETag or the like, by which the next fetch knows that it has not changed. 0 for none.
    version: int = 0


@dataclass(frozen=True, slots=True)
class Previous:
    """What earlier fetches of a source found, so that the next one reads only the files that have changed."""

    documents: Sequence[Document] = ()
    # Why each version of a file that gave no text was skipped.
    skipped: Mapping[int, str] = field(default_factory=dict)
    # It is time to ask whether the unchanged files may still be read, where a listing does not show that.
    audit_due: bool = False


@dataclass(frozen=True, slots=True)
class Copy:
    """What one fetch gave. It may be served for as long as the operator still gives the `grants` that it relied on."""

    documents: tuple[Document, ...]
    grants: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = ()
    skipped: Mapping[int, str] = field(default_factory=dict)
    # Time ran out before some of a folder's files were read. The next fetch carries on with them.
    unfinished: bool = False
    # Why some of a folder's files could not be fetched. Those keep their earlier text.
    failure: FetchFailed | None = None
