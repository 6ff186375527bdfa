"""The running daemon: its processes, and the order in which their parts start and drain."""

from hived.daemon.daemon import Daemon, serve

__all__ = ["Daemon", "serve"]
