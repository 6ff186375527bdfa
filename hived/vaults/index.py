"""One organisation's vault passages, searchable. Derived from the store, held in memory, and owned by the event loop.

Each source has segments of its own, so vaults never move the word statistics of memories, nor of a source that the
asker may not see.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from hived import pacing
from hived.domain.memory import NEVER
from hived.index import merging
from hived.index.kernel import Array, Floats
from hived.index.layout import EVERY_ROW, read_rows
from hived.index.manifest import Edit, Manifest, Segment
from hived.index.relevance import Calibration, Query, bar, gate
from hived.index.rows import Rows
from hived.index.searcher import Searcher
from hived.index.selection import RowFilter
from hived.index.windows import Windows
from hived.index.words import term_codes
from hived.payload.tokens import TokenCounter
from hived.vaults.passages import Passage
from hived.vaults.section import passage_entry

_EVERYTHING = RowFilter(now=0)
_TAGS = array("q", [EVERY_ROW]).tobytes()


def extended(
    manifest: Manifest, label: str, passages: dict[int, Passage], vectors: Array, counter: TokenCounter
) -> Manifest:
    """A source's segments with more passages, given by their serials. Blocks; any thread can do it."""
    size = len(passages)
    tokens = [counter.count(passage_entry(label, passage)) for passage in pacing.in_thread(passages.values())]
    words = [term_codes(passage.searched) for passage in pacing.in_thread(passages.values())]
    fields: dict[str, Sequence[int]] = {"serial": list(passages), "tokens": tokens, "expiry": [NEVER] * size}
    rows = Rows.of(fields, vectors, words, [_TAGS] * size, [b""] * size, [b""] * size)
    manifest = manifest.edited(Edit(0, [Segment.in_memory(rows)]))
    if sources := merging.next_merge(manifest.segments, quiet=False):
        merged = merging.Merge.of(sources).rows(Searcher(manifest))
        manifest = manifest.edited(Edit(0, [Segment.in_memory(merged)], [source.name for source in sources]))
    return manifest


class VaultIndex:
    def __init__(self) -> None:
        # The digest of the copy that a source's rows reflect, once they all do.
        self.versions: dict[str, int] = {}
        self.manifests: dict[str, Manifest] = defaultdict(Manifest)
        self._serials: dict[str, dict[Passage, int]] = defaultdict(dict)
        self._passages: dict[int, tuple[str, Passage]] = {}
        self._next_serial = count(1)
        self._searcher = Searcher(Manifest())

    @property
    def is_mostly_removed(self) -> bool:
        segments = [segment for manifest in self.manifests.values() for segment in manifest.segments]
        return 2 * sum(each.deleted_count for each in segments) > sum(each.size for each in segments)

    def passages(self, source: str) -> dict[Passage, int]:
        return self._serials[source].copy()

    def numbered(self, passages: Iterable[Passage]) -> dict[int, Passage]:
        return {next(self._next_serial): passage for passage in passages}

    def add(self, source: str, passages: dict[int, Passage], manifest: Manifest) -> None:
        """Takes what `extended` made of them. Remove nothing of the source between the two."""
        for serial, passage in passages.items():
            self._serials[source][passage], self._passages[serial] = serial, (source, passage)
        self.manifests[source] = manifest

    def remove(self, source: str, passages: Iterable[Passage]) -> None:
        self.versions.pop(source, None)
        serials = [self._serials[source].pop(passage) for passage in passages]
        for serial in serials:
            del self._passages[serial]
        manifest = self.manifests.pop(source, Manifest())
        if self._serials[source]:
            self.manifests[source] = manifest.edited(Edit(0, deletions=Searcher(manifest).deletions_of(serials)))

    def __getitem__(self, serial: int) -> tuple[str, Passage]:
        """A passage and its source."""
        return self._passages[serial]

    def search(
        self, sources: Iterable[str], windows: Windows, vectors: Floats, calibration: Calibration
    ) -> Iterable[tuple[int, int]]:
        """The serials of those sources' relevant passages, best first, each with the tokens in its entry."""
        manifest = Manifest(0, tuple(segment for source in sources for segment in self.manifests[source].segments))
        searcher = self._searcher = Searcher(manifest, earlier=self._searcher)
        among, query = searcher.select(_EVERYTHING), Query.of(searcher, 0, windows, vectors, calibration)
        found = query.assess(searcher.candidates(query.probes, _EVERYTHING, among)[0])
        gate(found, bar(among.size))
        found = found[found["relevant"]]
        rows = read_rows(found["row"][np.argsort(-found["score"], kind="stable")])
        return zip(rows["serial"].tolist(), rows["tokens"].tolist(), strict=True)
