"""The web server: shared widgets, the HTTP routes, and the guard in front of both."""
