"""Formats and protocols of other programs."""

import lazy_loader

__getattr__, *_ = lazy_loader.attach(__name__, submodules=["kaggle", "openspiel", "yen"])
