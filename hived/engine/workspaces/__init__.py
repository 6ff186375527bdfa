"""Workspaces at work: keeping a vault list in step with its relay."""
