"""Speed and memory, each beside its target. Run them on an idle machine."""
