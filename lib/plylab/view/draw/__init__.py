"""The picture of a position: what a game draws, where to click, and SVG or matplotlib."""
