"""What is called exact rests on nothing that was only sampled, and a board gives its own state."""

import itertools

import numpy as np
import plylab as pl
import pytest
from helpers import TIC_TAC_TOE, cell, gallery, minimax, random_line

FOUR, ULTIMATE = pl.ConnectX(), pl.UltimateTicTacToe()


def tic_tac_toe(*edits):
    source = TIC_TAC_TOE
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return cell(source)["TicTacToe"]()


@pytest.mark.filterwarnings("ignore:.*symmetry")
def test_a_users_symmetry_that_fails_only_seldom_changes_no_exact_value():
    rare = "board[0] == 0 and board[8] == 0 and board[4] == 1 and (board == pl.EMPTY).sum() == 6"
    game = tic_tac_toe("if has_line(board, seat):", f"if has_line(board, seat) or ({rare}):")
    for state in (game.start(), game.position("B2"), game.position("A1 B2")):
        truth = {move: minimax(state, move) for move in state.legal_moves}
        assert pl.solve(state).score.to_dict() == truth
    assert pl.solve(game.start()).score[["A3", "C1"]].tolist() == [0, 0]
    assert pl.grade(lambda state, rng: "A3", game.start()).positions.score[0] == 0


def as_sets(table, cells=None):
    """The rows of a table of cells, after a symmetry, in no order."""
    images = [[c if cells is None else cells[c] for c in row if c >= 0] for row in table]
    return sorted(map(sorted, images))


def test_our_symmetries_keep_all_that_the_rules_are_made_of():
    """A proof for every size, given that each game plays by its tables, as test_games.py shows."""
    for rows, columns, inarow in itertools.product((1, 2, 6, 16), range(4, 17), (2, 4)):
        game = pl.ConnectX(rows, columns, inarow)
        for cells, moves in game.symmetries():
            row, column = np.divmod(np.arange(rows * columns), columns)
            assert (cells == row * columns + moves[column]).all()
            assert as_sets(game.lines, cells) == as_sets(game.lines)
    for game in [*map(pl.Y, range(2, 27)), *map(pl.Hadron, range(2, 16))]:
        pairs = [(a, b) for a, row in enumerate(game.neighbors) for b in row if b >= 0]
        for cells, moves in game.symmetries():
            assert (cells == moves).all() and as_sets(pairs, cells) == as_sets(pairs)
            if isinstance(game, pl.Y):
                sides = [np.flatnonzero(side) for side in game.sides.T]
                assert as_sets(sides, cells) == as_sets(sides)
    for cells, moves in ULTIMATE.symmetries():
        small = moves[:9] % 9  # one symmetry of 3×3 moves both the boards and the cells in them
        assert (moves == (9 * small[:, None] + small).ravel()).all()
        assert as_sets(ULTIMATE.lines, small) == as_sets(ULTIMATE.lines)
        assert sorted(cells) == list(range(81))


def test_a_store_of_128_is_128_also_for_a_heuristic():
    game = gallery("Kalah")(seeds=16)
    position = np.array([1, 0, 0, 0, 0, 1, 127, 3, 0, 0, 0, 0, 0, 60, 0])
    state = pl.State(game, position, 0, pl.ONGOING)
    assert state.play("a6").board[0, 6] == 128 and "128" in str(state.play("a6"))
    store = cell("def store(board, seat, weights): return board[seat, 6]")["store"]
    assert pl.Negamax(store, depth=1).analyze(state).score["a6"] == 128


@pytest.mark.parametrize("seed", range(4))
def test_ultimates_cells_give_the_same_state_or_a_request(seed):
    for state in random_line(ULTIMATE, seed)[::3]:
        assert ULTIMATE.from_board(str(state)) == state
        try:
            assert ULTIMATE.from_board(state.board) == state
        except pl.InputError as error:
            assert "give forced=" in str(error) and state.history and not state.is_over


LAST_COUNTS = (
    "    def legal_moves",
    "    def setup(self):\n        return [pl.EMPTY] * 9 + [0]\n\n    def legal_moves",
    "        board[move] = seat",
    "        board[move], board[9] = seat, move",
    "if board[cell] == pl.EMPTY:",
    "if board[cell] == pl.EMPTY and (cell != 8 - board[9] or (board == pl.EMPTY).sum() == 1):",
)


def test_a_board_that_hides_part_of_the_state_is_refused_but_opens_in_a_record():
    game = tic_tac_toe(*LAST_COUNTS)
    assert game.from_board("X..\n.O.\n...") == game.position("A1 B2")
    with pytest.raises(pl.InputError, match="does not show the whole state"):
        game.from_board("XX.\n.O.\n...")
    row = {"game": repr(game), "diagram": "XX.\n.O.\n...", "moves": "A3"}
    assert pl.Board(row).state.board[0].tolist() == [0, 0, 1]


def test_a_network_that_would_not_see_part_of_the_state_is_refused(tmp_path):
    config = pl.AlphaZeroConfig(
        iterations=1, games=4, width=8, simulations=4, opening=1, test_games=0
    )
    with pytest.raises(pl.InputError, match=r"would not see position\[9\]"):
        pl.train(tic_tac_toe(*LAST_COUNTS), config, folder=tmp_path)
    counting = *LAST_COUNTS[:3], "        board[move], board[9] = seat, board[9] + 1"
    assert not pl.train(tic_tac_toe(*counting), config, folder=tmp_path).partial


def test_a_crowded_board_that_no_game_leads_to_is_refused():
    """Only O has the bottom row, so X can never have begun."""
    rng, game = np.random.default_rng(0), pl.ConnectX(6, 8, 7)
    for _ in range(3):
        bottom = [1, 1, 1, 1, -1, 1, 1, 1]
        above = np.insert(rng.permutation([0] * 18 + [1] * 10).reshape(4, 7), 4, -1, axis=1)
        with pytest.raises(pl.InputError, match="no order of legal moves"):
            game.from_board(np.vstack([[-1] * 8, above, bottom]))


@pytest.mark.parametrize("game", [FOUR, pl.Cube(), pl.Hadron(9), ULTIMATE], ids=repr)
def test_a_crowded_board_from_a_game_is_read(game):
    lines = sorted((random_line(game, seed) for seed in range(40)), key=len)
    for state in (state for line in lines[-4:] for state in line[-3:]):
        assert game.from_board(str(state)) == state


def test_a_game_that_ends_within_two_plies_trains(tmp_path):
    game = tic_tac_toe("if has_line(board, seat):", "if seat == 1:")
    config = pl.AlphaZeroConfig(iterations=1, games=4, width=8, simulations=4, opening=0)
    assert pl.train(game, config, folder=tmp_path).log.score[0] == 0.5


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        (("for cell in range(9):", "for cell in list(range(9)) * 2:"), "past the end of `out`"),
        (("out[count] = cell", "out[count] = max(cell, 1)"), "lists A2 twice"),
        (
            ("board[move] = seat", "if move == 4:\n            return seat"),
            "play never changes the position",
        ),
        (("board[move] = seat", "board.copy()[move] = seat"), "play never changes the position"),
    ],
)
def test_a_fault_in_the_rules_is_named(edits, cause):
    with pytest.raises(pl.RulesError, match=cause):
        pl.check_game(tic_tac_toe(*edits))
