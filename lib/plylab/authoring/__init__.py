"""Writing a game: `@game`, the guards and tests that it gets, and the kit to write it with."""

from plylab.authoring import kit
from plylab.authoring.game import Game
