"""The players, a file each."""
