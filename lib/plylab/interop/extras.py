"""Libraries that plylab can work with, but does not install."""

from importlib import import_module
from typing import Any


def needs(module: str, extra: str) -> Any:
    """The module, or an error that says what to install."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this needs {module}: pip install "plylab[{extra}]", or in a checkout ".[{extra}]"',
            name=error.name,
        ) from error
