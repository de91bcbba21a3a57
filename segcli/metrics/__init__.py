"""Losses, and the truth that they are scored against."""
