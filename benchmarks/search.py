"""MCTS beside OpenSpiel's C++ `MCTSBot`, and beside its own rules run as plain Python."""

import statistics
from collections.abc import Iterator

import plylab as pl
import pyspiel

from benchmarks.measure import Row, in_new_process, median_seconds, seconds

SIMULATIONS = 100_000
UCT_C = 2.828  # their rewards span twice the range of ours, so this is our 1.414
PEERS = [  # the game, their name for it, the plies to a middle game, the least ratio from the start
    (pl.ConnectX(), "connect_four", 14, 20),
    (pl.UltimateTicTacToe(), "ultimate_tic_tac_toe", 24, 14),
    (pl.Y(11), "y(board_size=11)", 20, 20),
]


def _action(game, move: str) -> int:
    if isinstance(game, pl.Y):
        row, place = ord(move[0]) - ord("A"), int(move[1:]) - 1
        return place + game.size * (row - place)
    return int(move[-1]) - 1


def _choosing_board(theirs) -> bool:
    return theirs.action_to_string(theirs.legal_actions()[0]).startswith("Choose")


def _mirror(state, name: str):
    """The same position in OpenSpiel."""
    theirs = pyspiel.load_game(name).new_initial_state()
    for move in state.history:
        if _choosing_board(theirs):
            theirs.apply_action(int(move[0]) - 1)
        theirs.apply_action(_action(state.game, move))
    return theirs


def _bot(theirs, simulations: int, seed: int):
    rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
    return pyspiel.MCTSBot(
        theirs.get_game(), rollouts, UCT_C, simulations, 10_000, False, seed, False
    )


def _middle_game(game, plies: int, seed: int):
    """The position after some sensible play, from a game that goes on for ten plies more."""
    games = pl.match(game, [pl.MCTS(simulations=300)] * 2, games=40, seed=seed).games
    return game.position(games.moves[games.plies >= plies + 10].iloc[0].split()[:plies])


def _rates(state, name: str, seed: int) -> tuple[float, float]:
    agent, theirs = pl.MCTS(simulations=SIMULATIONS), _mirror(state, name)
    ours = median_seconds(lambda repeat: agent.choose(state, seed=repeat), range(9))
    return SIMULATIONS / ours, SIMULATIONS / seconds(
        lambda: _bot(theirs, SIMULATIONS, seed).step(theirs)
    )


def speed() -> Iterator[Row]:
    for game, name, plies, least in PEERS:
        middles = [_middle_game(game, plies, seed) for seed in range(3)]
        for label, states in (("the start", [game.start()] * 3), (f"ply {plies}", middles)):
            rates = [_rates(state, name, seed) for seed, state in enumerate(states)]
            ours, theirs = map(statistics.median, zip(*rates, strict=True))
            text = f"{ours:,.0f}/s, OpenSpiel {theirs:,.0f}/s: {ours / theirs:.1f}×"
            target = (f"≥ {least}×", ours / theirs >= least) if label == "the start" else ()
            yield Row(f"{game!r} from {label}", text, *target)
    for game in (pl.Hadron(7), pl.Cube()):
        agent, state = pl.MCTS(simulations=SIMULATIONS), game.start()
        ours = SIMULATIONS / median_seconds(
            lambda seed, a=agent, s=state: a.choose(s, seed=seed), range(9)
        )
        work = f"pl.MCTS(simulations=3000).choose(pl.{game!r}.start(), seed=0)"
        plain = 3000 / in_new_process(f"pl.MCTS, pl.{game!r}", work, NUMBA_DISABLE_JIT="1")[0]
        yield Row(
            f"{game!r} from the start",
            f"{ours:,.0f}/s, plain Python {plain:,.0f}/s: {ours / plain:.0f}×",
        )


def strength() -> Iterator[Row]:
    """At a free move of ultimate tic-tac-toe they search twice: for the board and the cell."""
    for game, name, _, _ in PEERS:

        def openspiel(state, rng, name=name):
            theirs, prefix = _mirror(state, name), ""
            bot = _bot(theirs, 1000, int(rng.integers(2**31)))
            if _choosing_board(theirs):
                theirs.apply_action(board := bot.step(theirs))
                prefix = str(board + 1)
            action = bot.step(theirs)
            moves = (move for move in state.legal_moves if move.startswith(prefix))
            return next(move for move in moves if _action(state.game, move) == action)

        match = pl.match(game, [pl.MCTS(simulations=1000), openspiel], games=200, progress=False)
        score, low, high = match.summary().iloc[0][["score", "low", "high"]]
        text, met = f"{score:.3f} ({low:.3f}–{high:.3f})", high >= 0.5 and not match.notices
        yield Row(f"{game!r}: our score against OpenSpiel", text, "interval reaches 0.5", met)
