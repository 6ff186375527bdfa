"""The files that memories are imported from and exported to. A fault in one is an InvalidArgument naming its line."""
