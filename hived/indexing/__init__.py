"""The owner's side of the index: keeping each organisation's segments in step with the store."""
