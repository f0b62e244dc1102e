"""Summaries and queries over a store."""
