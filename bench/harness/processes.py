"""What processes and their children use."""

import time
from collections.abc import Iterable, Sequence

import psutil


def families(pids: Iterable[int]) -> list[psutil.Process]:
    """Zero stands for no process."""
    roots = [psutil.Process(pid) for pid in pids if pid]
    return roots + [child for root in roots for child in root.children(recursive=True)]


def cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def resident_mib(*pids: int) -> float:
    return sum(process.memory_info().rss for process in families(pids)) / 2**20


def private_mib(pid: int) -> float:
    """What is resident and belongs to no file, so that the kernel cannot take it back."""
    return sum((info := process.memory_info()).rss - info.shared for process in families([pid])) / 2**20


def settle(pid: int) -> None:
    """Waits until a server has finished whatever it does in the background."""
    processes, used = families([pid]), -1.0
    while (now := cpu_seconds(processes)) - used > 0.05:
        used = now
        time.sleep(1.5)  # Longer than an index waits for writes to pause.
