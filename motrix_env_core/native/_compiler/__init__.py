"""Traces Python functions into programs: `front` makes a graph, `passes` improve it, and `emit` writes it out."""
