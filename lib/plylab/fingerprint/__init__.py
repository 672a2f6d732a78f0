"""What a result was made by: the user's code, plylab's own, and all that they read."""
