"""Sends five times what the daemon can answer, and measures one organisation's recalls beside another's load.

The daemon gets half of the cores and the callers the rest, so that making the load takes nothing from answering it.
The overload comes from a fleet whose callers wait as long as a refusal asks, then from a schedule that heeds nothing.
"""

import asyncio
import itertools
import math
import multiprocessing
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import click
import grpc
import uvloop

from bench.harness.daemon import Server, hived_daemon, load_memories
from bench.harness.load import Run, drive
from bench.harness.processes import resident_mib
from bench.harness.statements import make_questions, read_statements
from hived_client.methods import METHODS

_CONNECTIONS = 4
_SATURATING_CALLERS = 32
_FLEET = 1_000


@dataclass
class Tally:
    answered_s: list[float] = field(default_factory=list)
    refused_s: list[float] = field(default_factory=list)
    failed: Counter[str] = field(default_factory=Counter)


class Flood:
    """One organisation's calls of one method, as bytes, so that a call costs its sender little."""

    def __init__(self, server: Server, method: str, request: Callable[[int], dict[str, Any]]) -> None:
        self.server, self.method = server, METHODS[method]
        self._bodies = (self.method.encode(self.method.build(request(number))) for number in itertools.count())
        self.tally = Tally()

    async def __aenter__(self) -> "Flood":
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_receive_message_length", -1)]
        self._channels = [grpc.aio.insecure_channel(self.server.address, options) for _ in range(_CONNECTIONS)]
        self._stubs = itertools.cycle([channel.unary_unary(self.method.path) for channel in self._channels])
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(channel.close() for channel in self._channels))

    async def in_turn(self, callers: int, seconds: float, per_second: float = math.inf) -> None:
        """Each caller waits for its answer, or for as long as a refusal asks. Together they want `per_second`."""
        end, period_s = time.perf_counter() + seconds, callers / per_second

        async def caller(number: int) -> None:
            due = time.perf_counter() + number / per_second
            while due < end:
                await asyncio.sleep(due - time.perf_counter())
                sent = time.perf_counter()
                wait_s = await self._call()
                due = max(sent + period_s, time.perf_counter() + wait_s)

        await asyncio.gather(*map(caller, range(callers)))

    async def on_schedule(self, per_second: float, seconds: float) -> None:
        started, sent = time.perf_counter(), 0
        async with asyncio.TaskGroup() as calls:
            while (elapsed := time.perf_counter() - started) < seconds:
                for _ in range(min(int(elapsed * per_second) - sent, 100)):
                    calls.create_task(self._call())
                    sent += 1
                await asyncio.sleep(0.002)

    async def _call(self) -> float:
        """Returns the wait that the daemon asked for."""
        body, key = next(self._bodies), (("authorization", f"Bearer {self.server.api_key}"),)
        sent = time.perf_counter()
        try:
            await next(self._stubs)(body, metadata=key, timeout=120)
        except grpc.aio.AioRpcError as error:
            hint = (error.trailing_metadata() or {}).get("grpc-retry-pushback-ms")
            if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED and hint:
                self.tally.refused_s.append(time.perf_counter() - sent)
                return int(hint) / 1000
            self.tally.failed[f"{error.code().name}: {error.details()}"] += 1
        else:
            self.tally.answered_s.append(time.perf_counter() - sent)
        return 0


def _with_new_org(operator: Server) -> Server:
    with operator.client() as client:
        return replace(operator, api_key=client.create_org(uuid4().hex).api_key)


def _spread(latencies_s: list[float]) -> str:
    run = Run(latencies_s, 0)
    return f"p50 {run.percentile_ms(50):,.1f} ms, p99 {run.percentile_ms(99):,.1f} ms" if latencies_s else "none"


async def _overload(flood: Flood, operator: Server, times: float, seconds: float) -> None:
    async def watch(name: str, load: Coroutine[None, None, None]) -> float:
        if flood.method.name == "Remember":  # A write costs more as its organisation grows.
            flood.server = _with_new_org(operator)
        tally = flood.tally = Tally()
        sending, resident = asyncio.create_task(load), []
        for _ in range(4):
            await asyncio.sleep(seconds / 4)
            resident.append(round(resident_mib(operator.pid)))
        per_second = len(tally.answered_s) / seconds
        await sending
        click.echo(
            f"{flood.method.name}, {name}: {per_second:,.0f}/s ({per_second / (capacity or per_second):.0%})\n"
            f"  answered {len(tally.answered_s):,}: {_spread(tally.answered_s)}\n"
            f"  refused with a hint {len(tally.refused_s):,}: {_spread(tally.refused_s)}\n"
            f"  failed otherwise: {dict(tally.failed) or 'none'}\n"
            f"  resident MiB at each quarter: {resident}"
        )
        return per_second

    async with flood:
        capacity = 0.0
        await flood.in_turn(_SATURATING_CALLERS, 0.5)
        capacity = await watch(f"{_SATURATING_CALLERS} callers", flood.in_turn(_SATURATING_CALLERS, seconds))
        await watch(f"{_FLEET:,} callers that obey hints", flood.in_turn(_FLEET, seconds, times * capacity))
        await watch("a schedule that ignores hints", flood.on_schedule(times * capacity, seconds))


