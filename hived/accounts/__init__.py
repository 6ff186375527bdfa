"""Who may call: organisations, their keys and their settings."""
