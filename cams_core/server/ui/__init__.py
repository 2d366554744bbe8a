"""The widgets that pages share, and the start of the server."""
