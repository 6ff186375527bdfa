"""The repository's Node packages, which .ci/install-interfaces installs."""

import os
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests.tools import need

ROOT = Path(__file__).parents[2]


@cache
def need_packages(folder):
    """Node's path, once the folder's package is installed and built. Like `need`, it skips outside CI."""
    node = need("node")
    if not (ROOT / folder / "node_modules").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"`npm ci` has not been run in {folder}")
    run(need("npm"), "run", "--if-present", "prepare", cwd=ROOT / folder)
    return node


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
