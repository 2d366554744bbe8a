"""Who may reach the app, and as whom. docs/access.md gives the rules."""

ROLES = ("owner", "annotator", "guest")
