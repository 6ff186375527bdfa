"""The running daemon: its processes, and the order in which their parts start and drain."""
