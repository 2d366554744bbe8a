"""Takes results out of a session."""
