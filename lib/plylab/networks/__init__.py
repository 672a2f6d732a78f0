"""Torch modules, their use in a search, and their checkpoints."""
