"""Evolution, self-play, and the training of networks."""
