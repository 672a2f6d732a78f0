"""Rules and positions, one file a game."""
