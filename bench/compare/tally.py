"""Timing calls through caller processes, and adding up the turns of one way of calling."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from bench.compare.caller import Caller
from bench.harness.load import Run, together
from bench.harness.processes import cpu_seconds, families


@dataclass(frozen=True)
class Tally:
    run: Run = field(default_factory=lambda: Run([], 0))
    payload_chars: list[int] = field(default_factory=list)
    cpu_s: float = 0
    reached: int = 0  # No call from this position on was made.

    def __add__(self, later: "Tally") -> "Tally":
        run = Run(self.run.latencies_s + later.run.latencies_s, self.run.seconds + later.run.seconds)
        return Tally(run, self.payload_chars + later.payload_chars, self.cpu_s + later.cpu_s)


def timed_calls(
    callers: Sequence[Caller], action: str, items: Sequence[object], threads: int, seconds: float, server_pid: int = 0
) -> Tally:
    def ask(index: int) -> dict:
        return callers[index].ask(
            "call", action=action, items=items[index :: len(callers)], threads=threads, seconds=seconds
        )

    processes = families([server_pid, *(caller.pid for caller in callers)])
    cpu_before = cpu_seconds(processes)
    with ThreadPoolExecutor(len(callers)) as pool:
        replies = list(pool.map(ask, range(len(callers))))
    return Tally(
        together([Run(**reply["run"]) for reply in replies]),
        [size for reply in replies for size in reply["payload_chars"]],
        cpu_seconds(processes) - cpu_before,
        len(callers) * max(len(reply["payload_chars"]) for reply in replies),
    )
