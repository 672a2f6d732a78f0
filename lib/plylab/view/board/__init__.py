"""The board to play and study on."""
