"""A real daemon on a temporary directory, for commands that try hived out."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hived.domain.errors import StartupError
from hived.local_daemon import LocalDaemon
from hived.locations import OWNER_KEY_FILE
from hived_client import Client

# Any other setting could point it at a real store, or at a real endpoint.
_INHERITED = {"HIVED_MODEL", "HIVED_TOKENIZER", "HIVED_DEVICE", "HIVED_GRAPH_DIR"}


@contextmanager
def temporary_daemon(*flags: str) -> Iterator[Client]:
    """Yield the operator's client. The daemon and its data are gone afterwards."""
    env = {name: value for name, value in os.environ.items() if name in _INHERITED or not name.startswith("HIVED_")}
    with tempfile.TemporaryDirectory(prefix="hived-trial-") as folder:
        data_dir = Path(folder) / "data"
        flags += (f"--data-dir={data_dir}", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0", "--log-level=warning")
        with subprocess.Popen([sys.executable, "-P", "-m", "hived", "serve", *flags], env=env) as process:
            try:
                while (daemon := LocalDaemon.read(data_dir)) is None:
                    if process.poll() is not None:
                        raise StartupError("The daemon did not start. `hived doctor` checks what it needs.")
                    time.sleep(0.05)
                with Client(daemon.grpc, (data_dir / OWNER_KEY_FILE).read_text(), tls=False) as hive:
                    yield hive
            finally:
                process.terminate()
