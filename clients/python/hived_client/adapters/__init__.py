"""Memory for agent frameworks. Each module needs the extra of its name, and nothing imports it unasked."""
