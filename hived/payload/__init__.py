"""The text that lands in a prompt: passages, entries, and packing them into a budget. Safe from any thread."""
