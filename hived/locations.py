"""Where a daemon and the commands on its machine find each other. Imports nothing heavy: every command loads it."""

import os
from pathlib import Path

DEFAULT_GRPC = "127.0.0.1:7420"
DEFAULT_HTTP = "127.0.0.1:7421"

OWNER_KEY_FILE = "owner.key"
# Written while a daemon serves: {"grpc": "HOST:PORT", "url": "http://HOST:PORT", "tls_cert": PATH or null, "pid": N}.
ADDRESSES_FILE = "addresses.json"


def default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "hived"


def state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "hived"


def local_daemon_link(grpc_port: int) -> Path:
    """A link to the data directory of this user's daemon on that port, there while it serves."""
    return state_dir() / f"port-{grpc_port}"