def _recall_quietly(server: Server, questions: Sequence[str], seconds: float) -> list[float]:
    with server.client() as client:
        return drive(client.with_options(retries=0).recall, questions, seconds=seconds).latencies_s


async def _fairness(quiet: Server, noisy: Server, statements: list[str], asked: Iterator[str], seconds: float) -> None:
    def line(number: int) -> str:
        return f"{statements[number % len(statements)]} ({number})"

    def log(number: int) -> dict[str, str]:
        return {
            "q": "\n".join(map(line, range(700 * number, 700 * number + 700))).encode()[:64_000].decode(errors="ignore")
        }

    def batch(number: int) -> dict[str, Any]:
        return {"memories": [{"content": line(1_000 * number + row)} for row in range(1_000)]}

    neighbours = {
        "alone": (Flood(noisy, "Recall", log), 0),
        "beside 4 callers importing batches of 1,000": (Flood(noisy, "Import", batch), 4),
        "beside 64 callers with 64 KB questions": (Flood(noisy, "Recall", log), 64),
        f"beside {_FLEET:,} callers with short questions": (Flood(noisy, "Recall", lambda n: {"q": line(n)}), _FLEET),
    }
    loop = asyncio.get_running_loop()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        await loop.run_in_executor(pool, _recall_quietly, quiet, list(itertools.islice(asked, 100)), 1)
        for name, (flood, callers) in neighbours.items():
            questions = list(itertools.islice(asked, int(1_000 * seconds)))
            async with flood:
                noise = asyncio.create_task(flood.in_turn(callers, seconds + 1))
                await asyncio.sleep(0.5)
                latencies = await loop.run_in_executor(pool, _recall_quietly, quiet, questions, seconds)
                await noise
            tally = flood.tally
            theirs = f"; theirs: {len(tally.answered_s):,} answered, {len(tally.refused_s):,} refused" * bool(callers)
            click.echo(f"One caller's recalls {name}: {_spread(latencies)}{theirs} {dict(tally.failed) or ''}")


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--memories", default=5_000, help="In each of the two organisations.")
@click.option("--times", default=5.0, help="The load, as a multiple of capacity.")
@click.option("--seconds", default=8.0, help="The length of each run. Those for fairness take half of it.")
@click.option("--part", "parts", type=click.Choice(["recall", "remember", "fairness"]), multiple=True)
def main(data_dir: Path, memories: int, times: float, seconds: float, parts: Sequence[str]) -> None:
    statements, cores = read_statements(data_dir), sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise click.ClickException("This needs two cores.")
    asked = iter(make_questions(statements[:memories], int(11_000 * seconds)))
    questions = list(itertools.islice(asked, int(8_000 * seconds)))
    floods = {
        "recall": ("Recall", lambda number: {"q": f"{questions[number % len(questions)]} {number // len(questions)}"}),
        "remember": ("Remember", lambda number: {"content": f"{statements[number % len(statements)]} [{number}]"}),
    }
    os.sched_setaffinity(0, cores[: len(cores) // 2])  # The daemon inherits this.
    with tempfile.TemporaryDirectory() as work, hived_daemon(Path(work, "data"), "--cache-mib", "4") as quiet:
        os.sched_setaffinity(0, cores[len(cores) // 2 :])
        noisy = _with_new_org(quiet)
        for server in (quiet, noisy):
            with server.client() as client:
                load_memories(client, statements[:memories])

        async def measure() -> None:
            for part in parts or (*floods, "fairness"):
                if part == "fairness":
                    await _fairness(quiet, noisy, statements, asked, seconds / 2)
                else:
                    await _overload(Flood(noisy, *floods[part]), quiet, times, seconds)

        uvloop.run(measure())


if __name__ == "__main__":
    main()
