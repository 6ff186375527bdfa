"""The `hived` command. A client command loads only its own module, click and the client, so that it starts fast."""

from hived.cli.root import main

__all__ = ["main"]
