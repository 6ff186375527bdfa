"""The embedding models and their graphs."""
