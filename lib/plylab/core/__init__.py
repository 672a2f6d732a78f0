"""What a game, a state and an agent are, and the checks on them."""
