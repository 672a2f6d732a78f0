"""Running work on threads or workers, and stopping it."""
