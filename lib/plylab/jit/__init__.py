"""The bridge from plain Python to compiled code."""
