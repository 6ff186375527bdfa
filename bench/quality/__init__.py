"""What is recalled, learned and masked. Nothing here is timed."""
