"""2048: slide all tiles one way. Two equal ones that meet merge, and score their sum.

No tile merges twice in a move. After each move a new tile falls on an empty cell: a 2 nine times in
ten, else a 4. Play goes on until nothing can slide, and is a win if a 2048 was made on the way.
"""

import numpy as np
import plylab as pl

SCORE, DUE = 16, 17  # in a position, after the cells: the points, and the tiles still to fall
CELLS = np.arange(16).reshape(4, 4)  # a cell holds its tile's power of two, or 0
LINES = np.array([CELLS, CELLS[:, ::-1], CELLS.T, CELLS.T[:, ::-1]])  # by way, from the far end
GOAL = 11  # 2048


def can_slide(position, way):
    for line in range(4):
        for place in range(1, 4):
            tile, ahead = position[LINES[way, line, place]], position[LINES[way, line, place - 1]]
            if tile and (ahead == 0 or ahead == tile):
                return True
    return False


def slide(position, way, line):
    free, last = 0, 0  # the first free place, and the tile before it if that may still merge
    for place in range(4):
        cell = LINES[way, line, place]
        tile, position[cell] = position[cell], 0
        if tile and tile == last:
            position[LINES[way, line, free - 1]], last = tile + 1, 0
            position[SCORE] += 2 << tile
        elif tile:
            position[LINES[way, line, free]], last, free = tile, tile, free + 1


@pl.game
class Twenty48:
    players, first_seat, shape, planes = 1, pl.CHANCE, (4, 4), 17
    moves = ("left", "right", "up", "down")
    moves += tuple(f"{tile}@{row}{column}" for row in "ABCD" for column in "1234" for tile in "24")
    max_plies = 300_000  # more than the longest game that is possible

    def setup(self):
        return [0] * 16 + [0, 2]

    def legal_moves(self, position, seat, out):
        count = 0
        for move in range(4, 36) if seat == pl.CHANCE else range(4):
            out[count] = move  # counted only if it is legal
            count += position[(move - 4) >> 1] == 0 if move >= 4 else can_slide(position, move)
        return count

    def chance(self, position, move):
        return 1 if move % 2 else 9

    def play(self, position, seat, move):
        if seat != pl.CHANCE:
            for line in range(4):
                slide(position, move, line)
            position[DUE] = 1
            return pl.ONGOING
        position[(move - 4) >> 1] = 1 + move % 2
        position[DUE] -= 1
        for way in range(4):
            if can_slide(position, way):
                return pl.ONGOING
        return 0 if position[:16].max() >= GOAL else pl.DRAW

    def next_seat(self, position, seat):
        return pl.CHANCE if position[DUE] else 0

    def points(self, position, seat):
        return position[SCORE]

    def features(self, position, cells, seat, out):
        """A plane for each tile, and one for the points so far."""
        for cell in range(16):
            out[min(cells[cell], 15), cell], out[16, cell] = 1, int(np.log2(1 + position[SCORE]))

    def draw(self, state, picture):
        picture.rows = picture.columns = ()
        for cell, power in enumerate(state.position[:16].tolist()):
            color = f"#ee{max(232 - 12 * power, 60):02x}{max(225 - 20 * power, 20):02x}"
            picture.cell(cell, size=0.92, color=color if power else "#cdc1b4", piece="none")
            picture.cell(cell, text=1 << power if power else "")
        picture.clicks = {way: [] for way in self.moves[:4]}
        picture.ending = f"nothing can slide, at {state.points[0]:,} points"
