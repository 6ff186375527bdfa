import os
import sys
from pathlib import Path

import pytest


@pytest.fixture
def env_of():
    """The environment of a user's shell, with an organisation's address and key."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return lambda org: os.environ | {"PATH": path, "no_proxy": "127.0.0.1"} | org.env
