"""The five games, a file each, written with `pl.kit` as a user's game can be."""
