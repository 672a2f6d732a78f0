"""Dots and Boxes: join two dots. Closing a box wins it and another turn. Most boxes win."""

import numpy as np
import plylab as pl


@pl.game
class DotsAndBoxes:
    """The cells are a grid of dots, lines and boxes: lines lie where row + column is odd."""

    def __init__(self, rows=3, columns=3):
        self.shape = (2 * rows + 1, 2 * columns + 1)
        row, column = np.indices(self.shape).reshape(2, -1)
        self.lines, self.boxes = (
            np.flatnonzero((row + column) % 2),
            np.flatnonzero(row * column % 2),
        )
        self.moves = [
            "-".join(
                f"{chr(97 + (column[at] + end) // 2)}{(row[at] + end) // 2 + 1}" for end in (0, 1)
            )
            for at in self.lines
        ]

    def setup(self):
        return [*np.full(self.shape, pl.EMPTY).flat, 0]  # the last word is who moves next

    def legal_moves(self, position, seat, out):
        count = 0
        for move, line in enumerate(self.lines):
            if position[line] == pl.EMPTY:
                out[count] = move
                count += 1
        return count

    def play(self, position, seat, move):
        position[self.lines[move]], position[-1] = seat, 1 - seat
        width, lead, open_boxes = self.shape[1], 0, 0
        for box in self.boxes:
            sides = (
                position[box - 1],
                position[box + 1],
                position[box - width],
                position[box + width],
            )
            if position[box] == pl.EMPTY and pl.EMPTY not in sides:
                position[box] = position[-1] = seat
            lead += int(position[box] == 0) - int(position[box] == 1)
            open_boxes += position[box] == pl.EMPTY
        return pl.ONGOING if open_boxes else pl.DRAW if lead == 0 else int(lead < 0)

    def next_seat(self, position, seat):
        return position[-1]

    def points(self, position, seat):
        boxes = 0
        for box in self.boxes:
            boxes += position[box] == seat
        return boxes

    def draw(self, state, picture):
        picture.tiling = "edges"
        picture.rows, picture.columns = range(1, 27), "abcdefghijklmnopqrstuvwxyz"
        picture.clicks = dict(zip(self.moves, self.lines, strict=True))
