"""The board to play and analyze on."""

from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets

from plylab.agents.mcts import MCTS
from plylab.core.adapters import as_agent
from plylab.core.agent import Agent, check_seed
from plylab.core.engine import engine_of
from plylab.core.game import Game, require_game
from plylab.core.labels import game_named
from plylab.core.state import State
from plylab.errors import InputError, RulesError
from plylab.view import panels
from plylab.view.layouts import layout
from plylab.view.scene import scene
from plylab.view.session import SOLVER, Session
from plylab.view.svg import render, still, svg

HERE = Path(__file__).parent
MOST_BUTTONS = 40  # more moves than this, that no cells stand for, go into a menu


class _Picture(anywidget.AnyWidget):
    _esm = (HERE / "board.js").read_text()
    _css = (HERE / "board.css").read_text()
    svg = traitlets.Unicode().tag(sync=True)


def _state_of(source: Any) -> State:
    if isinstance(source, State):
        return source
    if not isinstance(source, Game) and hasattr(source, "_asdict"):
        source = source._asdict()
    if hasattr(source, "keys") and {"game", "moves"} <= set(source.keys()):
        if hasattr(source, "columns"):
            raise InputError("a board shows one game: give one row, such as match.games.iloc[0]")
        rules = source.get("rules")  # NaN beside other games' rows
        game = game_named(source["game"], rules if isinstance(rules, str) else None)
        start = game.from_board(source["diagram"]) if "diagram" in source else game.start()
        return start.follow(source["moves"])
    return require_game(source).start()


def _seats(game: Game, players: Any) -> list[Agent | None]:
    if not isinstance(players, list | tuple) or len(players) != game.players:
        raise InputError(f'{game!r} has {game.players} seats: list "human" or an agent for each')
    return [None if player == "human" else as_agent(player, game) for player in players]


def _row(*children: widgets.Widget) -> widgets.Box:
    return widgets.Box(children, layout={"flex_flow": "row wrap"})


