"""Every test here has a temporary home folder and a clean environment. No coding tool is run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


class Laptop:
    def __init__(self, home):
        self.home = home
        # A loaded test machine must not trip the hooks' time limit.
        self.env = {
            "HOME": str(home),
            "PATH": "/usr/bin:/bin",
            "GIT_CONFIG_NOSYSTEM": "1",
            "HIVED_HOOK_TIMEOUT_S": "60",
        }

    def run(self, *command, input=None, code=0, cwd=None, **env):
        options = {"capture_output": True, "text": True, "timeout": 120, "cwd": cwd or self.home}
        done = subprocess.run([*map(str, command)], input=input, env=self.env | env, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def hived(self, *arguments, **options):
        return self.run(sys.executable, "-m", "hived", *arguments, **options)

    def git(self, folder, *arguments):
        return self.run("git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments)

    def clone(self, name, remote=None):
        self.git(self.home, "init", "--quiet", name)
        if remote:
            self.git(self.home / name, "remote", "add", "origin", remote)
        return self.home / name

    def backlog(self):
        return list(self.home.glob(".local/state/hived/private/backlog/*/[0-9]*.json"))


@pytest.fixture(autouse=True)
def laptop(tmp_path, monkeypatch):
    (home := Path(tmp_path, "home").resolve()).mkdir()
    laptop = Laptop(home)
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    for name, value in laptop.env.items():
        monkeypatch.setenv(name, value)
    return laptop


@pytest.fixture(scope="session")
def shared_settings(daemon):
    """What a test's own daemon needs in order to use the model that is already cached."""
    return {"graph_dir": daemon.settings.graph_dir}
