"""`hived service`, with scripts in place of systemctl and launchctl. No real service is made."""

import json
import os
import plistlib
import shlex
import sys

import pytest
from click.testing import CliRunner

from hived.cli import main, service_managers
from tests.tools import need


@pytest.fixture(params=["Systemd", "Launchd"])
def manager(request, laptop, monkeypatch):
    """Starting writes what a daemon would, and stopping takes it away. `calls` has the commands."""
    (folder := laptop.home / "bin").mkdir()
    facts = json.dumps({"grpc": "127.0.0.1:1", "url": "http://127.0.0.1:2", "tls_cert": None, "pid": os.getpid()})
    script = f"""#!/bin/sh
PATH=/usr/bin:/bin; cd; echo "$*" >> calls
case "$*" in
  *" enable "*|bootstrap*) test -e broken || {{ mkdir -p data; echo '{facts}' > data/addresses.json; }};;
  *" disable "*|bootout*) rm -f data/addresses.json;;
  *is-active*|print*/hived) test -e data/addresses.json && echo "state = running";;
esac"""
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.chdir(laptop.home)
    monkeypatch.setattr(service_managers, "manager", getattr(service_managers, request.param))
    return service_managers.manager()


def hived(*arguments, code=0, **env):
    result = CliRunner().invoke(main, ["service", *arguments], env=env, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def command_in(file):
    if file.suffix == ".plist":
        return plistlib.loads(file.read_bytes())["ProgramArguments"]
    return shlex.split(file.read_text().partition("ExecStart=")[2].splitlines()[0])


def test_the_service_serves_with_the_settings_given(manager, laptop, monkeypatch):
    for _ in range(2):
        output = hived("install", "--data-dir", "data", "--no-compact-daily", HIVED_VAULT_TOKENS="a@example.com=s3cret")
        assert "hived is running" in output
    assert b"s3cret" not in manager.file.read_bytes()

    started = []
    monkeypatch.setattr(os, "execve", lambda *arguments: started.append(arguments))
    command = command_in(manager.file)
    hived(*command[command.index("service") + 1 :])
    ((_, serve, variables),) = started
    assert serve[-1] == "serve" and {name: value for name, value in variables.items() if "HIVED_" in name} == {
        "HIVED_DATA_DIR": str(laptop.home / "data"),
        "HIVED_COMPACT_DAILY": "False",
        "HIVED_VAULT_TOKENS": "a@example.com=s3cret",
        "HIVED_HOOK_TIMEOUT_S": "60",
    }

    hived("remove")
    assert not manager.file.exists() and not manager.is_running() and not list(laptop.home.glob("**/service.json"))
    assert "No service" in hived("remove")


def test_a_daemon_that_does_not_start_is_reported(manager, laptop):
    (laptop.home / "broken").touch()
    assert manager.logs in hived("install", "--data-dir", "data", code=1)


def test_a_file_of_the_users_own_is_left_alone(manager):
    service_managers.write(manager.file, b"mine")
    assert "not written by this command" in hived("install", code=7)
    hived("remove")
    assert manager.file.read_bytes() == b"mine"


def test_systemd_accepts_the_unit_under_an_awkward_path(laptop):
    (program := laptop.home / "100% my hived").symlink_to(sys.executable)
    (unit := laptop.home / "hived.service").write_bytes(service_managers.Systemd().describe([str(program), "$x"]))
    assert unit.name not in laptop.run(need("systemd-analyze"), "verify", unit).stderr
