"""The games in notebooks/games, against OpenSpiel's."""

import ast
import re

import numpy as np
import plylab as pl
import pyspiel
import pytest
from helpers import ROOT, gallery


def dots(state, text):
    kind, row, column = re.search(r"\((\w),(\d),(\d)\)", text).groups()
    row, column = int(row), int(column)
    return f"{'abcd'[column]}{row + 1}-{'abcd'[column + (kind == 'h')]}{row + 1 + (kind == 'v')}"


def turned(state, text):
    """Their first player starts at the top."""
    return text.rstrip("*").translate(str.maketrans("12345678", "87654321"))


def queens(state, text):
    row, column = map(int, re.findall(r"\d+", text))
    return state.game.moves[state.game.shape[0] * (row - 1) + column - 1]


# Their game, and our name for the move that they name.
PEERS = {
    "Othello": ("othello", lambda state, text: text),
    "Breakthrough": ("breakthrough", turned),
    "Kalah": ("mancala", lambda s, text: f"a{text}" if int(text) < 7 else f"b{int(text) - 7}"),
    "DotsAndBoxes": ("dots_and_boxes(num_rows=3,num_cols=3)", dots),
    "Hex": ("hex(swap=true)", lambda state, text: text),
    "Amazons": ("amazons", queens),
    "Pig": ("pig", lambda state, text: text.replace("stop", "hold").removeprefix("Roll ")),
}


@pytest.mark.parametrize("name", PEERS)
def test_random_games_agree_with_openspiel_at_every_move(name):
    game, (peer, rename) = gallery(name)(), PEERS[name]
    peer, rng, seen = pyspiel.load_game(peer), np.random.default_rng(0), set()
    for _ in range(30 if name == "Amazons" else 300):
        ours, theirs = game.start(), peer.new_initial_state()
        while not theirs.is_terminal():
            actions = {rename(ours, theirs.action_to_string(a)): a for a in theirs.legal_actions()}
            assert set(ours.legal_moves) == set(actions)
            assert ours.player == (
                pl.CHANCE if theirs.is_chance_node() else theirs.current_player()
            )
            if theirs.is_chance_node():
                assert list(ours.chances.values()) == [p for _, p in theirs.chance_outcomes()]
            swaps = "swap" in actions and rng.random() < 0.3
            seen.add(move := "swap" if swaps else list(actions)[rng.integers(len(actions))])
            ours = ours.play(move)
            theirs.apply_action(actions[move])
        assert ours.is_over
        assert ours.winner == (np.argmax(theirs.returns()) if any(theirs.returns()) else None)
    assert {"pass", "swap"} & set(game.moves) <= seen


@pytest.mark.parametrize("name", [*PEERS, "Trails", "Twenty48"])
def test_each_passes_the_check(name):
    assert "passes" in pl.check_game(gallery(name)(), games=3)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks/games").glob("*.py")), ids=lambda p: p.stem
)
def test_each_is_short_and_uses_public_names_only(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    imported = {ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)}
    assert {line for line in imported if "plylab" in line} == {"import plylab as pl"}
    assert not [n.attr for n in nodes if isinstance(n, ast.Attribute) and n.attr.startswith("_")]
    assert len(path.read_text().splitlines()) <= 90


def test_amazons_opens_with_2176_whole_turns():
    assert pl.perft(gallery("Amazons")().start(), 3) == 2176


@pytest.mark.parametrize(("name", "sizes"), [("Amazons", range(6, 11)), ("Othello", range(4, 11))])
def test_each_size_starts_evenly_and_others_are_refused(name, sizes):
    for size in sizes:
        board = gallery(name)(size).setup()[: size * size]
        assert board.count(0) == board.count(1) == (4 if name == "Amazons" else 2)
    for size in (sizes[0] - 1, 11):
        with pytest.raises(pl.InputError, match=f"size={size} will not do"):
            gallery(name)(size)


def merged(row):
    """A row of 2048 slid to the left, and its points, by the published rules."""
    tiles, result, points = [tile for tile in row if tile], [], 0
    while tiles:
        result.append(tiles.pop(0))
        if tiles and tiles[0] == result[-1]:
            result[-1] += tiles.pop(0)
            points += result[-1]
    return result + [0] * (4 - len(result)), points


def test_2048_follows_the_published_rules():
    assert merged([2, 2, 2, 2]) == ([4, 4, 0, 0], 8) and merged([4, 2, 2, 0])[0] == [4, 4, 0, 0]
    game, turns = gallery("Twenty48")(), {"left": 0, "up": 1, "right": 2, "down": 3}

    def tiles(state):
        return np.where(state.board > 0, 2**state.board, 0)

    for moves in pl.match(game, [pl.Random()], games=10).games.moves:
        line = game.position(moves).line()
        assert [state.player for state in line[:5]] == [pl.CHANCE, pl.CHANCE, 0, pl.CHANCE, 0]
        for state in line:
            if state.player == pl.CHANCE:
                twos = [share for name, share in state.chances.items() if name[0] == "2"]
                assert twos == pytest.approx([0.9 / (state.board == 0).sum()] * len(twos))
                assert sum(twos) == pytest.approx(0.9)
                continue
            for move, turn in turns.items():
                rows, points = zip(*map(merged, np.rot90(tiles(state), turn)), strict=True)
                after = np.rot90(rows, -turn)
                assert (move in state.legal_moves) == (after != tiles(state)).any()
                if move in state.legal_moves:
                    assert (tiles(state.play(move)) == after).all()
                    assert state.play(move).points[0] == state.points[0] + sum(points)
