"""Real daemons for tests: in a thread, where the clock can be set, or as a process, which can be killed."""

import asyncio
import itertools
import json
import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from functools import cache

import httpx2
import uvloop

from hived.config import Settings
from hived.daemon.daemon import Daemon
from hived.domain.clock import SECOND, system_clock
from hived.embedding.encoder import load_encoder
from hived_client import Client

_names = (f"org-{number}" for number in itertools.count())
_encoder = cache(load_encoder)


class SettableClock:
    """Runs like the system's, and can be moved on."""

    def __init__(self):
        self._ahead = 0

    def __call__(self):
        return system_clock() + self._ahead

    def advance(self, *, days=0, seconds=0):
        self._ahead += int((days * 86_400 + seconds) * SECOND)


@dataclass
class Org:
    """An organisation with its owner's key, and clients that carry it."""

    name: str
    key: str
    client: Client
    daemon: "Reachable"

    @property
    def env(self):
        return {"HIVED_GRPC": self.daemon.grpc, "HIVED_URL": self.daemon.url, "HIVED_API_KEY": self.key}

    def http(self, method, path, **options):
        headers = {"authorization": f"Bearer {self.key}", **options.pop("headers", {})}
        return self.daemon.session.request(method, self.daemon.url + path, headers=headers, **options)

    def as_role(self, role):
        key = self.client.create_key(role).api_key
        return Org(self.name, key, self.client.with_options(api_key=key), self.daemon)


class Reachable:
    def _connect(self, addresses=None):
        addresses = addresses or json.loads((self.data_dir / "addresses.json").read_text())
        self.grpc, self.url = addresses["grpc"], addresses["url"]
        # Of replicas, only the first has the file.
        key = self._key or (self.data_dir / "owner.key").read_text().strip()
        self.operator = Org(
            "default", key, Client(self.grpc, key, retries=0, timeout=120, ca_file=addresses["tls_cert"]), self
        )
        self.session = httpx2.Client(timeout=120, trust_env=False, verify=False)

    def _disconnect(self):
        self.operator.client.close()
        self.session.close()

    def new_org(self, name=None):
        name = name or next(_names)
        key = self.operator.client.create_org(name).api_key
        return Org(name, key, self.operator.client.with_options(api_key=key), self)

    def rejoin(self, org):
        """The same organisation, after a restart."""
        return Org(org.name, org.key, self.operator.client.with_options(api_key=org.key), self)


class _Loop:
    """gRPC's asyncio API works best with one loop a process, so all threaded daemons share this one."""

    @staticmethod
    @cache
    def get():
        loop = uvloop.new_event_loop()
        threading.Thread(target=loop.run_forever, name="daemons", daemon=True).start()
        return loop


class ThreadedDaemon(Reachable):
    def __init__(self, data_dir, *, clock=None, encoder=None, key=None, **settings):
        self.data_dir, self._key = data_dir, key
        self.clock = clock or SettableClock()
        self.settings = Settings(**{"data_dir": data_dir, "grpc": "127.0.0.1:0", "http": "127.0.0.1:0"} | settings)
        encoder = encoder or _encoder(self.settings.model, self.settings.device, self.settings.graph_dir)
        daemon, started, self._stopping = (
            Daemon(self.settings, clock=self.clock, encoder=encoder),
            asyncio.Event(),
            asyncio.Event(),
        )

        async def serve():
            try:
                async with daemon:
                    self.owner = daemon.owner
                    started.set()
                    await self._stopping.wait()
            finally:
                started.set()

        self._serving = asyncio.run_coroutine_threadsafe(serve(), _Loop.get())
        self.run(started.wait())
        if not hasattr(self, "owner"):
            self._serving.result()
        certificate = self.settings.tls_cert
        self._connect(
            {"grpc": daemon.grpc_address, "url": daemon.http_url, "tls_cert": certificate and str(certificate)}
        )

    def run(self, coroutine):
        """Runs a coroutine on the daemon's loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, _Loop.get()).result()

    def stop(self):
        if not self._serving.done():
            self._disconnect()
            _Loop.get().call_soon_threadsafe(self._stopping.set)
            self._serving.result()


class DaemonProcess(Reachable):
    """`hived serve`. Its log is in `self.log`."""

    def __init__(self, data_dir, *flags, env=None, wait=True, command=("-m", "hived"), key=None):
        self.data_dir, self._key = data_dir, key
        self.log = data_dir.with_name(f"{data_dir.name}.log")
        (data_dir / "addresses.json").unlink(missing_ok=True)
        arguments = ["serve", "--data-dir", data_dir, "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0", *flags]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, *command, *arguments], stdout=log, stderr=log, env=os.environ | (env or {})
            )
        if wait:
            wait_until(lambda: (data_dir / "addresses.json").exists() or self.process.poll() is not None, 300)
            assert self.process.poll() is None, self.log.read_text()
            self._connect()

    def stop(self, signal="terminate"):
        """Returns the exit status."""
        getattr(self.process, signal)()
        status = self.process.wait(60)
        if hasattr(self, "operator"):
            self._disconnect()
        return status

    def kill(self):
        return self.stop("kill")


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result
