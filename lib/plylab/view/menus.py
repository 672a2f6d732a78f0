"""A board's menus: who may take each seat, analyze, and judge a review."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from plylab.agents.mcts import MCTS
from plylab.analysis.solving import is_solvable
from plylab.core.agent import Agent
from plylab.view.session import HUMAN, SOLVER, Session


class Menu(NamedTuple):
    """Choices with their labels, the way to ask which one holds, and the way to make one."""

    title: str
    labels: Sequence[str]
    choices: Sequence[Any]
    current: Callable[[], Any]
    choose: Callable[[Any], None]

    @property
    def chosen(self) -> int:
        """The place of the choice that holds."""
        return [_identity(choice) for choice in self.choices].index(_identity(self.current()))


def _identity(choice: Any) -> tuple[Any, ...]:
    """Agents that differ in name alone are equal, and yet two choices."""
    return getattr(choice, "name", None), choice


def menus(session: Session, names: Sequence[str]) -> list[Menu]:
    """Each has all the agents that the board was given, and MCTS."""
    given = [*session.players, session.analyst, session.judge, MCTS(simulations=100_000)]
    keys = [_identity(agent) for agent in given if isinstance(agent, Agent)]
    agents = [key for index, key in enumerate(keys) if key not in keys[:index]]
    solver = [("Perfect play", SOLVER)] * (
        is_solvable(session.state.game) or session.analyst == SOLVER
    )

    def seat(number: int) -> Menu:
        recorded = [f"{name} (recorded)" for name in session.node.players[number : number + 1]]
        labels, choices = zip(((recorded or [HUMAN])[0], None), *agents, strict=True)
        return Menu(
            names[number],
            labels,
            choices,
            lambda: session.players[number],
            partial(session.sit, number),
        )

    def role(title: str, name: str, options: list[tuple[Any, ...]], choose: Any) -> Menu:
        labels, choices = zip(*options, strict=True)
        return Menu(title, labels, choices, partial(getattr, session, name), choose)

    return [
        *map(seat, range(len(session.players))),
        role("Analysis", "analyst", [("Off", None), *agents, *solver], session.consult),
        role(
            "Judge",
            "judge",
            [("Quick MCTS", None), *agents],
            lambda judge: session.change(judge=judge),
        ),
    ]
