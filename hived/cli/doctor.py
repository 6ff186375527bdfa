"""`hived doctor`: tries what `hived serve` would do with the same settings, and says what stands in its way."""

from __future__ import annotations

import os
import shutil
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hived.cli.connection import Target
from hived.cli.output import counted, json_option, show, size
from hived.cli.serve import SettingsCommand, load_settings
from hived.domain.errors import HivedError
from hived.local_daemon import LocalDaemon
from hived.locations import OWNER_KEY_FILE
from hived_client import HivedError as CallError

if TYPE_CHECKING:
    from hived.config import Settings

# ok, warn or fail, and what was seen.
Finding = tuple[str, str]

_LOW_DISK_BYTES = 1_000_000_000


@click.command(cls=SettingsCommand)
@click.option(
    "--gpu", is_flag=True, help="Instead, check and time every GPU graph, and then recalls, in about a minute."
)
@json_option
def doctor(gpu: bool, **flags: Any) -> None:
    """Check the model, device, driver, disk, store, ports and hooks.

    Takes the flags and variables of `hived serve`, downloads the model if need be, and exits with 1 if a check fails.
    """
    settings = load_settings(flags)
    if gpu:
        from hived.cli.doctor_gpu import gpu_report

        findings = gpu_report(settings.model_copy(update={"model": _model_name(settings)}))
    else:
        findings = ((name, *_run(check)) for name, check in _checks(settings).items())
    results = [{"name": name, "result": result, "detail": detail} for name, result, detail in findings]
    width = max(len(each["name"]) for each in results)
    lines = (f"{each['result']:<4}  {each['name']:<{width}}  {each['detail']}" for each in results)
    show({"checks": results}, "\n".join(lines))
    sys.exit(any(each["result"] == "fail" for each in results))


def _checks(settings: Settings) -> dict[str, Callable[[], Finding]]:
    from hived.hooks.health import hook_checks

    checks: dict[str, Callable[[], Finding]] = {
        "driver": lambda: _driver(settings),
        "model": lambda: _model(settings),
        "tokenizer": lambda: _tokenizer(settings),
        "disk": lambda: _disk(settings),
    }
    if store := settings.store:
        checks["store"] = lambda: _store(store.get_secret_value())
    if _is_served(settings):
        checks["daemon"] = lambda: _daemon(settings)
    else:
        checks |= {"grpc port": lambda: _port(settings.grpc), "http port": lambda: _port(settings.http)}
    return checks | hook_checks()


def _run(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except (HivedError, CallError, OSError) as error:
        return "fail", str(error)


def _is_served(settings: Settings) -> bool:
    local = LocalDaemon.read(settings.data_dir) if os.access(settings.data_dir, os.X_OK) else None
    return local is not None and local.is_running()


def _model_name(settings: Settings) -> str:
    """The model that `hived serve` would load, which without --model is the store's own."""
    from hived.store import vectors
    from hived.store.duckdb_file import DATABASE_FILE, peek_fact

    stores_model = ""
    with suppress(HivedError, CallError, OSError):  # The checks of the store and the daemon report these.
        if _is_served(settings):
            with Target(data_dir=settings.data_dir).connect(timeout=5) as hive:
                stores_model = hive.get_status().model
        elif settings.store:
            from hived.store.postgres import Postgres

            with closing(Postgres(settings.store.get_secret_value())) as database, database.reading() as sql:
                stores_model = vectors.model_name(sql)
        else:
            stores_model = peek_fact(settings.data_dir / DATABASE_FILE, "model")
    return settings.model_for(stores_model)


def _driver(settings: Settings) -> Finding:
    from hived.embedding import nvidia

    gpu = nvidia.find_gpu()
    if isinstance(gpu, nvidia.Card):
        return "ok", f"The {gpu} can be used."
    if settings.device == "cpu" or (settings.device == "auto" and not gpu.has_card):
        return "ok", f"No GPU: {gpu.cause}."
    return "fail" if settings.device == "cuda" else "warn", f"No GPU: {gpu.cause}. {gpu.remedy}."


def _model(settings: Settings) -> Finding:
    from hived import logs
    from hived.embedding import nvidia
    from hived.embedding.encoder import load_encoder

    logs.configure("warning")
    encoder = load_encoder(_model_name(settings), settings.device, settings.graph_dir)
    start = time.perf_counter()
    encoder.encode(["Why does the deploy job time out after the cache step?"], "question")
    elapsed_ms = 1000 * (time.perf_counter() - start)
    detail = f"{encoder.name} runs on {encoder.device} ({encoder.graph}); a question took {elapsed_ms:.1f} ms."
    if encoder.device == "cpu" and settings.device == "auto" and isinstance(nvidia.find_gpu(), nvidia.Card):
        return "warn", f"{detail} Every GPU graph failed: run `hived doctor --gpu`."
    return "ok", detail


def _tokenizer(settings: Settings) -> Finding:
    from hived.embedding.hub import fetch
    from hived.payload.tokens import TokenCounter

    path = Path(settings.tokenizer)
    TokenCounter(path if path.is_file() else fetch(settings.tokenizer, "tokenizer.json"))
    return "ok", f"{settings.tokenizer} counts the tokens of a budget."


def _disk(settings: Settings) -> Finding:
    data_dir = settings.data_dir.absolute()
    existing = next(folder for folder in (data_dir, *data_dir.parents) if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        return "fail", f"{existing} is not a directory that this user can write to. Choose another --data-dir."
    used = sum(path.stat().st_size for path in data_dir.glob("*") if path.is_file())
    free = shutil.disk_usage(existing).free
    detail = f"{data_dir} holds {size(used)}, and {size(free)} is free."
    if free < max(used, _LOW_DISK_BYTES):
        return "warn", f"{detail} Free some: compaction needs room for a second copy of the store."
    key = data_dir / OWNER_KEY_FILE
    if key.exists() and key.stat().st_mode & 0o077:
        return "warn", f"Other users may read the operator's key. Run `chmod 600 {key}`."
    return "ok", detail


def _store(url: str) -> Finding:
    from hived.store.postgres import Postgres

    with closing(Postgres(url)) as database:
        return "ok", f"PostgreSQL answers, and the store takes {size(database.size_bytes())}."


def _port(address: str) -> Finding:
    from hived.config import split_address

    host, port = split_address(address)
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        return "fail", f"Cannot listen on {address}: {error.strerror}. Stop what holds it, or choose another address."
    return "ok", f"{address} is free."


def _daemon(settings: Settings) -> Finding:
    with Target(data_dir=settings.data_dir).connect(timeout=5) as hive:
        status, stats = hive.get_status(), hive.get_stats()
    where = f"Version {status.version} answers at {hive.address}, on {status.device}"
    return "ok", f"{where}; the organisation {status.org} has {counted(stats.memories)}."
