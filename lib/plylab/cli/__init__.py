"""The `plylab` command."""
