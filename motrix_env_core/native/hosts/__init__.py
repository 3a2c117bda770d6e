"""Adapters for MotrixLab and UniLab."""
