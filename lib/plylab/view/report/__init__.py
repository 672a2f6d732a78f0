"""Figures, tables and sliders for a notebook or a report."""

import lazy_loader

__getattr__, *_ = lazy_loader.attach(__name__, submodules=["style"])
