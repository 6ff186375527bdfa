"""Programs that some tests need beyond Python."""

import os
import shutil
import sys
from pathlib import Path

import pytest


def need(program):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    folders = [str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"]
    path = shutil.which(program, path=os.pathsep.join(folders))
    if path is None:
        lack(program)
    return path


def lack(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
