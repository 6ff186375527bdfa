"""Builds a checkpoint into a graph that is tuned for one device, and keeps it on disk.

`families` describes each kind of model once, as calls to a `Writer`. Each writer turns those calls into what runs
fastest on its device. Only `cache` is imported by the daemon; the rest runs in a child process.
"""
