"""Codes a wide table as a Stream, and checks it."""
