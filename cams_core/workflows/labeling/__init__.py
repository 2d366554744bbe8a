"""The labeling page without its widgets: what it shows, and what a key press does."""
