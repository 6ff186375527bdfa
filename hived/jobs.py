"""Background work that has no caller to hand a failure to."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import structlog

from hived import metrics
from hived.logs import describe

_log = structlog.get_logger()


@contextmanager
def log_failures(job: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001
        metrics.BACKGROUND_FAILURES.labels(job).inc()
        with suppress(OSError):  # The log's disk may be the one that is full.
            _log.error("background job failed", job=job, **describe(error))


async def repeat(job: str, every_s: float, work: Callable[[], Awaitable[object]], first_s: float | None = None) -> None:
    """Runs until it is cancelled."""
    await asyncio.sleep(every_s if first_s is None else first_s)
    while True:
        with log_failures(job):
            await work()
        await asyncio.sleep(every_s)
