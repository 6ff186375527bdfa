"""A collection and its owner's arrays in one file, so that a restart need not index or link again.

The file is a ZIP archive, whose CRC on each member catches what USearch would load without complaint.
"""

import io
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from hived.index.collection import Collection, NewRows
from hived.index.column import Array
from hived.index.postings import TermLists
from hived.index.vectors import Codes

Parts = Mapping[str, Array]


def saving(collection: Collection, path: Path, extra: Callable[[], Parts]) -> Callable[[], None]:
    """A job, for any thread, that writes the collection as it is now. Link no rows until it ends."""
    words, codes, live = collection.postings.term_lists(), collection.vectors.codes(), collection.live.values.copy()

    def save() -> None:
        collection.vectors.graph_is_free = False
        try:
            graph = np.frombuffer(collection.vectors.graph_bytes(), np.uint8)
        finally:
            collection.vectors.graph_is_free = True
        parts = words._asdict() | {"vocabulary": from_lines(words.vocabulary), "live": live, "graph": graph}
        partial = path.with_suffix(".partial")
        try:
            partial.touch(0o600)
            with partial.open("wb") as file:
                np.savez(file, allow_pickle=False, **parts, **codes._asdict(), **extra())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    return save


def read(path: Path) -> Parts:
    with zipfile.ZipFile(path) as archive:
        return {name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()}


def restore(collection: Collection, parts: Parts) -> None:
    """Fills an empty collection."""
    words = TermLists(to_lines(parts["vocabulary"]), parts["terms"], parts["counts"], parts["sizes"])
    collection.add(NewRows(words, Codes(parts["values"], parts["scales"])))
    collection.remove((~parts["live"]).nonzero()[0])
    collection.vectors.load_graph(parts["graph"].tobytes())


def from_lines(lines: list[str]) -> Array:
    """Strings that hold no NUL, as one array."""
    return np.frombuffer("\0".join([*lines, ""]).encode(), np.uint8)


def to_lines(packed: Array) -> list[str]:
    return packed.tobytes().decode().split("\0")[:-1]
