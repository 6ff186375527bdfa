"""Finding passages by meaning and by words. Nothing here is locked: an index is used by one thread at a time."""
