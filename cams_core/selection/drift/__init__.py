"""Notices changes in a stream, however often it is checked. docs/monitoring.md has the method."""
