"""Writes tables in each format."""
