"""Every measurement of one system at one size. A system gets the best of each way of calling it that is tried."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from rich.progress import track

from bench.caller import Caller, start_caller
from bench.daemon import Server, free_addresses, hived_daemon, serving
from bench.load import Run, drive, in_batches, together
from bench.processes import cpu_seconds, families, resident_mib, settle

Figures = dict[str, float]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
IMPORT_BATCH = 250
# A trial's timed runs and warm-ups take one portion of the questions each.
PORTIONS = 7


@dataclass
class Trial:
    system: str
    store: Path
    statements: Sequence[str]
    questions: Sequence[str]
    peers_python: Path
    model_dir: Path
    seconds: float
    device: str
    _portions: Iterator[Sequence[str]] = field(init=False)

    def run(self) -> Figures:
        self._portions = iter(in_batches(self.questions, len(self.questions) // PORTIONS))
        loaded = self.store.with_name(f"{self.store.name}.loaded")
        figures = {} if loaded.exists() else self._import()
        loaded.touch()
        with ExitStack() as stack:
            # Only what holds the store restarts: the server, or for an embedded database the caller.
            first = stack.enter_context(self._caller()) if self.system != "lancedb" else None
            started = time.perf_counter()
            server = stack.enter_context(self._server(self.store))
            first = _connect(first or stack.enter_context(self._caller()), server)
            warm_up = next(self._portions)
            _recall([first], warm_up[:1], 1, 0)
            figures["restart_s"] = time.perf_counter() - started
            figures |= self._recalls(server, first, warm_up[1:])
        if self.system == "hived":
            figures |= self._during_import()
        return figures

    def _caller(self, model_threads: int | None = 1) -> AbstractContextManager[Caller]:
        python = Path(sys.executable) if self.system == "hived" else self.peers_python
        return start_caller(python, self.system, self.model_dir, model_threads)

    @contextmanager
    def _server(self, store: Path) -> Iterator[Server]:
        if self.system == "hived":
            with hived_daemon(store, "--device", self.device) as server:
                yield server
        elif self.system == "chroma":
            (address,) = free_addresses(1)
            host, port = address.split(":")
            program = str(self.peers_python.with_name("chroma"))
            command = [program, "run", "--path", str(store), "--host", host, "--port", port]
            with serving(command, f"http://{address}/api/v2/heartbeat", store.with_name(f"{store.name}.log")) as pid:
                yield Server(pid, address, f"http://{address}")
        else:
            yield Server(0, str(store), "")

    def _import(self) -> Figures:
        shutil.rmtree(self.store, ignore_errors=True)
        with self._server(self.store) as server, self._caller() as caller:
            _connect(caller, server)
            figures = {"empty_mib": self._resident_mib(server, caller)}
            steps = in_batches(in_batches(self.statements, IMPORT_BATCH), 12 * CORES)
            started = time.perf_counter()
            for batches in track(steps, f"Loading {self.store.name}"):
                caller.ask("add", batches=batches, callers=max(2, CORES))
            caller.ask("finish_import")
            figures["import_per_s"] = len(self.statements) / (time.perf_counter() - started)
            settle(server.pid)
        return figures

    def _recalls(self, server: Server, first: Caller, warm_up: Sequence[str]) -> Figures:
        warm_ups = iter(in_batches(warm_up, len(warm_up) // (CORES + 1)))

        def ready(caller: Caller) -> Caller:
            _recall([_connect(caller, server)], next(warm_ups), 1, min(0.5, self.seconds))
            return caller

        def timed(callers: list[Caller], threads: int, questions: Sequence[str] = ()) -> Figures:
            return _recall(callers, questions or next(self._portions), threads, self.seconds, server)

        settle(server.pid)
        asked = next(self._portions)
        alone = [timed([ready(first)], 1, asked)]
        figures = {"resident_mib": self._resident_mib(server, first)}
        if self.system == "hived":
            cached = asked[: int(alone[0]["calls"])]
            figures["cached_p50_ms"] = timed([first], 1, cached)["p50_ms"]
            with start_caller(Path(sys.executable), "rest", self.model_dir, None) as rest:
                rest.ask("connect", address=server.url.removeprefix("http://"), api_key=server.api_key)
                run = timed([rest], 1, asked := next(self._portions))
                figures["rest_p50_ms"] = run["p50_ms"]
                figures["rest_cached_p50_ms"] = timed([rest], 1, asked[: int(run["calls"])])["p50_ms"]
            figures["batched_per_s"] = _batched(server, next(self._portions), self.seconds)
        else:
            with self._caller(model_threads=None) as on_every_core:
                alone.append(timed([ready(on_every_core)], 1))
        saturated = [timed([first], 4 * CORES)]
        with ExitStack() as stack:
            others = [ready(stack.enter_context(self._caller())) for _ in range(CORES - 1)]
            saturated.append(timed([first, *others], 4))
        fastest = min(alone, key=lambda run: run["p50_ms"])
        return figures | {
            **{name: fastest[name] for name in ("p50_ms", "p99_ms", "payload_chars", "empty_share")},
            "saturated_per_s": max(run["per_s"] for run in saturated),
            "cpu_ms": min(run["cpu_ms"] for run in alone + saturated),
        }

    def _during_import(self) -> Figures:
        """Recall while the same organisation takes in new memories. It works on a copy, to leave the store as it is."""
        copy = self.store.with_name(f"{self.store.name}-copy")
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(self.store, copy)
        questions, done = next(self._portions), threading.Event()
        with self._server(copy) as server, self._caller() as reader, self._caller() as writer:
            _recall([_connect(reader, server)], questions[:100], 1, self.seconds)
            _connect(writer, server)
            settle(server.pid)

            def keep_importing() -> None:
                number = 0
                while not done.is_set():
                    numbers = range(number, number := number + 8 * IMPORT_BATCH)
                    texts = [f"{self.statements[n % len(self.statements)]} ({n})" for n in numbers]
                    writer.ask("add", batches=in_batches(texts, IMPORT_BATCH), callers=2)

            with ThreadPoolExecutor(1) as pool:
                importing = pool.submit(keep_importing)
                try:
                    run = _recall([reader], questions[100:], 1, self.seconds)
                finally:
                    done.set()
                importing.result()
        shutil.rmtree(copy)
        return {"importing_p50_ms": run["p50_ms"], "importing_p99_ms": run["p99_ms"]}

    def _resident_mib(self, server: Server, caller: Caller) -> float:
        """Count the processes that hold the store or the model."""
        return resident_mib(server.pid, 0 if self.system == "hived" else caller.pid)


def _connect(caller: Caller, server: Server) -> Caller:
    caller.ask("connect", address=server.address, api_key=server.api_key)
    return caller


def _recall(
    callers: Sequence[Caller], questions: Sequence[str], threads: int, seconds: float, server: Server | None = None
) -> Figures:
    def ask(index: int) -> dict:
        share = questions[index :: len(callers)]
        return callers[index].ask("recall", questions=share, callers=threads, seconds=seconds)

    processes = families(owner.pid for owner in (server, *callers) if owner)
    cpu_before = cpu_seconds(processes)
    with ThreadPoolExecutor(len(callers)) as pool:
        replies = list(pool.map(ask, range(len(callers))))
    run = together([Run(**reply["run"]) for reply in replies])
    sizes = [size for reply in replies for size in reply["payload_chars"]]
    return {
        "calls": len(sizes),
        "p50_ms": run.percentile_ms(50),
        "p99_ms": run.percentile_ms(99),
        "per_s": run.per_second,
        "cpu_ms": 1000 * (cpu_seconds(processes) - cpu_before) / len(sizes),
        "payload_chars": fmean(sizes),
        "empty_share": sizes.count(0) / len(sizes),
    }


def _batched(server: Server, questions: Sequence[str], seconds: float, size: int = 32) -> float:
    requests = [{"requests": [{"q": q} for q in batch]} for batch in in_batches(questions, size) if len(batch) == size]
    with server.client() as client:
        return size * drive(lambda r: client.call("RecallBatch", r), requests, callers=4, seconds=seconds).per_second
