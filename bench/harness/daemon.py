"""Servers as child processes, on free loopback ports, and loading memories into hived."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from rich.console import Console
from rich.progress import track

from bench.harness.load import in_batches
from hived.locations import OWNER_KEY_FILE
from hived_client import Client


@dataclass(frozen=True)
class Server:
    pid: int
    address: str  # HOST:PORT; hived's is for gRPC
    url: str
    api_key: str = ""

    def client(self) -> Client:
        return Client(self.address, self.api_key, tls=False)


def free_addresses(count: int) -> list[str]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{listener.getsockname()[1]}" for listener in sockets]
    for listener in sockets:
        listener.close()
    return addresses


@contextmanager
def serving(command: Sequence[str], ready_url: str, log: Path) -> Iterator[int]:
    """Start a server, yield its pid once `ready_url` answers, and stop it cleanly."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HIVED_")}
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process:
        try:
            with httpx2.Client(trust_env=False) as http:
                while process.poll() is None:
                    with suppress(httpx2.TransportError):
                        if http.get(ready_url).is_success:
                            break
                    time.sleep(0.01)
                else:
                    raise SystemExit(f"{' '.join(command)} did not start:\n{log.read_text()[-2000:]}")
            yield process.pid
        finally:
            process.terminate()


@contextmanager
def hived_daemon(data_dir: Path, *flags: str, checkout: Path | None = None) -> Iterator[Server]:
    """Run `hived serve` with default settings but for `flags`. Its log goes beside `data_dir`.

    `checkout` is that of another release, to run in place of this one.
    """
    grpc, http = free_addresses(2)
    # -P keeps the working directory, which is this checkout, off the path.
    other = ["env", f"PYTHONPATH={checkout}:{checkout}/clients/python"] if checkout else []
    command = [
        *other,
        sys.executable,
        "-P",
        "-m",
        "hived",
        "serve",
        "--data-dir",
        str(data_dir),
        "--grpc",
        grpc,
        "--http",
        http,
        *flags,
    ]
    with serving(command, f"http://{http}/readyz", data_dir.with_name(f"{data_dir.name}.log")) as pid:
        yield Server(pid, grpc, f"http://{http}", (data_dir / OWNER_KEY_FILE).read_text().strip())


def load_memories(
    client: Client, memories: Sequence[str | Mapping[str, Any]], *, batch_size: int = 1000, in_flight: int = 1
) -> list[str]:
    """Store texts, or mappings of a memory's fields, under a progress bar, and return their ids.

    They are written in order only while `in_flight` is 1.
    """

    def remember(batch: Sequence[str | Mapping[str, Any]]) -> list[str]:
        fields = [{"content": memory} if isinstance(memory, str) else memory for memory in batch]
        return [result.memory.id for result in client.call("RememberBatch", {"memories": fields}).results]

    batches = in_batches(memories, batch_size)
    with ThreadPoolExecutor(in_flight) as pool:
        replies = track(pool.map(remember, batches), "Loading", len(batches), console=Console(stderr=True))
        return [memory_id for ids in replies for memory_id in ids]
