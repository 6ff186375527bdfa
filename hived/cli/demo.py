"""`hived demo`: a real daemon on a temporary directory, gone again when the command ends."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from hived.domain.errors import StartupError
from hived.local_daemon import LocalDaemon
from hived.locations import OWNER_KEY_FILE
from hived_client import Client

_MEMORIES = [
    ("resolution", "web-01", "nginx returned 502 because php-fpm ran out of workers; raising pm.max_children fixed it"),
    ("context", "db-01", "PostgreSQL 16 listens on port 5433 and keeps its data in /srv/pg"),
    ("command", "ci", "Free disk space on a runner with: docker system prune -af --filter until=72h"),
    ("decision", "", "Releases are frozen from Friday noon until Monday morning"),
    ("error", "mail-01", "certbot renew fails while the firewall blocks port 80"),
]
_QUESTIONS = {
    "A reworded question": "the site shows a bad gateway error and PHP seems overloaded, what helped last time?",
    "An unrelated question": "how long should sourdough rise before baking?",
}
# Any other setting could point the demo at a real store, or at a real endpoint.
_INHERITED = {"HIVED_MODEL", "HIVED_TOKENIZER", "HIVED_DEVICE", "HIVED_GRAPH_DIR"}


@click.command()
def demo() -> None:
    """Try hived on a temporary daemon."""
    click.secho("Starting a daemon on a temporary directory (the first run downloads the model)", bold=True)
    with _temporary_daemon() as hive:
        status = hive.get_status()
        click.echo(f"  gRPC at {hive.address}; {status.model} on {status.device} ({status.graph})")
        click.secho(f"\nRemembering {len(_MEMORIES)} things", bold=True)
        for kind, agent, content in _MEMORIES:
            hive.remember(content, kind=kind, agent=agent)
            click.echo(f"  {kind:<10}  {agent or '-':<7}  {content}")
        for title, question in _QUESTIONS.items():
            click.secho(f"\n{title}: {question}", bold=True)
            start = time.perf_counter()
            reply = hive.recall(question)
            elapsed_ms = 1000 * (time.perf_counter() - start)
            for line in reply.payload.splitlines() or [f"(empty: {reply.empty_reason})"]:
                click.secho(f"  {line}", fg="green" if reply.payload else "yellow")
            click.echo(f"  {reply.tokens} tokens in {elapsed_ms:.1f} ms")
    click.echo("\nStopped, and nothing was kept. Next: `hived serve`, then `hived remember` and `hived recall`.")


@contextmanager
def _temporary_daemon() -> Iterator[Client]:
    env = {name: value for name, value in os.environ.items() if name in _INHERITED or not name.startswith("HIVED_")}
    with tempfile.TemporaryDirectory(prefix="hived-demo-") as folder:
        data_dir = Path(folder) / "data"
        flags = [f"--data-dir={data_dir}", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0", "--log-level=warning"]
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
