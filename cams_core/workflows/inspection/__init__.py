"""What the Inspect page shows of a session, as plain data."""
