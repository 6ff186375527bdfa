"""Crashes, damage, overload and long runs."""
