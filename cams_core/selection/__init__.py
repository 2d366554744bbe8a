"""Plays strategies and draws conclusions from their labels, without a store."""
