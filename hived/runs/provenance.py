"""Which runs gave a memory, as its metadata records it.

Each run that gives a memory adds one pair, such as `run.1f0c…: verified 12:9ab3… 20:77e1…`. The value is the run's
claim, and a mark for each version of the run that was sent: its length, and a digest of its messages. A longer version
holds a shorter one's digest, so it finds exactly that one's memories, even where many runs share a session name.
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
        self._latest = self._mark(len(digests))

    def pair(self, found: Finding, history: list[str]) -> dict[str, str]:
        # Two runs of one session that give one statement still differ in what led to it.
        name = f"{self._prefix}{self._digests[max(found.messages, default=0) - 1] % 2**32:08x}"
        return {name: " ".join([found.verification or "-", *history, self._latest])}

    def history(self, earlier: list[Memory]) -> list[str]:
        """The marks of the latest versions before this one."""
        marks = {mark for memory in earlier for _, marks in self._own(memory) for mark in marks} - {self._latest}
        return sorted(marks, key=_length)[1 - _MARKS_KEPT :]

    def gave(self, memory: Memory) -> bool:
        return any(self._own(memory))

    def is_latest(self, memory: Memory) -> bool:
        return any(marks[-1] == self._latest for _, marks in self._own(memory))

    def is_outgrown(self, memory: Memory) -> bool:
        """Whether a longer version of this run gave it."""
        return any(self._latest in marks[:-1] for _, marks in self._own(memory))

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
            marks = value.split()[1:] if name.startswith(self._prefix) else []
            if marks and (self._latest in marks or marks[-1] == self._mark(_length(marks[-1]))):
                yield name, marks

    def _mark(self, length: int) -> str:
        return f"{length}:{self._digests[length - 1]:016x}" if 0 < length <= len(self._digests) else ""


def _length(mark: str) -> int:
    """Anyone may write metadata, so a mark may be anything."""
    count = mark.partition(":")[0]
    return int(count) if count.isdecimal() and len(count) < 10 else 0
