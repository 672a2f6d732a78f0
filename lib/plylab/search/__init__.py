"""The searches: compiled, and blind to the game."""
