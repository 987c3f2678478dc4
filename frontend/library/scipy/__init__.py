"""SciPy, whose modules are found by their paths."""
