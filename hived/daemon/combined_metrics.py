"""One exposition for the owner and all its workers, in which each series is the sum of theirs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy

from prometheus_client import REGISTRY, Metric, generate_latest
from prometheus_client.registry import Collector

_PROCESS_SERIES = ("process_cpu_seconds", "process_resident_memory_bytes", "process_open_fds")


async def of_this_process() -> bytes:
    return generate_latest()


def of_worker() -> list[Metric]:
    return [family for family in REGISTRY.collect() if family.name.startswith(("hived_", *_PROCESS_SERIES))]


class CombinedMetrics(Collector):
    def __init__(self) -> None:
        self._of_ended: list[Metric] = []
        self._of_running: Sequence[list[Metric]] = ()

    def retire(self, families: list[Metric]) -> None:
        """Keeps what a worker that has ended had counted, so that no counter goes back."""
        self._of_ended = list(_summed([*self._of_ended, *(each for each in families if each.type != "gauge")]))

    def exposition(self, of_running: Sequence[list[Metric]]) -> bytes:
        self._of_running = of_running
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        return _summed(
            [*REGISTRY.collect(), *self._of_ended, *(family for each in self._of_running for family in each)]
        )


def _summed(families: Iterable[Metric]) -> Iterator[Metric]:
    first: dict[str, Metric] = {}
    totals: dict[str, Counter[tuple[str, tuple[tuple[str, str], ...]]]] = {}
    for family in families:
        first.setdefault(family.name, family)
        for sample in family.samples:
            totals.setdefault(family.name, Counter())[sample.name, tuple(sample.labels.items())] += sample.value  # type: ignore[assignment]
    for name, family in first.items():
        summed = copy(family)
        summed.samples = []
        for (series, labels), value in totals.get(name, {}).items():
            summed.add_sample(series, dict(labels), value)
        yield summed
