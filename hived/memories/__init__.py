"""Writing, changing and forgetting memories."""
