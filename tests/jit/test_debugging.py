"""With NUMBA_DISABLE_JIT=1 every game and search runs as plain Python, and plays the same."""

import json
import os
import subprocess
import sys
import warnings

import plylab as pl
from helpers import TIC_TAC_TOE, cell, minimax, random_line

OWN = """
def central(board, seat, move):
    return -abs(move - 4)

def hopeful(child, weights):
    return child.mean + child.prior + 1 / (1 + child.visits)

def winning(board, seat, move, step):
    return step.decisive + step.random / 2

def pieces(board, seat, weights):
    return weights[0] * (board.ravel()[::2] == seat).sum()

@pl.game
class Misere(pl.Y):
    def play(self, position, seat, move):
        outcome = pl.Y.play(self, position, seat, move)
        return outcome if outcome < 0 else 1 - outcome
"""


def findings(everything):
    """What the searches find, by name. Unless `everything`, only a few that compile quickly."""
    own, found = cell(TIC_TAC_TOE + OWN), {}
    games = [pl.ConnectX(), pl.Hadron(9), pl.UltimateTicTacToe(), pl.Y(11), pl.Cube()]
    games += [pl.ConnectX(9, 9, 5), own["TicTacToe"](), own["Misere"](3)] * everything
    special = {
        pl.ConnectX: [pl.SevenRow(), pl.Greedy(), pl.RuleBased(), pl.kaggle.Negamax()],
        pl.Hadron: [pl.Annealed(depth=1)],
        pl.Y: [pl.EvilBot(simulations=20)],
        pl.Cube: [pl.Hyperion(), pl.Zenith()],
    }
    for game in games:
        line, agents = random_line(game, 1), [pl.MCTS(simulations=200)]
        if everything:
            agents += [pl.MCTS(simulations=30, rave=True, solve=True), pl.MCTS(seconds=0.01)]
            agents += [pl.MCTS(simulations=2, playout=own["central"]), *special.get(type(game), [])]
            parts = {"select": own["hopeful"], "prior": own["central"], "playout": own["winning"]}
            agents += [
                pl.MCTS(simulations=3, threads=2, evaluate=lambda *_: 0.5, cutoff=2, **parts)
            ]
            assert pl.perft(line[0], 2) > 0
        if everything and game.players == 2:
            agents += [pl.MinMax(2), pl.Negamax(own["pieces"], depth=1, weights=(1,))]
            agents += [
                pl.Negamax(own["pieces"], depth=2, weights=(1,), table=True, order=own["central"])
            ] * (len(game.moves) < 10)
        for agent in agents:
            scores = agent.analyze(line[len(line) // 2], seed=0).score
            assert agent.choose(line[-2], seed=0) in line[-2].legal_moves
            found[f"{game!r} {agent!r}"] = scores.tolist()
        found[repr(game)] = line[-1].history, line[-1].winner, str(line[-1])
    if everything:
        for game in (pl.ConnectX(2, 3, 2), pl.Hadron(2), pl.Y(3)):
            start = game.start()
            assert pl.solve(start).score.to_dict() == {m: minimax(start, m) for m in game.moves}
        network = pl.AlphaZero.pretrained(pl.ConnectX(), simulations=20)
        assert network.choose(pl.ConnectX().position("1 2 1 2 1 2")) == "1"
        assert network.analyze(pl.ConnectX().start()).visits.sum() == 20
    return json.loads(json.dumps(found))


def test_everything_runs_without_numba_and_finds_the_same():
    env = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    plain = json.loads(subprocess.check_output([sys.executable, __file__], env=env))
    compiled = findings(everything=False)
    assert {name: plain[name] for name in compiled} == compiled


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)  # an overflow
    print(json.dumps(findings(everything=True)))
