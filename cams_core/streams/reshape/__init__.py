"""Turns raw tables into one wide table with the standard column names."""
