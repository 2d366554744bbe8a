"""Figures: for each, one function gathers plain data and another draws it."""
