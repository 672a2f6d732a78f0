"""Two games on which nothing in plylab was tuned, to see whether `pl.expert` generalizes."""

import plylab as pl

WAYS = (-1, 0), (0, 1), (1, 0), (0, -1)


@pl.game
class Clobber:
    """Move a stone onto an enemy stone beside it, which is removed. Who moves last wins."""

    shape = (6, 6)
    moves = tuple(f"{cell}{way}" for cell in range(36) for way in "NESW")

    def setup(self):
        return [(cell // 6 + cell % 6) % 2 for cell in range(36)]

    def prey(self, position, seat, move):
        """The cell whose stone the move takes, or -1 if it is illegal."""
        cell, (down, across) = move // 4, WAYS[move % 4]
        row, column = cell // 6 + down, cell % 6 + across
        if position[cell] != seat or not (0 <= row < 6 and 0 <= column < 6):
            return -1
        return 6 * row + column if position[6 * row + column] == 1 - seat else -1

    def legal_moves(self, position, seat, out):
        count = 0
        for move in range(144):
            if self.prey(position, seat, move) >= 0:
                out[count] = move
                count += 1
        return count

    def play(self, position, seat, move):
        position[self.prey(position, seat, move)] = seat
        position[move // 4] = pl.EMPTY
        for reply in range(144):
            if self.prey(position, 1 - seat, reply) >= 0:
                return pl.ONGOING
        return seat


@pl.game
class Gomoku:
    """Put a stone on any empty cell. Five or more in a row win."""

    shape = (9, 9)

    def legal_moves(self, position, seat, out):
        count = 0
        for cell in range(81):
            if position[cell] == pl.EMPTY:
                out[count] = cell
                count += 1
        return count

    def run(self, position, cell, down, across):
        """How many more stones of this cell's color follow it in one direction."""
        row, column, length = cell // 9 + down, cell % 9 + across, 0
        while 0 <= row < 9 and 0 <= column < 9 and position[9 * row + column] == position[cell]:
            row, column, length = row + down, column + across, length + 1
        return length

    def play(self, position, seat, move):
        position[move] = seat
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ahead = self.run(position, move, down, across)
            if ahead + self.run(position, move, -down, -across) >= 4:
                return seat
        for cell in range(81):
            if position[cell] == pl.EMPTY:
                return pl.ONGOING
        return pl.DRAW

    def symmetries(self):
        return pl.grid_symmetries(self.shape)