class Board(widgets.VBox):
    """Click to move. Agents think in the background, and show their reasons as they go.

    source: a game, a state, or a row of `match.games`.
    players: "human" or an agent for each seat; all human by default.
    analyst: an agent, or "solver", whose scores are shown whenever no agent is to move.
    seed: fixes the rolls of chance, which moves by itself.
    """

    def __init__(
        self,
        source: Any,
        players: Sequence[Any] | None = None,
        *,
        analyst: Any = None,
        seed: int | None = None,
    ) -> None:
        state = _state_of(source)
        game = state.game
        seats = _seats(game, ["human"] * game.players if players is None else players)
        analyst = analyst if analyst in (None, SOLVER) else as_agent(analyst, game)
        self._session = Session(state, seats, analyst, check_seed(seed))
        self._drawing, self._names = False, layout(state).names
        super().__init__(self._assemble())
        self.add_class("plylab-board")
        self._session.on_change = self._draw
        self._session.change()

    @property
    def state(self) -> State:
        """The position on show."""
        return self._session.state

    def play(self, move: Any) -> None:
        """Make a move, as a click would."""
        self._session.play(move)

    def undo(self) -> None:
        """Take back moves to the last turn of a human. A running search is cancelled."""
        self._session.undo()

    def new_game(self) -> None:
        """Start again. A running search is cancelled."""
        self._session.new_game()

    def close(self) -> None:
        """Stop any search and remove the board."""
        if hasattr(self, "_session"):
            self._session.close()
        super().close()

    def _do(self, action: Callable[..., Any], *args: Any) -> None:
        """Run a control's action. An error raised in a callback would vanish, so show it."""
        with self._session.lock:
            if not self._drawing:
                try:
                    action(*args)
                except Exception as error:
                    self._session.error = (
                        str(error) if isinstance(error, InputError) else repr(error)
                    )
                    self._error.value = escape(self._session.error)

    def _button(self, text: str, action: Callable[..., Any], *args: Any) -> widgets.Button:
        button = widgets.Button(description=text, layout={"width": "auto"})
        button.on_click(lambda _: self._do(action, *args))
        return button

    def _watch(self, widget: widgets.Widget, action: Callable[[Any], Any]) -> Any:
        widget.observe(lambda change: self._do(action, change["new"]), "value")
        return widget

    def _menus(self) -> list[widgets.Dropdown]:
        """A menu for each seat and one for the analyst, with all the agents given and MCTS."""
        session = self._session
        given = [*session.players, session.analyst, MCTS(simulations=100_000)]
        agents = [
            agent
            for index, agent in enumerate(given)
            if isinstance(agent, Agent) and agent not in given[:index]
        ]
        named = [(agent.name, agent) for agent in agents]

        def menu(
            title: str, options: list[tuple[str, Any]], value: Any, action: Any
        ) -> widgets.Dropdown:
            choices = [choice for _, choice in options]
            numbered = [(label, index) for index, (label, _) in enumerate(options)]
            dropdown = widgets.Dropdown(
                description=title, options=numbered, value=choices.index(value)
            )
            return self._watch(dropdown, lambda index: action(choices[index]))

        def sit(seat: int, player: Agent | None) -> None:
            session.change(players=[*session.players[:seat], player, *session.players[seat + 1 :]])

        game = self.state.game
        solvable = game.players <= 2 and not engine_of(game).verdict.chance
        solver = [("Perfect play", SOLVER)] * (solvable or session.analyst == SOLVER)
        return [
            *(
                menu(self._names[seat], [("Human", None), *named], player, partial(sit, seat))
                for seat, player in enumerate(session.players)
            ),
            menu(
                "Analysis",
                [("Off", None), *named, *solver],
                session.analyst,
                lambda analyst: session.change(analyst=analyst),
            ),
        ]

    def _assemble(self) -> list[widgets.Widget]:
        session = self._session
        self._picture = _Picture()
        self._picture.on_msg(lambda _, content, buffers: self._do(self._click, content))
        self._status, self._error, self.reasons, self._review = (
            widgets.HTML().add_class(f"plylab-{name}")
            for name in ("status", "error", "reasons", "review")
        )
        self._pause = self._button("Pause", session.toggle)
        self._buttons = _row().add_class("plylab-moves")
        self._spare: list[widgets.Button] = []
        self._others = self._watch(widgets.Dropdown(description="Play"), session.play)
        self._slider = self._watch(
            widgets.IntSlider(description="Ply"), lambda ply: session.change(ply=ply)
        )
        self._moves = widgets.Textarea(
            description="Moves", rows=2, placeholder="Type or paste moves"
        )
        buttons = _row(
            self._button("New game", session.new_game),
            self._button("Undo", session.undo),
            self._pause,
            self._button("Review", session.start_review),
            self._button("Save SVG", self._save, "svg"),
            self._button("Save PNG", self._save, "png"),
        )
        moves = _row(self._moves, self._button("Load", lambda: session.load(self._moves.value)))
        side = [
            self._status,
            self._buttons,
            self._others,
            buttons,
            *self._menus(),
            self._slider,
            moves,
            self._error,
            self.reasons,
        ]
        panel = widgets.VBox(
            side, layout={"flex": "1 1 26em", "margin": "0 0 0 0.8em", "min_width": "0"}
        )
        self._shown: tuple[Any, ...] = (None, None)
        return [_row(self._picture, panel), self._review]

    def _click(self, content: dict[str, str]) -> None:
        if "move" in content:
            self._session.play(content["move"])
        else:
            self._session.choose(tuple(map(int, content["cells"].split())))

    def _offer(self, moves: tuple[str, ...]) -> None:
        """Show a button for each of these moves, or one menu for very many."""
        listed, moves = (moves, ()) if len(moves) > MOST_BUTTONS else ((), moves)
        while len(self._spare) < len(moves):
            button = widgets.Button(button_style="primary", layout={"width": "auto"})
            button.on_click(lambda pressed: self._do(self._session.play, pressed.description))
            self._spare.append(button)
        for button, move in zip(self._spare, moves, strict=False):
            button.description = move
        self._buttons.children = self._spare[: len(moves)]
        self._others.options, self._others.value = listed, None
        self._others.layout.display = None if listed else "none"

    def _scores(self) -> dict[str, float] | None:
        thought = self._session.thought
        if thought is None or thought[1] is not self.state:
            return None
        return dict(zip(self.state.names(thought[2]["move"]), thought[2]["score"], strict=True))

    def _draw(self) -> None:
        session, state = self._session, self.state
        self._drawing = True
        try:
            try:
                picture = scene(state, self._scores(), session.chosen)
                self._picture.svg, others = render(picture, live=True), state.names(picture.others)
            except RulesError as error:  # in the game's `draw`: the game can go on without it
                self._picture.svg, others, session.error = "", state.legal_moves, str(error)
            if self._shown[0] is not session.line:  # else leave what the user is typing
                self._moves.value = " ".join(session.line[-1].history)
                self._slider.max = len(session.line) - 1
            if self._shown[1] is not session.review:
                self._review.value = (
                    ""
                    if session.review is None
                    else panels.review_graph(session.review, self._names)
                )
            self._shown = session.line, session.review
            self._slider.value = session.ply
            self._offer(others)
            self._pause.description = "Play on" if session.held else "Pause"
            self._error.value = escape(session.error)
            self.reasons.value = panels.reasons(session, others[:MOST_BUTTONS])
            self._status.value = panels.status(session, self._names)
        finally:
            self._drawing = False

    def _save(self, kind: str) -> None:
        from plylab.view.plot import png

        scores = self._scores()
        content = svg(self.state, scores).encode() if kind == "svg" else png(self.state, scores)
        mime = "image/svg+xml" if kind == "svg" else "image/png"
        self._picture.send({"name": f"position.{kind}", "type": mime}, [content])

    def __repr__(self) -> str:
        return f"Board({self.state!r})"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The live board, and a still picture for readers who have no kernel."""
        return super()._repr_mimebundle_(**options) | {"text/html": still(self.state)}
