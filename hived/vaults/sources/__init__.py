"""Where reference text comes from. A kind of source is one file."""
