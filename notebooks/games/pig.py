"""Pig: roll a die as often as you dare. Hold to bank the turn's total; a 1 loses it."""

import numpy as np
import plylab as pl

ROLL, HOLD = 0, 1  # the moves; those after them are the die's faces
TOTAL, WHOSE, LAST = 2, 3, 4  # in a position, after each seat's score


@pl.game
class Pig:
    shape = (3,)
    moves = ("roll", "hold", "1", "2", "3", "4", "5", "6")
    planes = 4
    max_plies = 2000  # since both could hold for ever

    def __init__(self, goal=100):
        self.goal = goal

    def setup(self):
        return np.array([0, 0, 0, 0, HOLD])

    def legal_moves(self, position, seat, out):
        if seat == pl.CHANCE:
            for face in range(6):
                out[face] = HOLD + 1 + face
            return 6
        out[0], out[1] = HOLD, ROLL
        return 1 if position[seat] + position[TOTAL] >= self.goal else 2

    def play(self, position, seat, move):
        position[LAST], face = move, move - HOLD
        if move == HOLD:
            position[seat] += position[TOTAL]
        if face > 1:
            position[TOTAL] += face
        elif move != ROLL:
            position[TOTAL], position[WHOSE] = 0, 1 - position[WHOSE]
        return seat if move == HOLD and position[seat] >= self.goal else pl.ONGOING

    def next_seat(self, position, seat):
        return pl.CHANCE if position[LAST] == ROLL else position[WHOSE]

    def features(self, position, cells, seat, out):
        """The mover's score, the other's and the total, each in four parts of a quarter of the goal."""
        for cell, points in enumerate((position[seat], position[1 - seat], position[TOTAL])):
            for part in range(4):
                out[part, cell] = (
                    min(max(4 * points - part * self.goal, 0), self.goal) * 25 // self.goal
                )
