"""Memory for coding agents, through the hooks that their tools run.

An agent waits for each hook, so `process` and all that it imports use the standard library alone.
"""
