"""MCTS beside OpenSpiel's C++ `MCTSBot`, and beside its own rules run as plain Python."""

import statistics
from collections.abc import Iterator

import plylab as pl

from benchmarks.measure import Row, in_new_process, median_seconds, score_of, seconds

SIMULATIONS = 100_000
PEERS = [  # the game, the plies to a middle game, the least ratio from the start
    (pl.ConnectX(), 14, 20),
    (pl.UltimateTicTacToe(), 24, 14),
    (pl.Y(11), 20, 20),
]


def _middle_game(game, plies: int, seed: int):
    """The position after some sensible play, from a game that goes on for ten plies more."""
    games = pl.match(game, [pl.MCTS(simulations=300)] * 2, games=40, seed=seed).games
    return game.position(games.moves[games.plies >= plies + 10].iloc[0].split()[:plies])


def _rates(state, seed: int) -> tuple[float, float]:
    """One search each. Their bot is asked directly, since a free move would take it two."""
    agent, theirs = pl.MCTS(simulations=SIMULATIONS), pl.openspiel.mirror(state)
    bot = pl.openspiel.mcts(simulations=SIMULATIONS).make_bot(theirs.get_game(), state.player, seed)
    ours = median_seconds(lambda repeat: agent.choose(state, seed=repeat), range(9))
    return SIMULATIONS / ours, SIMULATIONS / seconds(lambda: bot.step(theirs))


def speed() -> Iterator[Row]:
    for game, plies, least in PEERS:
        middles = [_middle_game(game, plies, seed) for seed in range(3)]
        for label, states in (("the start", [game.start()] * 3), (f"ply {plies}", middles)):
            rates = [_rates(state, seed) for seed, state in enumerate(states)]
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
    agents = [pl.MCTS(simulations=1000), pl.openspiel.mcts(simulations=1000)]
    for game, _, _ in PEERS:
        match = pl.match(game, agents, games=200, progress=False)
        text, _, high = score_of(match)
        met = high >= 0.5 and not match.notices
        yield Row(f"{game!r}: our score against OpenSpiel", text, "interval reaches 0.5", met)
