"""Players, with their heuristics, playouts and networks."""
