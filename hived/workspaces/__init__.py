"""Workspaces: a vault list that independent daemons share, as a chain of signed, encrypted events on a relay."""
