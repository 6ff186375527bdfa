"""What a daemon does because others share its store."""
