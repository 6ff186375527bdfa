"""A user's service under systemd or launchd: its file, and the commands that start and stop it."""

import os
import plistlib
import re
import subprocess
import sys
import time
from pathlib import Path

from hived.domain.errors import StartupError
from hived.hooks import state

# The daemon finishes the calls in progress before it stops.
_STOP_S = 60


class Systemd:
    logs = "journalctl --user -u hived"

    def __init__(self) -> None:
        self.file = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user/hived.service")

    def describe(self, command: list[str]) -> bytes:
        # systemd expands % in every word, and $ in the arguments.
        words = [command[0], *(word.replace("$", "$$") for word in command[1:])]
        quoted = ['"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") + '"' for word in words]
        return (
            "# Written by `hived service install`.\n"
            "[Unit]\nDescription=hived, a memory daemon for AI agents\n\n"
            f"[Service]\nType=exec\nExecStart={' '.join(quoted)}\n"
            f"Restart=on-failure\nRestartSec=5\nTimeoutStopSec={_STOP_S}\n\n"
            "[Install]\nWantedBy=default.target\n"
        ).encode()

    def check(self) -> None:
        _must("systemctl", "--user", "daemon-reload")

    def is_running(self) -> bool:
        return _run("systemctl", "--user", "is-active", "--quiet", "hived").returncode == 0

    def start(self) -> None:
        _must("systemctl", "--user", "daemon-reload")
        _must("systemctl", "--user", "enable", "--now", "hived")

    def stop(self) -> None:
        _must("systemctl", "--user", "disable", "--now", "hived")


class Launchd:
    def __init__(self) -> None:
        self.file = Path.home() / "Library/LaunchAgents/hived.plist"
        self._log = Path.home() / "Library/Logs/hived.log"
        self.logs = f"tail {self._log}"
        self._domain = f"gui/{os.getuid()}"

    def describe(self, command: list[str]) -> bytes:
        job = {"Label": "hived", "ProgramArguments": command, "RunAtLoad": True, "ExitTimeOut": _STOP_S}
        # Otherwise launchd throttles it as background work, and a hook waits for every recall.
        job |= {"ProcessType": "Interactive", "KeepAlive": {"SuccessfulExit": False}}
        return plistlib.dumps(job | {"StandardOutPath": str(self._log), "StandardErrorPath": str(self._log)})

    def check(self) -> None:
        _must("launchctl", "print", self._domain)

    def is_running(self) -> bool:
        return "state = running" in self._report().stdout

    def start(self) -> None:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        _must("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        # It fails for a job that is not loaded, and may return before the job has ended.
        _run("launchctl", "bootout", f"{self._domain}/hived")
        deadline = time.monotonic() + _STOP_S + 5
        while self._report().returncode == 0:
            if time.monotonic() > deadline:
                raise StartupError(f"launchd has not stopped the service. See `launchctl print {self._domain}/hived`.")
            time.sleep(0.2)

    def _report(self) -> subprocess.CompletedProcess[str]:
        return _run("launchctl", "print", f"{self._domain}/hived")


def manager() -> Systemd | Launchd:
    return Launchd() if sys.platform == "darwin" else Systemd()


def write(file: Path, description: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    state.replace(file, description, 0o644)


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise StartupError(f"This machine has no {command[0]}. Run `hived serve` under its own supervisor.") from None


def _must(*command: str) -> None:
    if (result := _run(*command)).returncode:
        raise StartupError(f"`{' '.join(command)}` failed: {result.stderr.strip()} `hived serve` needs no service.")
