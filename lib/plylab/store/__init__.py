"""Results kept on disk under the fingerprint of their code. Nothing here knows a game."""
