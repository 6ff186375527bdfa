"""Reference text that lives elsewhere: where it is, who may fetch it, and how it appears in a context."""
