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


# Their game, and our name for the move that they name.
PEERS = {
    "Othello": ("othello", lambda state, text: text),
    "Breakthrough": ("breakthrough", turned),
    "Kalah": ("mancala", lambda s, text: f"a{text}" if int(text) < 7 else f"b{int(text) - 7}"),
    "DotsAndBoxes": ("dots_and_boxes(num_rows=3,num_cols=3)", dots),
    "Hex": ("hex(swap=true)", lambda state, text: text),
    "Pig": ("pig", lambda state, text: text.replace("stop", "hold").removeprefix("Roll ")),
}


@pytest.mark.parametrize("name", PEERS)
def test_300_random_games_agree_with_openspiel_at_every_move(name):
    game, (peer, rename) = gallery(name)(), PEERS[name]
    peer, rng, seen = pyspiel.load_game(peer), np.random.default_rng(0), set()
    for _ in range(300):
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


@pytest.mark.parametrize("name", [*PEERS, "Trails"])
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
