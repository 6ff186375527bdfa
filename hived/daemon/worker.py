"""A worker process: it takes gRPC and HTTP calls, answers recalls, and passes every other call to the owner.

It holds nothing that is not also in the owner or on disk, so it can be killed at any time. It ends when the owner does.
"""

import asyncio
import ctypes
import os
import signal
import socket
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import uvloop
from google.protobuf.message import Message
from prometheus_client import Metric

from hived import logs
from hived.api import Api, Operation
from hived.api.recalls import RecallService
from hived.config import MIB, Settings
from hived.daemon import combined_metrics, footprint
from hived.daemon.front import Front
from hived.daemon.link import Link
from hived.daemon.process import prepare_process
from hived.daemon.warm_up import warm_up
from hived.domain.accounts import Key, hash_of, unknown_key
from hived.domain.clock import system_clock
from hived.embedding.embedder import Embedder
from hived.embedding.encoder import Encoder
from hived.embedding.plans import Choice
from hived.index.kernel import Floats
from hived.index.manifest import Edit, Manifest
from hived.index.relevance import Calibration
from hived.index.searchers import Searchers
from hived.payload.tokens import TokenCounter
from hived.recall.recaller import Confirmation, Recaller
from hived.recall.usage import Usage, Used

_PR_SET_PDEATHSIG = 1


class Assignment(NamedTuple):
    """What a worker needs from its owner to start."""

    name: str  # As in `2/4`.
    settings: Settings  # With this worker's share of the threads and the cache.
    grpc_address: str
    index_folder: Path
    choice: Choice | None  # None if the owner embeds, as it does on a GPU.
    calibration: Calibration
    tokenizer_file: Path


class _OwnersKeys:
    """Asks the owner about each key once, and again after any key has changed."""

    def __init__(self, link: Link, *, is_replica: bool) -> None:
        self._link = link
        self._is_replica = is_replica
        self._known: dict[str, Key] = {}

    def forget(self) -> None:
        self._known = {}

    async def identify(self, authorization: str | None, *, confirmed: bool) -> Key:
        await self._link.hear_all_news()
        # An answer that a change overtakes goes into the dictionary that the change has replaced.
        known, secret_hash = self._known, hash_of(authorization)
        key = None if confirmed and self._is_replica else known.get(secret_hash)
        if key is None:
            key = known[secret_hash] = await self._link.ask("identify", authorization)
        if key.expire_time and key.has_expired(system_clock()):
            raise unknown_key()
        return key

    def confirming(self, authorization: str | None) -> Confirmation:
        if not self._is_replica:
            return None
        answer = self._link.start_asking("identify", authorization)
        return lambda: answer


class Worker:
    """Its public methods are what the owner calls."""

    def __init__(self, counter_fd: int, http_listener: socket.socket) -> None:
        self.link = Link(self, counter_fd)
        self.stopping = asyncio.Event()
        self.front: Front | None = None
        self._http_listener = http_listener
        self._usage = Usage()
        self._embedder: Embedder | None = None

    def assign(self, assignment: Assignment) -> None:
        """The first news."""
        self._assignment, settings = assignment, assignment.settings
        logs.configure(settings.log_level)
        self._keys = _OwnersKeys(self.link, is_replica=settings.store is not None)
        open_index = partial(self.link.ask, "open_index")
        self._searchers = Searchers(assignment.index_folder, settings.working_set_mib * MIB, open_index)

    def index_changed(self, org: str, news: Manifest | Edit | None) -> None:
        self._searchers.apply(org, news)

    def keys_changed(self) -> None:
        self._keys.forget()

    async def start(self, has_started: bool) -> None:
        """Returns once it takes connections. `has_started` says that the daemon answers calls already."""
        assignment, settings = self._assignment, self._assignment.settings
        embed = self._embed_in_owner
        if assignment.choice:
            encoder = Encoder(assignment.choice, settings.threads)
            self._embedder = Embedder(encoder, cache_bytes=settings.cache_mib * MIB, threads=settings.threads)
            embed = self._embedder.questions
        counter = TokenCounter(assignment.tokenizer_file)
        recaller = Recaller(embed, self._searchers, assignment.calibration, counter, self._usage, system_clock)
        api = Api([RecallService(recaller)], self._keys, forward=self._forward)
        api.started = has_started
        self.front = Front(api, settings, partial(self.link.ask, "metrics"), assignment.name)
        await self.front.start(self._http_listener, assignment.grpc_address)
        footprint.release_start_up_memory()

    async def report(self, ready: bool) -> None:
        if self.front and not self.stopping.is_set():
            await self.front.report(ready)

    async def take_usage(self) -> Used:
        return self._usage.take()

    async def collect_metrics(self) -> list[Metric]:
        return combined_metrics.of_worker()

    async def cached_questions(self, org: str, clear: bool) -> int:
        if self._embedder is None:
            return 0
        return await (self._embedder.clear if clear else self._embedder.cached)(org)

    async def _embed_in_owner(self, org: str, texts: Sequence[str]) -> Floats:
        vectors: Floats = await self.link.ask("embed", org, texts)
        return vectors

    async def _forward(self, operation: Operation, authorization: str | None, request: Message) -> Message:
        reply = await self.link.ask("call", operation.name, authorization, request.SerializeToString())
        return operation.reply_type.FromString(reply)


async def _serve(link_fd: int, counter_fd: int, http_fd: int) -> None:
    worker, loop = Worker(counter_fd, socket.socket(fileno=http_fd)), asyncio.get_running_loop()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(signal_number, worker.stopping.set)
    await worker.link.connect(socket.socket(fileno=link_fd))
    orphaned = asyncio.create_task(worker.link.closed.wait())
    orphaned.add_done_callback(lambda _: os._exit(1))
    await worker.stopping.wait()
    if worker.front:
        await worker.front.drain()
    await worker.link.ask("hand_over", await worker.take_usage(), await worker.collect_metrics())
    os._exit(0)  # Nothing is left to save, and an interpreter that unloads gRPC and LLVM takes its time.


if __name__ == "__main__":
    # The closing of the link would not end a worker that is stopped or stuck.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    prepare_process()
    warm_up()
    uvloop.run(_serve(*map(int, sys.argv[1:])))
