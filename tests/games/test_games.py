"""The rules: reference counts, one conformance suite for all games, OpenSpiel, and bad input."""

import pickle

import numpy as np
import plylab as pl
import pyspiel
import pytest
from helpers import GAMES, random_line
from hypothesis import given
from hypothesis import strategies as st
from plylab.core import NOBODY, engine_of
from plylab.jit import kernel
from plylab.search.puct_memory import features_of

SIZES = [
    pl.ConnectX(16, 16, 5),
    pl.ConnectX(3, 3, 3),
    pl.ConnectX(1, 4, 1),
    pl.Y(1),
    pl.Y(13),
    pl.Hadron(1),
    pl.Hadron(15),
]
seeds = st.integers(0, 2**32)


@pytest.mark.parametrize(
    ("game", "counts"),
    [
        (pl.Cube(), [9, 81, 729, 6552, 58680]),
        (pl.ConnectX(), [7, 49, 343, 2401, 16807, 117649, 823536, 5673234, 39394572]),
        (pl.Hadron(3), [9, 48, 176, 440, 912, 1128]),
        (pl.Hadron(5), [25, 520, 9032, 129896, 1576196]),
        (pl.Hadron(7), [49, 2184, 88568]),
        (pl.Y(4), [10, 90, 720, 5040, 30240, 151200, 604800, 1537920]),
        (pl.UltimateTicTacToe(), [81, 720, 6336, 55080, 473256, 4020960, 33782544]),
    ],
    ids=repr,
)
def test_perft(game, counts):
    assert [pl.perft(game.start(), depth) for depth in range(len(counts) + 1)] == [1, *counts]


def test_distinct_positions_of_connect_four():
    states, counts = {pl.ConnectX().start()}, []
    for _ in range(8):
        states = {state.play(move) for state in states for move in state.legal_moves}
        counts.append(len(states))
    assert counts == [7, 49, 238, 1120, 4263, 16422, 54859, 184275]


@pytest.mark.parametrize(
    ("game", "moves", "winner"),
    [
        (pl.Cube(), "119185825997343484522366677", None),
        (pl.Cube(), "9 7 3 1 7 5 7 5 3 3 5 8 8", 0),
        (pl.ConnectX(), "211131416572345677654327654322345677654321", 1),
    ],
)
def test_sample_games(game, moves, winner):
    state = game.position(moves)
    assert (state.is_over, state.winner, state.legal_moves) == (True, winner, ())


@pytest.mark.parametrize(
    "game",
    [pl.Cube(), pl.ConnectX(3, 3, 3), pl.UltimateTicTacToe(), pl.Y(3), pl.Hadron(1)],
    ids=repr,
)
def test_a_win_on_the_last_cell_is_a_win(game):
    def fills_up(line):
        if isinstance(game, pl.UltimateTicTacToe):
            return len(line[-2].legal_moves) == 1 and "forced" not in str(line[-2])
        return (line[-1].board != pl.EMPTY).all()

    def completes_line(end):
        return game.winning_cells(end.board.ravel(), (end.player - 1) % game.players) or isinstance(
            game, pl.Hadron
        )

    lines = (random_line(game, seed) for seed in range(5000))
    line = next(line for line in lines if fills_up(line) and completes_line(line[-1]))
    assert line[-1].winner == line[-2].player


