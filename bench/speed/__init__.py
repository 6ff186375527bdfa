"""The time of each of hived's features."""
