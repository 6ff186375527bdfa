"""Every measurement of one system at one size.

Calls are timed in short turns, so that the systems alternate and a machine's changes of speed fall on all alike.
"""

import shutil
import sys
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rich.progress import track

from bench.compare.caller import Caller, start_caller
from bench.compare.tally import Tally, timed_calls
from bench.compare.ways import CORES, IMPORT_BATCH, WRITES, Way
from bench.harness.daemon import Server, free_addresses, hived_daemon, serving
from bench.harness.load import in_batches
from bench.harness.processes import resident_mib, settle
from bench.harness.statements import Texts

Figures = dict[str, float]

# A turn that outpaces this ends early, when its texts run out.
TEXTS_A_SECOND = 4_000


@dataclass
class Trial(ABC):
    """A system's loaded store is kept, and each run works on a copy."""

    system: str
    kept: Path
    statements: Sequence[str]
    texts: Texts
    seconds: float
    _used: Counter[str] = field(default_factory=Counter)
    _figures: Figures = field(default_factory=dict)
    _tallies: defaultdict[Way, Tally] = field(default_factory=lambda: defaultdict(Tally))
    _callers: dict[str, list[Caller]] = field(default_factory=dict)

    def load(self) -> None:
        if not (loaded := self.kept.with_name(f"{self.kept.name}.loaded")).exists():
            shutil.rmtree(self.kept, ignore_errors=True)
            with self._server(self.kept) as server, self._caller("client") as caller:
                self._connect(caller, "client", server)
                for start in track(range(0, len(self.statements), 4_000), f"Loading {self.kept.name}"):
                    self._store(caller, start, self.statements[start : start + 4_000])
                caller.ask("finish_import")
                settle(server.pid)
            loaded.touch()

    def start(self, stack: ExitStack, ways: Sequence[Way]) -> None:
        """Restarts the system and warms its callers, which all last until the stack closes."""
        store = self.kept.with_name(f"{self.kept.name}-{self.system}-copy")
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(self.kept, store)
        stack.callback(shutil.rmtree, store)
        restarts = []
        for _ in range(2):  # The first also checks a store that has been copied.
            with ExitStack() as trying:
                restarts.append(self._restart(store, trying))
        self._figures["restart_s"] = min(*restarts, self._restart(store, stack))
        for way in ways:
            callers = self._callers.setdefault(way.caller, [])
            while len(callers) < way.processes:
                callers.append(self._connect(stack.enter_context(self._caller(way.caller)), way.caller, self._running))
            # Repeated texts must have reached every worker's cache.
            self._turn(way, self.seconds * (4 if way.texts == "repeated" else 0.2))
        settle(self._running.pid)
        self._figures["resident_mib"] = resident_mib(*self._holders())

    def play(self, ways: Sequence[Way]) -> None:
        for way in ways:
            self._tallies[way] += self._turn(way, self.seconds * way.turns)

    def pids(self) -> list[int]:
        """The server's, and then its callers'."""
        return [self._running.pid, *(caller.pid for callers in self._callers.values() for caller in callers)]

    def figures(self) -> Figures:
        figures = dict(self._figures)
        for way, tally in self._tallies.items():
            if way.figure.endswith("per_s"):
                figures[way.figure] = max(figures.get(way.figure, 0), tally.run.per_second * (way.batch or 1))
            elif tally.run.percentile_ms(50) < figures.get(f"{way.figure}_p50_ms", float("inf")):
                figures |= {f"{way.figure}_p{percent}_ms": tally.run.percentile_ms(percent) for percent in (50, 99)}
        if not (plain := [each for way, each in self._tallies.items() if way.figure in ("alone", "saturated_per_s")]):
            return figures
        return figures | {
            "payload_chars": sum(plain[0].payload_chars) / len(plain[0].payload_chars),
            "cpu_ms": min(1000 * tally.cpu_s / len(tally.payload_chars) for tally in plain),
        }

    def _turn(self, way: Way, seconds: float) -> Tally:
        callers = self._callers[way.caller][: way.processes]
        if way.caller == "rest":  # Its connection may have been closed as idle.
            self._connect(callers[0], "rest", self._running)
        count = int(TEXTS_A_SECOND * seconds) + 1 + way.batch * way.threads
        texts = self.texts.take(way.texts, self._used[way.texts], count)
        calls = [some for some in in_batches(texts, way.batch) if len(some) == way.batch] if way.batch else texts
        tally = timed_calls(callers, way.action, calls, way.threads, seconds, self._running.pid)
        self._used[way.texts] += tally.reached * (way.batch or 1)
        return tally

    def _restart(self, store: Path, stack: ExitStack) -> float:
        """Only the process that holds the store restarts."""
        first = stack.enter_context(self._caller("client"))
        started = time.perf_counter()
        self._running = stack.enter_context(self._server(store))
        self._callers["client"] = [self._connect(first, "client", self._running)]
        first.ask("call", action="recall", items=["the first question"], threads=1, seconds=0)
        return time.perf_counter() - started

    def _connect(self, caller: Caller, kind: str, server: Server) -> Caller:
        address = server.url.removeprefix("http://") if kind == "rest" else server.address
        caller.ask("connect", address=address, api_key=server.api_key)
        return caller

    @abstractmethod
    def _store(self, caller: Caller, start: int, statements: Sequence[str]) -> None:
        """Loads the statements that begin at this position."""

    @abstractmethod
    def _holders(self) -> list[int]:
        """The processes that hold the store or the model."""

    @abstractmethod
    def _caller(self, kind: str) -> AbstractContextManager[Caller]: ...

    @abstractmethod
    def _server(self, store: Path) -> AbstractContextManager[Server]: ...


