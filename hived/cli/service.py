"""`hived service`: keeps the daemon running for one user.

The service's own file holds only a command. Its settings, which may hold tokens, are in a private file.
"""

from __future__ import annotations

import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hived.cli import service_managers
from hived.cli.output import remark
from hived.cli.serve import SettingsCommand, load_settings
from hived.domain.errors import Conflict, StartupError
from hived.hooks import state
from hived.hooks.installing import program
from hived.local_daemon import LocalDaemon

if TYPE_CHECKING:
    from hived.config import Settings

# What the daemon's libraries read, and a service does not inherit from the shell.
_INHERITED = r"HF_.+|XDG_(DATA|STATE|CACHE)_HOME|NUMBA_CACHE_DIR|SSL_CERT_(FILE|DIR)|PG[A-Z]+|(?i:(https?|no)_proxy)"
_START_S = 600


@click.group()
def service() -> None:
    """Keep the daemon running as your user's systemd or launchd service."""


@service.command(cls=SettingsCommand)
def install(**flags: Any) -> None:
    """Start the daemon now, at each login, and after a crash.

    Takes the flags and variables of `hived serve`, and keeps them. Run it again to change them, or after an upgrade.
    """
    settings, manager, saved = load_settings(flags), service_managers.manager(), state.path("service.json")
    manager.check()
    if manager.file.exists() and os.fsencode(saved.name) not in manager.file.read_bytes():
        raise Conflict(f"{manager.file} was not written by this command. Move it away first.")
    if manager.file.exists():
        manager.stop()
    if daemon := LocalDaemon.find(settings.data_dir, None):
        raise Conflict(f"A daemon (process {daemon.pid}) is serving {settings.data_dir}. Stop it, and run this again.")
    inherited = {name: value for name, value in os.environ.items() if re.fullmatch(_INHERITED, name)}
    state.save(saved, inherited | _as_variables(settings))
    service_managers.write(manager.file, manager.describe([*program(), "service", "run", str(saved)]))
    manager.start()
    remark(f"Wrote {manager.file}. Waiting for the daemon: its first start downloads the model.")
    deadline = time.monotonic() + _START_S
    while True:
        time.sleep(0.5)
        if daemon := LocalDaemon.find(settings.data_dir, None):
            break
        if not manager.is_running() or time.monotonic() > deadline:
            raise StartupError(f"The daemon has not started. `{manager.logs}` and `hived doctor` say why.")
    remark(f"hived is running, with its console at {daemon.url}. For its log: {manager.logs}")


@service.command()
def remove() -> None:
    """Stop the service, and delete its files. The memories stay."""
    manager, saved = service_managers.manager(), state.path("service.json")
    if not (manager.file.exists() and os.fsencode(saved.name) in manager.file.read_bytes()):
        remark("No service is installed.")
        return
    manager.stop()
    manager.file.unlink()
    saved.unlink(missing_ok=True)
    remark(f"Stopped the daemon and deleted {manager.file}.")


@service.command(hidden=True)
@click.argument("saved", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def run(saved: Path) -> None:
    """What the service runs: `hived serve` with the saved variables."""
    variables = state.load(saved)
    if not variables:
        raise StartupError(f"{saved} is damaged. Run `hived service install` again.")
    command = [*program(), "serve"]
    os.execve(command[0], command, os.environ | variables)


def _as_variables(settings: Settings) -> dict[str, str]:
    """The settings that were given, with full paths, since a service starts in another folder."""
    from pydantic import SecretStr

    variables = {}
    for name in settings.model_fields_set | {"data_dir"}:
        value = getattr(settings, name)
        if isinstance(value, SecretStr):
            value = value.get_secret_value()
        elif isinstance(value, Path) or (name in ("model", "tokenizer") and value and Path(value).exists()):
            value = Path(value).absolute()
        elif name == "vault_root":
            value = [f"{org}={Path(folder).absolute()}" for org, _, folder in (each.partition("=") for each in value)]
        if value is not None:
            variables[f"HIVED_{name.upper()}"] = ",".join(value) if isinstance(value, list) else str(value)
    return variables
