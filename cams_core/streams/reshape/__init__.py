"""Turns tables of raw columns into one wide table, by standard names and with a row per item."""
