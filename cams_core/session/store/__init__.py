"""The SQLite store. All of the project's SQL is in this package; docs/store.md gives the format."""
