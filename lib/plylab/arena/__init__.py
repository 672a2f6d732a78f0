"""Matches, ratings, grading and stored results."""
