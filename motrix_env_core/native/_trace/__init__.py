"""The tracer: from the Python that people write for Numba to a program that C runs with one env in each lane."""
