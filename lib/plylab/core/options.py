"""The bases of the built-in agents: immutable options, checked when they are given."""

from __future__ import annotations

from dataclasses import MISSING, InitVar, dataclass, field, fields
from functools import wraps
from typing import Any

from plylab.core.agent import Agent, best_of, draw_lots
from plylab.core.state import State
from plylab.fingerprint.watching import note_class


@dataclass(frozen=True, kw_only=True, repr=False)
class FrozenAgent(Agent):
    """An agent that is nothing but its options, and is named after them."""

    name: str = field(default="", compare=False)
    # The options that the agent filled in itself. It is no field, yet `replace` hands it on.
    _derived: InitVar[dict[str, Any] | None] = None

    def __post_init__(self, derived: dict[str, Any] | None = None) -> None:  # noqa: RUF033
        note_class(type(self))
        self._forget(derived)
        self._validate()
        self._set(name=str(self.name))
        if not self.name:
            self._derive(name=repr(self).removesuffix("()"))

    def __init_subclass__(cls, **options: Any) -> None:
        """Spare a subclass's own `__post_init__` the argument `_derived`."""
        super().__init_subclass__(**options)
        if own := vars(cls).get("__post_init__"):

            def post_init(self: FrozenAgent, derived: Any = None, *args: Any) -> None:
                self._forget(derived)
                own(self, *args)

            cls.__post_init__ = wraps(own)(post_init)  # type: ignore[method-assign, assignment]

    def _validate(self) -> None:
        """Raise if an option is bad."""

    def _set(self, **values: Any) -> None:
        self.__dict__.update(values)

    def _derive(self, **values: Any) -> None:
        """Fill in options that were left out. A copy made by `replace` works them out anew."""
        self._set(**values, _derived=vars(self).get("_derived", {}) | values)

    def _forget(self, derived: dict[str, Any] | None) -> None:
        for option, value in (derived or {}).items():
            if getattr(self, option) == value:
                self._set(**{option: self.__dataclass_fields__[option].default})

    def __repr__(self) -> str:
        def show(value: Any) -> str:
            return str(getattr(value, "__name__", None) or repr(value))

        options = [
            f"{option.name}={show(getattr(self, option.name))}"
            for option in fields(self)
            if option.repr and option.name != "name"
            if option.default is MISSING or getattr(self, option.name) != option.default
        ]
        return f"{type(self).__name__}({', '.join(options)})"


@dataclass(frozen=True, kw_only=True, repr=False)
class Scorer(FrozenAgent):
    """An agent that scores the moves without chance, and draws lots among its candidates."""

    def candidates(self, state: State) -> list[int]:
        """The moves that it may play, all equally likely: by default, those of the top score."""
        reasons = self.reasons(state, 0)
        return best_of(reasons["move"], reasons["score"])

    def pick(self, state: State, seed: int) -> int:
        return draw_lots(self.candidates(state), seed)
