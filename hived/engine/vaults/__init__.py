"""Vaults at work: their lists, refreshing, indexing, and the section that they add to a context."""
