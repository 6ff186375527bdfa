"""The daemon: puts the parts together, says when it is ready, and takes them apart in the reverse order."""

import asyncio
import json
import os
import signal
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

import structlog
import uvloop

from hived import logs
from hived.accounts.operations import holds_live_key
from hived.api import Api
from hived.config import Settings, split_address
from hived.cpus import cores
from hived.daemon import combined_metrics, footprint
from hived.daemon.front import Front
from hived.daemon.owner import Owner
from hived.daemon.warm_up import warm_up
from hived.daemon.worker import Assignment
from hived.daemon.workers import Workers
from hived.domain.clock import Clock, system_clock
from hived.domain.errors import StartupError
from hived.embedding.encoder import Encoder, load_encoder
from hived.embedding.hub import fetch
from hived.indexing.loader import INDEX_FOLDER
from hived.locations import ADDRESSES_FILE, OWNER_KEY_FILE, local_daemon_link
from hived.payload.tokens import TokenCounter
from hived.server.listener import listen
from hived.store import vectors
from hived.store.database import Database
from hived.store.directory import claim, write_private
from hived.store.duckdb_file import DATABASE_FILE, DuckDbFile

_log = structlog.get_logger()


class Daemon:
    """An async context manager that serves from entry to exit."""

    grpc_address: str
    http_url: str
    owner: Owner

    def __init__(self, settings: Settings, *, clock: Clock = system_clock, encoder: Encoder | None = None) -> None:
        self.settings = settings
        self._clock = clock
        self._encoder = encoder
        self._parts = AsyncExitStack()

    async def __aenter__(self) -> Self:
        try:
            await self._start()
        except BaseException:
            await self._parts.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        _log.info("draining")
        await self._parts.aclose()
        _log.info("stopped")

    async def _start(self) -> None:
        settings, parts = self.settings, self._parts
        parts.enter_context(claim(settings.data_dir))
        database = _open_store(settings)
        parts.callback(database.close)
        encoder = self._encoder or _load_model(settings, database)
        warm_up()
        tokenizer_file = _tokenizer_file(settings.tokenizer)
        counter = TokenCounter(tokenizer_file)
        self.owner = owner = Owner(settings, database, encoder, counter, self._clock)
        parts.push_async_callback(owner.close)
        replica = None
        if database.shared:
            from hived.replicas.replica import Replica

            replica = Replica(
                settings, owner.store, owner.embedder, owner.indexer, owner.accounts, owner.vaults, self._clock
            )
            await parts.enter_async_context(replica.joined())
        await owner.accounts.open()

        api = Api(owner.services, replica or owner.accounts, progress=lambda: owner.maintenance.progress)
        front = self._front(api, encoder, tokenizer_file)
        parts.push_async_callback(front.drain)
        listener = listen(settings.http)
        scheme = "https" if settings.tls_cert else "http"
        self.http_url = f"{scheme}://{_reachable(settings.http, listener.getsockname()[1])}"
        self.grpc_address = _reachable(settings.grpc, await front.start(listener, settings.grpc))
        await owner.start()
        await front.report(True)
        if replica:
            await parts.enter_async_context(replica.watching(front.report))
        parts.enter_context(self._findable())
        _log.info(
            "ready", grpc=self.grpc_address, http=self.http_url, device=encoder.device, data_dir=str(settings.data_dir)
        )

    def _front(self, api: Api, encoder: Encoder, tokenizer_file: Path) -> Front | Workers:
        settings = self.settings
        if (count := settings.worker_count(encoder.device, cores())) == 1:
            return Front(api, settings, combined_metrics.of_this_process)
        shares = {
            "threads": max((settings.threads or cores()) // count, 1),
            "cache_mib": -(-settings.cache_mib // count),
        }
        assignment = partial(
            Assignment,
            settings=settings.model_copy(update=shares),
            index_folder=settings.data_dir / INDEX_FOLDER,
            choice=encoder.choice if encoder.device == "cpu" else None,
            calibration=self.owner.calibration,
            tokenizer_file=tokenizer_file,
        )
        return Workers(self.owner, api, count, lambda name, address: assignment(name, grpc_address=address))

    @contextmanager
    def _findable(self) -> Iterator[None]:
        """Tells the commands on this machine where the daemon and its key are."""
        data_dir, certificate = self.settings.data_dir.absolute(), self.settings.tls_cert
        addresses = {"grpc": self.grpc_address, "url": self.http_url, "pid": os.getpid()}
        link = local_daemon_link(split_address(self.grpc_address)[1])
        with suppress(OSError):  # A full disk or a read-only home is no reason not to serve.
            write_private(
                data_dir / ADDRESSES_FILE,
                json.dumps(addresses | {"tls_cert": certificate and str(certificate.absolute())}),
            )
            link.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(data_dir)
        try:
            yield
        finally:
            for path in (data_dir / ADDRESSES_FILE, link):
                with suppress(OSError):
                    path.unlink()


def serve(settings: Settings) -> None:
    """Runs a daemon as this process's only job, until SIGTERM or SIGINT. Call `prepare_process` first."""
    logs.configure(settings.log_level)
    with suppress(asyncio.CancelledError):
        uvloop.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        # A second signal must not cut the drain short.
        loop.add_signal_handler(signal_number, lambda: task.cancelling() or task.cancel())
    async with Daemon(settings) as daemon:
        footprint.release_start_up_memory()
        cause = await asyncio.wrap_future(daemon.owner.embedder.device_lost)
        _log.error("the GPU has failed", why=cause)
    raise StartupError(f"The GPU has failed ({cause}), and only a new process can use it again. Start hived again.")


def _open_store(settings: Settings) -> Database:
    file = settings.data_dir / DATABASE_FILE
    if settings.store is None:
        return DuckDbFile(file)

    from hived.store.postgres import Postgres  # Only here, or its driver would slow every daemon's start.

    database = Postgres(settings.store.get_secret_value())
    if file.exists():
        with database.reading() as sql:
            moved = holds_live_key(sql, settings.data_dir / OWNER_KEY_FILE)
        if not moved:
            database.close()
            raise StartupError(
                f"{settings.data_dir} holds a store that is not the one in PostgreSQL. Move it there with "
                "`hived store move`, or give this replica a --data-dir of its own."
            )
        _log.warning("this file is no longer used, and keeps whatever is forgotten: delete it", path=str(file))
    return database


def _load_model(settings: Settings, database: Database) -> Encoder:
    with database.reading() as sql:
        model = settings.model_for(vectors.model_name(sql))
    try:
        return load_encoder(model, settings.device, settings.graph_dir, settings.threads)
    except StartupError as error:
        if model == settings.model:
            raise
        raise StartupError(f"The store's model is {model}. {error} If the model has moved, give --model.") from error


def _tokenizer_file(name_or_path: str) -> Path:
    return Path(name_or_path) if Path(name_or_path).is_file() else fetch(name_or_path, "tokenizer.json")


def _reachable(address: str, port: int) -> str:
    host = address.rpartition(":")[0]
    return f"{'127.0.0.1' if host in ('0.0.0.0', '[::]') else host}:{port}"
