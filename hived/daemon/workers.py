"""The owner's side of its workers: starting and replacing them, their news and their calls. Owned by its loop."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import structlog
from prometheus_client import Metric

from hived import metrics
from hived.api import OPERATIONS, Api
from hived.daemon.combined_metrics import CombinedMetrics
from hived.daemon.front import DRAIN_S
from hived.daemon.link import Link
from hived.daemon.owner import Owner
from hived.daemon.worker import Assignment
from hived.domain.accounts import Key
from hived.domain.errors import HivedError, StartupError, Unavailable
from hived.index.kernel import Floats
from hived.jobs import log_failures
from hived.recall.usage import Used
from hived.server.listener import reserve

# A worker that is this far behind with its news, or takes this long over a question that needs no work, is stuck.
_MOST_UNSENT_BYTES = 512 << 20
_ANSWER_S = 30.0
_SHORTEST_LIFE_S = 2.0  # One that dies sooner is not replaced before this has passed.
_log = structlog.get_logger()


class _Process:
    """One worker. Its public coroutines are what the worker calls."""

    link: Link

    def __init__(self, owner: Owner, api: Api, workers: "Workers") -> None:
        self.is_serving = False
        self.last_metrics: list[Metric] = []
        self._owner = owner
        self._api = api
        self._workers = workers

    async def spawn(self, http_listener: socket.socket) -> None:
        ours, theirs = socket.socketpair()
        with theirs, os.fdopen(os.memfd_create("news"), "wb") as counter:
            counter.truncate(8)
            descriptors = (theirs.fileno(), counter.fileno(), http_listener.fileno())
            # The event loop's own way to start a process forks, which is unsafe beside gRPC.
            self.child = subprocess.Popen(  # noqa: ASYNC220
                [sys.executable, "-P", "-m", "hived.daemon.worker", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
            )
            self.link = await Link(self, counter.fileno()).connect(ours)

    async def identify(self, authorization: str | None) -> Key:
        return await self._api.identify(authorization, confirmed=True)

    async def call(self, name: str, authorization: str | None, request: bytes) -> bytes:
        operation = OPERATIONS[name]
        reply = await self._api.call(operation, authorization, operation.request_type.FromString(request))
        return reply.SerializeToString()

    async def open_index(self, org: str) -> None:
        await self._owner.indexer.open(org)

    async def embed(self, org: str, texts: Sequence[str]) -> Floats:
        return await self._owner.embedder.questions(org, texts)

    async def metrics(self) -> bytes:
        return await self._workers.metrics()

    async def hand_over(self, used: Used, its_metrics: list[Metric]) -> None:
        self._owner.recent_usage.add(used)
        self.last_metrics = its_metrics


class Workers:
    """Serves as a `Front` does, through several processes."""

    def __init__(self, owner: Owner, api: Api, count: int, assign: Callable[[str, str], Assignment]) -> None:
        """`assign` takes a worker's name and the gRPC address."""
        self._owner = owner
        self._api = api
        self._count = count
        self._assign = assign
        self._running: list[_Process] = []
        self._keepers: list[asyncio.Task[None]] = []
        self._sockets: list[socket.socket] = []
        self._metrics = CombinedMetrics()
        self._draining = False
        owner.indexer.on_publish.append(lambda org, news: self._tell("index_changed", org, news))
        owner.accounts.on_keys_changed.append(lambda: self._tell("keys_changed"))
        owner.usage.from_workers = lambda: self._ask_all("take_usage")
        owner.embedder.in_workers = lambda org, clear: self._ask_all("cached_questions", org, clear)
        metrics.WORKERS.set_function(lambda: sum(process.is_serving for process in self._running))

    async def start(self, http_listener: socket.socket, grpc_address: str) -> int:
        """Returns the gRPC port, once every worker takes connections."""
        self._sockets = [http_listener, reserve(grpc_address)]
        port = int(self._sockets[1].getsockname()[1])
        address = f"{grpc_address.rpartition(':')[0]}:{port}"
        firsts = [asyncio.get_running_loop().create_future() for _ in range(self._count)]
        self._keepers = [
            asyncio.create_task(self._keep(self._assign(f"{number}/{self._count}", address), first))
            for number, first in enumerate(firsts, 1)
        ]
        for failure in await asyncio.gather(*firsts):
            if failure:
                raise StartupError(f"A worker could not start. {failure}")
        return port

    async def report(self, ready: bool) -> None:
        self._api.report(ready)
        await self._ask_all("report", ready)

    async def drain(self) -> None:
        self._draining = True
        for each in self._sockets:
            each.close()
        for process in self._running:
            process.child.terminate()
        if self._keepers:
            await asyncio.wait(self._keepers, timeout=DRAIN_S + 5)
        for process in self._running:
            process.child.kill()
        await asyncio.gather(*self._keepers)

    async def metrics(self) -> bytes:
        async def refresh(process: _Process) -> None:
            with suppress(HivedError, TimeoutError):
                process.last_metrics = await asyncio.wait_for(process.link.ask("collect_metrics"), 2)

        await asyncio.gather(*(refresh(process) for process in self._running if process.is_serving))
        return self._metrics.exposition([process.last_metrics for process in self._running])

    async def _keep(self, assignment: Assignment, first: asyncio.Future[str]) -> None:
        """Runs one worker after another. `first` is given why the first failed to start, or the empty string."""
        while not self._draining:
            started, failure = time.monotonic(), "Its log says why."
            with log_failures("worker"):
                try:
                    await self._run(assignment, first)
                except HivedError as error:
                    failure = str(error) if isinstance(error, StartupError) else failure
            if not first.done():
                first.set_result(failure)
                return
            if not self._draining:
                await asyncio.sleep(started + _SHORTEST_LIFE_S - time.monotonic())

    async def _run(self, assignment: Assignment, first: asyncio.Future[str]) -> None:
        process = _Process(self._owner, self._api, self)
        await process.spawn(self._sockets[0])
        self._running.append(process)
        try:
            if self._draining:
                return
            process.link.tell("assign", assignment)
            for org, manifest in self._owner.indexer.searchers.manifests.items():
                process.link.tell("index_changed", org, manifest)
            await process.link.ask("start", self._api.started)
            process.is_serving = True
            await process.link.ask("report", self._api.ready)
            if not first.done():
                first.set_result("")
            await process.link.closed.wait()
        finally:
            process.child.kill()
            process.link.close()
            self._running.remove(process)
            self._metrics.retire(process.last_metrics)
            status = await asyncio.to_thread(process.child.wait)
            if not self._draining:
                metrics.WORKER_EXITS.inc()
                _log.error("worker ended", worker=assignment.name, status=status)

    def _tell(self, method: str, *arguments: object) -> None:
        for process in self._running:
            process.link.tell(method, *arguments)
            if process.link.unsent_bytes > _MOST_UNSENT_BYTES:
                process.child.kill()

    async def _ask_all(self, method: str, *arguments: object) -> list[Any]:
        """The answers of the workers that are serving. One that gives none is replaced."""
        answers = []

        async def ask(process: _Process) -> None:
            try:
                answers.append(await asyncio.wait_for(process.link.ask(method, *arguments), _ANSWER_S))
            except (Unavailable, TimeoutError):
                process.child.kill()

        await asyncio.gather(*(ask(process) for process in self._running if process.is_serving))
        return answers
