"""MATCH itself, in NumPy alone. `loop.py` is Algorithm 1."""
