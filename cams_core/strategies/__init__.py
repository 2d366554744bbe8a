"""Strategies: numpy alone, with no I/O. `registry.py` lists them; `base.py` is their contract."""