@pytest.mark.parametrize("game", GAMES + SIZES, ids=repr)
class TestConformance:
    @given(seeds)
    def test_states(self, game, seed):
        line = random_line(game, seed)
        for ply, state in enumerate(line):
            assert (state.board != pl.EMPTY).sum() == len(state.history) == ply
            assert state.player == ply % game.players
            assert state.is_over == (not state.legal_moves) == (state is line[-1])
        state = line[seed % len(line)]
        twin = pickle.loads(pickle.dumps(state))
        assert (twin, hash(twin), twin.history) == (state, hash(state), state.history)
        assert game.position(",\r\n".join(state.history).lower()) == state
        assert eval(repr(state), {type(game).__name__: type(game)}) == state
        assert state.board.dtype == np.int8
        assert not state.board.flags.writeable

    @given(seeds)
    def test_diagrams(self, game, seed):
        line = random_line(game, seed)
        for state in (line[seed % len(line)], line[-1]):
            rebuilt = game.from_board(str(state))
            assert (rebuilt, rebuilt.history, rebuilt.legal_moves) == (state, (), state.legal_moves)

    @given(seeds)
    def test_symmetries_commute_with_moves_masks_and_features(self, game, seed):
        line = random_line(game, seed)
        cells, moves = engine_of(game).symmetries[seed % len(engine_of(game).symmetries)]
        for state in (line[seed % (len(line) - 1)], line[-1]):
            rename = dict(zip(game.moves, np.array(game.moves)[moves], strict=True))
            image = game.position([rename[move] for move in state.history])
            assert (image.board.ravel()[cells] == state.board.ravel()).all()
            assert set(image.legal_moves) == {rename[move] for move in state.legal_moves}
            assert image.winner == state.winner
            assert (features_of([image])[..., cells] == features_of([state])).all()

    def test_plain_python_agrees_with_compiled(self, game):
        assert "passes" in pl.check_game(game, games=2)


def test_symmetry_counts():
    assert [len(engine_of(game).symmetries) for game in GAMES] == [8, 2, 8, 6, 8]


@kernel
def roll(rules, position, seat, rng, moves, played):
    return rules.rollout(position, seat, rng, moves, played)


