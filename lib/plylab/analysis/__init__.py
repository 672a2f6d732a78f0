"""What positions and moves are worth: solving, grading, reviewing and counting."""
