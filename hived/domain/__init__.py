"""What every feature shares: a memory, a key, masking, errors and the clock. Nothing here does I/O."""
