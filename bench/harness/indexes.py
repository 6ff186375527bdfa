"""Searchers over given texts and vectors, with no store or daemon."""

from array import array
from collections.abc import Sequence
from pathlib import Path

from hived.domain.memory import NEVER
from hived.index import files, graph
from hived.index.kernel import Array
from hived.index.layout import row_tags
from hived.index.manifest import Manifest, Segment
from hived.index.rows import Rows
from hived.index.searcher import Searcher
from hived.index.words import term_codes


def rows_of(texts: Sequence[str], vectors: Array, more_tags: Sequence[list[int]] = (), **fields: Sequence[int]) -> Rows:
    """A row for each text, whose serial is its place from 1 unless that is given."""
    count = len(texts)
    defaults = {"serial": range(1, count + 1), "expiry": [NEVER] * count, "tokens": [len(t) // 4 + 1 for t in texts]}
    fields = {**defaults, **fields}
    named = zip(*(fields.get(name, [0] * count) for name in ("agent", "source", "kind", "importance")), strict=True)
    tags = [
        array("q", row_tags(*map(int, values)) + more).tobytes()
        for values, more in zip(named, more_tags or [[]] * count, strict=True)
    ]
    encoded = [text.encode() for text in texts]
    return Rows.of(fields, vectors, list(map(term_codes, texts)), tags, encoded, encoded)


def searcher_of(rows: Rows, graph_folder: Path | None = None, linked: int | None = None) -> Searcher:
    """Given a folder, it has a graph over its first `linked` rows, or all."""
    segment = Segment.in_memory(rows)
    if graph_folder:
        linked = linked or segment.size
        saved = graph.link(rows.vectors[:linked], rows.rows["scale"][:linked], None, lambda: None)
        segment = segment._replace(graph=files.write(graph_folder, "graph", [memoryview(saved)]), linked=linked)
    return Searcher(Manifest(1, (segment,)), graph_folder)
