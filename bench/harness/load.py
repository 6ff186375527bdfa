"""A bounded load generator: a fixed number of callers, each sending its next request when the last is answered.

It stops at the deadline or when the requests run out, and a failed call fails the run.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    latencies_s: list[float]
    seconds: float

    @property
    def per_second(self) -> float:
        return len(self.latencies_s) / self.seconds

    def percentile_ms(self, percent: float) -> float:
        return float(np.percentile(self.latencies_s, percent)) * 1000


def drive(call: Callable[[T], object], requests: Iterable[T], *, callers: int = 1, seconds: float = 5) -> Run:
    """Send each request at most once."""
    remaining = iter(list(requests))
    latencies: list[float] = []
    started = time.perf_counter()

    def caller(_: int) -> None:
        for request in remaining:
            sent = time.perf_counter()
            call(request)
            answered = time.perf_counter()
            latencies.append(answered - sent)
            if answered - started > seconds:
                return

    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(caller, range(callers)))
    return Run(latencies, time.perf_counter() - started)


def together(runs: Sequence[Run]) -> Run:
    """Combine runs that went on at the same time."""
    return Run([latency for run in runs for latency in run.latencies_s], max(run.seconds for run in runs))


def in_batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
