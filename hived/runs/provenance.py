"""Which runs gave a memory, as its metadata records it.

Each run that gives a memory adds one pair, such as `run.1f0c…: verified 5be2… 12:9ab3… 20:77e1…`. The value is
the run's claim, a digest of the statement, and a mark for each version of the run that was sent: its length, and a
digest of its messages. A longer version holds a shorter one's digest, so it finds exactly that one's memories, even
where many runs share a session name. A memory that someone has edited no longer counts as the run's.
"""

from collections.abc import Iterator, Sequence

from hived.domain.memory import VERIFICATIONS, Memory, digest
from hived.runs.findings import Finding

_PREFIX = "run."
_MARKS_KEPT = 16


class Provenance:
    """As one version of one run sees it. `digests` has one for the run up to each of its messages."""

    def __init__(self, session: str, digests: Sequence[int]) -> None:
        self._digests = digests
        self._prefix = f"{_PREFIX}{digest(session) % 2**32:08x}"
        self.latest = self._mark(len(digests))

    def pair(self, found: Finding, content: str, history: list[str]) -> dict[str, str]:
        """`content` is the statement as it is stored."""
        # Two runs of one session that give one statement still differ in what led to it.
        name = f"{self._prefix}{self._digests[max(found.messages, default=0) - 1] % 2**32:08x}"
        return {name: " ".join([found.verification or "-", _statement(content), *history, self.latest])}

    def history(self, earlier: list[Memory]) -> list[str]:
        """The marks of the latest versions before this one."""
        marks = {mark for memory in earlier for _, marks in self._own(memory) for mark in marks} - {self.latest}
        return sorted(marks, key=_length)[1 - _MARKS_KEPT :]

    def continues(self, mark: str) -> bool:
        """Whether this is that version, or a longer one."""
        return mark == self._mark(_length(mark))

    def gave(self, memory: Memory) -> bool:
        return any(self._own(memory))

    def is_latest(self, memory: Memory) -> bool:
        return any(marks[-1] == self.latest for _, marks in self._own(memory))

    def is_outgrown(self, memory: Memory) -> bool:
        """Whether a longer version of this run gave it."""
        return any(self.latest in marks[:-1] for _, marks in self._own(memory))

    def is_shared(self, memory: Memory) -> bool:
        return any(name.startswith(_PREFIX) for name in self.metadata_without(memory))

    def metadata_without(self, memory: Memory) -> dict[str, str]:
        """What it would hold had this run never given it."""
        own = {"verification", *(name for name, _ in self._own(memory))}
        metadata = {name: value for name, value in memory.metadata.items() if name not in own}
        claims = {value.partition(" ")[0] for name, value in metadata.items() if name.startswith(_PREFIX)}
        strongest = next((claim for claim in reversed(VERIFICATIONS) if claim in claims), "")
        return metadata | ({"verification": strongest} if strongest else {})

    def _own(self, memory: Memory) -> Iterator[tuple[str, list[str]]]:
        """The pairs from this run, from its start, or from a longer version that has taken this one's place."""
        for name, value in memory.metadata.items():
            parts = value.split() if name.startswith(self._prefix) else []
            is_unedited = len(parts) > 2 and parts[1] == _statement(memory.content)
            if is_unedited and (self.latest in parts[2:] or self.continues(parts[-1])):
                yield name, parts[2:]

    def _mark(self, length: int) -> str:
        return f"{length}:{self._digests[length - 1]:016x}" if 0 < length <= len(self._digests) else ""


def _statement(content: str) -> str:
    return f"{digest(content) % 2**32:08x}"


def _length(mark: str) -> int:
    """Anyone may write metadata, so a mark may be anything."""
    count = mark.partition(":")[0]
    return int(count) if count.isdecimal() and len(count) < 10 else 0
