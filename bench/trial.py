"""Every measurement of one system at one size. A system gets the best of each way of calling it that is tried.

Recalls are timed in short rounds, so that the systems take turns and a machine's changes of speed fall on all alike.
"""

import json
import shutil
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rich.progress import track

from bench.caller import Caller, start_caller
from bench.daemon import Server, free_addresses, hived_daemon, serving
from bench.load import drive, in_batches
from bench.processes import resident_mib, settle
from bench.tally import Tally, timed_recalls
from hived.cpus import cores

Figures = dict[str, float]

CORES = cores()
IMPORT_BATCH = 250
RECALL_BATCH = 32
# A turn that outpaces this ends early, when its questions run out.
QUESTIONS_A_SECOND = 3000
# The most turns in a round that use up questions, a long one counting as two.
TURNS = 8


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
    _asked: int = 0
    _figures: Figures = field(default_factory=dict)
    _tallies: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))

    def load(self) -> None:
        loaded = self.store.with_name(f"{self.store.name}.loaded")
        if not loaded.exists():
            loaded.write_text(json.dumps(self._import()))
        self._figures |= json.loads(loaded.read_text() or "{}")

    def start(self, stack: ExitStack) -> None:
        """Restarts the system and warms its callers, which all last until the stack closes."""
        # Only what holds the store restarts: the server, or for an embedded database the caller.
        first = stack.enter_context(self._caller()) if self.system != "lancedb" else None
        started = time.perf_counter()
        self._running = server = stack.enter_context(self._server(self.store))
        first = _connect(first or stack.enter_context(self._caller()), server)
        self._recall([first], 1, 0)
        self._figures["restart_s"] = time.perf_counter() - started

        self._callers = [first, *(_connect(stack.enter_context(self._caller()), server) for _ in range(CORES - 1))]
        if self.system == "hived":
            self._second_way = stack.enter_context(start_caller(Path(sys.executable), "rest", self.model_dir, None))
            self._connect_rest()
        else:
            self._second_way = _connect(stack.enter_context(self._caller(model_threads=None)), server)
        for caller in (*self._callers, self._second_way):
            self._recall([caller], 1, self.seconds)
        settle(server.pid)
        self._figures["resident_mib"] = self._resident_mib(server, first)

    def play_round(self) -> None:
        tallies, first = self._tallies, self._callers[0]
        if self.system == "hived":
            self._connect_rest()  # Its connection may have been closed as idle.
            for prefix, caller in (("", first), ("rest_", self._second_way)):
                before = self._asked
                tallies[f"{prefix}alone"] += self._recall([caller], 1, self.seconds)
                tallies[f"{prefix}cached"] += timed_recalls(
                    [caller], self.questions[before : self._asked], 1, self.seconds
                )
            tallies["batched"] += self._batched()
        else:
            tallies["alone"] += self._recall([first], 1, self.seconds)
            tallies["alone, on every core"] += self._recall([self._second_way], 1, self.seconds)
        tallies["saturated by threads"] += self._recall([first], 4 * CORES, self.seconds)
        for threads in (4, 16):
            tallies[f"saturated by processes of {threads}"] += self._recall(self._callers, threads, 2 * self.seconds)

    def figures(self) -> Figures:
        tallies = self._tallies
        alone, saturated = (
            [t for way, t in tallies.items() if way.startswith(kind)] for kind in ("alone", "saturated")
        )
        fastest = min(alone, key=lambda tally: tally.run.percentile_ms(50))
        figures = self._figures | {
            "p50_ms": fastest.run.percentile_ms(50),
            "p99_ms": fastest.run.percentile_ms(99),
            "payload_chars": sum(fastest.payload_chars) / len(fastest.payload_chars),
            "empty_share": fastest.payload_chars.count(0) / len(fastest.payload_chars),
            "saturated_per_s": max(tally.run.per_second for tally in saturated),
            "cpu_ms": min(1000 * tally.cpu_s / len(tally.payload_chars) for tally in alone + saturated),
        }
        if self.system != "hived":
            return figures
        return figures | {
            "cached_p50_ms": tallies["cached"].run.percentile_ms(50),
            "rest_p50_ms": tallies["rest_alone"].run.percentile_ms(50),
            "rest_cached_p50_ms": tallies["rest_cached"].run.percentile_ms(50),
            "batched_per_s": RECALL_BATCH * tallies["batched"].run.per_second,
        }

    def during_import(self, seconds: float) -> Figures:
        """Recall just before, and while, the same organisation takes in new memories. It works on a copy."""
        copy = self.store.with_name(f"{self.store.name}-copy")
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(self.store, copy)
        done = threading.Event()
        with self._server(copy) as server, self._caller() as reader, self._caller() as writer:
            self._running = server
            self._recall([_connect(reader, server)], 1, self.seconds)
            _connect(writer, server)
            settle(server.pid)
            idle = self._recall([reader], 1, seconds).run

            def keep_importing() -> None:
                number = 0
                while not done.is_set():
                    numbers = range(number, number := number + 8 * IMPORT_BATCH)
                    texts = [f"{self.statements[n % len(self.statements)]} ({n})" for n in numbers]
                    writer.ask("add", batches=in_batches(texts, IMPORT_BATCH), callers=2)

            with ThreadPoolExecutor(1) as pool:
                importing = pool.submit(keep_importing)
                try:
                    busy = self._recall([reader], 1, seconds).run
                finally:
                    done.set()
                importing.result()
        shutil.rmtree(copy)
        return {
            "idle_p99_ms": idle.percentile_ms(99),
            "importing_p50_ms": busy.percentile_ms(50),
            "importing_p99_ms": busy.percentile_ms(99),
        }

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

    def _connect_rest(self) -> None:
        self._second_way.ask(
            "connect", address=self._running.url.removeprefix("http://"), api_key=self._running.api_key
        )

    def _unasked(self, seconds: float) -> Sequence[str]:
        return self.questions[self._asked : self._asked + 1 + int(QUESTIONS_A_SECOND * seconds)]

    def _recall(self, callers: Sequence[Caller], threads: int, seconds: float) -> Tally:
        tally = timed_recalls(callers, self._unasked(seconds), threads, seconds, self._running.pid)
        self._asked += tally.reached
        return tally

    def _batched(self) -> Tally:
        batches = [some for some in in_batches(self._unasked(self.seconds), RECALL_BATCH) if len(some) == RECALL_BATCH]
        requests = [{"requests": [{"q": question} for question in batch]} for batch in batches]
        with self._running.client() as client:
            run = drive(lambda request: client.call("RecallBatch", request), requests, callers=4, seconds=self.seconds)
        self._asked += RECALL_BATCH * len(run.latencies_s)
        return Tally(run)

    def _resident_mib(self, server: Server, caller: Caller) -> float:
        """Count the processes that hold the store or the model."""
        return resident_mib(server.pid, 0 if self.system == "hived" else caller.pid)


def _connect(caller: Caller, server: Server) -> Caller:
    caller.ask("connect", address=server.address, api_key=server.api_key)
    return caller
