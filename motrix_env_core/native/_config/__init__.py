"""Checks on what users configure, and the names that they may use."""
