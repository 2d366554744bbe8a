"""The HTTP routes. They call `Session`, and hold no logic of their own."""
