"""Compiled searches, all blind to the game."""
