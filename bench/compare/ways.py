"""The ways in which the compared systems are called. Where several give one figure, a system gets its best."""

from typing import NamedTuple

from hived.cpus import cores

CORES = cores()
RECALL_BATCH = 32
IMPORT_BATCH = 250


class Way(NamedTuple):
    figure: str  # One that ends in `per_s` is a rate. Any other is timed call by call, and gives a p50 and a p99.
    action: str = "recall"  # The method of a class in `systems.py`.
    texts: str = "short"  # The kind, of those in `statements.Texts`.
    caller: str = "client"
    processes: int = 1
    threads: int = 1
    batch: int = 0  # Texts in a call, if it takes several.
    turns: int = 1  # How long it lasts.


def _saturated(figure: str, **fields: str) -> list[Way]:
    return [
        Way(figure, threads=4 * CORES, **fields),
        *(Way(figure, processes=CORES, threads=threads, turns=2, **fields) for threads in (4, 16)),
    ]


_OF_ALL = [
    Way("alone"),
    Way("prompt", texts="prompts"),
    Way("trace", texts="traces"),
    Way("filtered", "recall_in_project"),
    *_saturated("saturated_per_s"),
]
_CACHED = [
    *_saturated("cached_per_s", texts="repeated")[:2],
    Way("cached_batched_per_s", "recall_batch", "repeated", threads=2 * CORES, batch=RECALL_BATCH),
]
_OF_A_PEER = [
    *_OF_ALL,
    # With its model on every core, and not on one.
    *(way._replace(caller="spread") for way in _OF_ALL if way.threads == 1),
]
RECALLS = {
    "hived": [
        *_OF_ALL,
        *_CACHED,
        Way("cached", texts="repeated"),
        Way("rest", caller="rest"),
        Way("stub", caller="stub"),
        *_saturated("stub_per_s", caller="stub")[:2],
        Way("batched_per_s", "recall_batch", threads=2 * CORES, batch=RECALL_BATCH),
    ],
    "workers": [Way("alone"), *_saturated("saturated_per_s"), *_saturated("stub_per_s", caller="stub")[1:2], *_CACHED],
    "released": [Way("alone"), *_CACHED],
    "chroma": _OF_A_PEER,
    "lancedb": _OF_A_PEER,
}
# These come last, since they change the stores.
WRITES = [
    Way("write", "remember", "new"),
    Way("import_per_s", "add", "new", threads=max(2, CORES), batch=IMPORT_BATCH, turns=2),
]
