"""Programs that some tests need beyond Python."""

import os
import shutil
import sys
from pathlib import Path

import pytest


def need(program):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    path = shutil.which(program, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path