@pytest.mark.parametrize("game", [*GAMES, pl.ConnectX(9, 9, 4), pl.Y(11)], ids=repr)
def test_fast_rollouts_end_as_random_play_does(game):
    line = random_line(game, 3)
    state, rng, count = line[len(line) // 2], np.array([1]), 1500
    moves, played = np.zeros(len(game.moves), int), np.full(len(game.moves), NOBODY, np.int8)
    fast = [
        roll(engine_of(game).rules, state.position.copy(), state.player, rng, moves, played)
        for _ in range(10 * count)
    ]
    slow = pl.match(
        game, [pl.Random()] * game.players, games=count, start=state
    ).games.winner.fillna(pl.DRAW)
    for outcome in (pl.DRAW, *range(game.players)):
        assert np.mean(np.array(fast) == outcome) == pytest.approx(
            (slow == outcome).mean(), abs=0.045
        )


def spiel_actions(game, state, move):
    if isinstance(game, pl.ConnectX):
        return [int(move) - 1]
    if isinstance(game, pl.Y):
        row, place = ord(move[0]) - ord("A"), int(move[1:]) - 1
        return [place + game.size * (row - place)]
    board, cell = int(move[0]) - 1, int(move[1]) - 1
    return (
        [board, cell]
        if state.action_to_string(state.legal_actions()[0]).startswith("Choose")
        else [cell]
    )


@pytest.mark.parametrize(
    ("game", "name"),
    [
        (pl.ConnectX(), "connect_four"),
        (pl.ConnectX(4, 5, 3), "connect_four(rows=4,columns=5,x_in_row=3)"),
        (pl.ConnectX(7, 8, 4), "connect_four(rows=7,columns=8,x_in_row=4)"),
        (pl.ConnectX(16, 16, 5), "connect_four(rows=16,columns=16,x_in_row=5)"),
        (pl.UltimateTicTacToe(), "ultimate_tic_tac_toe"),
        (pl.Y(11), "y(board_size=11)"),
    ],
    ids=str,
)
def test_a_thousand_random_games_agree_with_openspiel(game, name):
    spiel = pyspiel.load_game(name)
    for seed in range(1000):
        line, theirs = random_line(game, seed), spiel.new_initial_state()
        for state, move in zip(line, line[-1].history, strict=False):
            assert theirs.current_player() == state.player
            ours = {tuple(spiel_actions(game, theirs, legal)) for legal in state.legal_moves}
            actions = spiel_actions(game, theirs, move)
            legal = {(action,) for action in theirs.legal_actions()}
            if len(actions) == 2:
                legal = {
                    (board, cell)
                    for (board,) in legal
                    for cell in theirs.child(board).legal_actions()
                }
            assert ours == legal
            for action in actions:
                theirs.apply_action(action)
        assert theirs.is_terminal()
        assert theirs.returns()[0] == {0: 1, 1: -1, None: 0}[line[-1].winner]


def test_the_largest_y_is_judged_as_path_finding_judges_it():
    game = pl.Y(26)
    for seed in range(10):
        *_, before, end = random_line(game, seed)
        assert game.winning_cells(end.board, end.winner)
        assert not game.winning_cells(before.board, end.winner)


@pytest.mark.parametrize(
    ("game", "moves", "error", "message"),
    [
        (
            pl.Hadron(),
            "C3 A1 E5 c2",
            pl.IllegalMoveError,
            r'move 4 \("c2"\) is illegal: C2 has 1 red and 0 blue.*Legal: A3',
        ),
        (pl.Hadron(), "C3 F9", pl.UnreadableMoveError, 'move 2.*unreadable.*"A1" to "E5"'),
        (pl.ConnectX(), "4444444", pl.IllegalMoveError, "column 4 is full"),
        (pl.ConnectX(), "12121213", pl.IllegalMoveError, "move 8.*after the end.*won by seat 0"),
        (pl.Cube(), "5555", pl.IllegalMoveError, "stack 5 is full"),
        (pl.UltimateTicTacToe(), "51 55", pl.IllegalMoveError, "must be in board 1"),
        (pl.Y(3), "B1 b1", pl.IllegalMoveError, "B1 is taken"),
        (pl.Y(3), None, pl.InputError, "no list of moves"),
    ],
)
def test_bad_moves(game, moves, error, message):
    with pytest.raises(error, match=message):
        game.position(moves)


@pytest.mark.parametrize(
    ("game", "board", "message"),
    [
        (pl.ConnectX(2, 3, 3), "X . .\n. O .", "floats in column 1"),
        (pl.ConnectX(2, 3, 3), ". . .\nX X .", "2 and 0 pieces"),
        (pl.ConnectX(2, 3, 3), "X . .\nO . .", "no order of legal moves"),
        (pl.ConnectX(2, 3, 3), "O O O\nX X X", "seat 0 has won, yet seat 1 moved"),
        (pl.ConnectX(2, 7, 2), "O . . . . . .\nX X O X X O X\n", "pieces"),
        (pl.ConnectX(1, 8, 2), "X X O X X O . O", "seat 0 had won before"),
        (pl.ConnectX(2, 3, 3), ". . .", "has 1 rows"),
        (pl.ConnectX(2, 3, 3), ". . .\n. Z .", "row 2"),
        (pl.ConnectX(2, 3, 3), np.zeros((3, 2)), "shape"),
        (pl.ConnectX(2, 3, 3), np.full((2, 3), 2), "holds 2"),
        (pl.Hadron(3), "X O .\n. . .\n. . .", "no order of legal moves"),
        (pl.Cube(), "...\n...\n...\nX..\n...\n...\n...\n...\n...", "floats in stack 1"),
        (pl.UltimateTicTacToe(), pl.UltimateTicTacToe().position("55").board, "give forced="),
        (
            pl.UltimateTicTacToe(),
            str(pl.UltimateTicTacToe().position("55")).replace("5", "1"),
            "no order",
        ),
    ],
)
def test_boards_that_cannot_arise(game, board, message):
    with pytest.raises(pl.InputError, match=message):
        game.from_board(board)


@pytest.mark.parametrize(
    "make",
    [
        lambda: pl.Y(27),
        lambda: pl.Y(0),
        lambda: pl.Y(2.5),
        lambda: pl.Hadron(16),
        lambda: pl.ConnectX(17),
        lambda: pl.ConnectX(inarow=8),
    ],
)
def test_sizes_past_the_limits(make):
    with pytest.raises(pl.InputError, match="give"):
        make()


def test_equality_is_by_what_decides_further_play():
    four, ultimate = pl.ConnectX(), pl.UltimateTicTacToe()
    assert four.position("123") == four.position("321") != pl.ConnectX(inarow=5).position("123")
    assert four.start().play(4) == four.position([4])
    first, second = ultimate.position("12 21 13 31"), ultimate.position("21 12")
    assert ultimate.from_board(first.board, forced=1) == first
    assert second != ultimate.position("12 21")
