"""Keeps bulk work from holding the GIL while this process answers recalls.

A recall takes the GIL several times, and each time waits for whichever thread is running Python. So while recalls are
coming in, bulk work runs in short slices with rests between. At other times it runs at full speed. The state is the
process's, as the GIL is.
"""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")

_SLICE_S = 0.0003
_REST_S = 0.001
_CONTESTED_FOR_S = 0.05

_contested_until = 0.0


def lower_priority(niceness: int) -> None:
    """Lets other threads go ahead of this one."""
    if niceness and sys.platform == "linux":  # Elsewhere it would apply to the whole process.
        with suppress(OSError):
            os.nice(niceness)


def note_recall() -> None:
    global _contested_until
    _contested_until = time.monotonic() + _CONTESTED_FOR_S


def contested() -> bool:
    return time.monotonic() < _contested_until


def in_thread(items: Iterable[Item]) -> Iterator[Item]:
    """The items, for a loop in a thread."""
    due = time.monotonic() + _SLICE_S
    for item in items:
        yield item
        if time.monotonic() > due:
            if contested():
                time.sleep(_REST_S)
            due = time.monotonic() + _SLICE_S


async def in_turns(items: Iterable[Item], turn_s: float) -> AsyncIterator[Item]:
    """The items, for a loop that is as urgent as the other tasks, and lets them run after each turn."""
    due = time.monotonic() + turn_s
    for item in items:
        if time.monotonic() > due:
            await asyncio.sleep(0)
            due = time.monotonic() + turn_s
        yield item


async def on_loop(items: Iterable[Item]) -> AsyncIterator[Item]:
    """The items, for a loop on the event loop."""
    due = time.monotonic() + _SLICE_S
    for item in items:
        if time.monotonic() > due:
            await asyncio.sleep(_REST_S if contested() else 0)
            due = time.monotonic() + _SLICE_S
        yield item
