"""From a syntax tree to a graph. Nothing here knows a robot or a host."""
