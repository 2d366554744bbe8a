"""Turns files into tables of raw columns."""
