"""The truth: what is here survives a crash, and all else is rebuilt from it. Calls block, so they run in threads."""