@dataclass(kw_only=True)
class HivedTrial(Trial):
    flags: Sequence[str]
    checkout: Path | None = None  # Another release's, whose daemon and client then run.

    def during_import(self, seconds: float) -> Figures:
        """Recall just before, and while, the same organisation takes in new memories."""
        settle(self._running.pid)
        idle = self._turn(Way("alone"), seconds).run
        with ThreadPoolExecutor(1) as pool, self._caller("client") as writer:
            self._callers["writer"] = [self._connect(writer, "client", self._running)]
            importing = pool.submit(self._turn, WRITES[-1]._replace(caller="writer"), seconds)
            busy = self._turn(Way("alone"), seconds).run
            importing.result()
        return {"idle_p99_ms": idle.percentile_ms(99), "importing_p99_ms": busy.percentile_ms(99)}

    def _store(self, caller: Caller, start: int, statements: Sequence[str]) -> None:
        caller.ask("call", action="add", items=in_batches(statements, IMPORT_BATCH), threads=CORES, seconds=1e9)

    def _holders(self) -> list[int]:
        return [self._running.pid]

    def _caller(self, kind: str) -> AbstractContextManager[Caller]:
        return start_caller(Path(sys.executable), "hived" if kind == "client" else kind, checkout=self.checkout)

    def _server(self, store: Path) -> AbstractContextManager[Server]:
        return hived_daemon(store, *self.flags, checkout=self.checkout)


@dataclass(kw_only=True)
class ChromaTrial(Trial):
    python: Path
    model_dir: Path
    vectors: Path  # The statements', so that loading need not embed them.

    def _store(self, caller: Caller, start: int, statements: Sequence[str]) -> None:
        caller.ask("load", texts=statements, vectors=str(self.vectors), start=start)

    def _holders(self) -> list[int]:
        return [self._running.pid, self._callers["client"][0].pid]

    def _caller(self, kind: str) -> AbstractContextManager[Caller]:
        threads = None if kind == "spread" else 1
        return start_caller(self.python, self.system, model_dir=str(self.model_dir), model_threads=threads)

    @contextmanager
    def _server(self, store: Path) -> Iterator[Server]:
        (address,) = free_addresses(1)
        host, port = address.split(":")
        command = [str(self.python.with_name("chroma")), "run", "--path", str(store), "--host", host, "--port", port]
        with serving(command, f"http://{address}/api/v2/heartbeat", store.with_name(f"{store.name}.log")) as pid:
            yield Server(pid, address, f"http://{address}")


class LanceDbTrial(ChromaTrial):
    """Embedded: the caller holds the store, and so it is the caller that restarts."""

    def _restart(self, store: Path, stack: ExitStack) -> float:
        started = time.perf_counter()
        super()._restart(store, stack)
        return time.perf_counter() - started

    @contextmanager
    def _server(self, store: Path) -> Iterator[Server]:
        yield Server(0, str(store), "")
