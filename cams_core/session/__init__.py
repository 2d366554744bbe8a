"""Sessions: a strategy played against the store. `Store` is in catalog.py, `Session` beside it."""
