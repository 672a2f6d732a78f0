"""Pig: roll a die as often as you dare. Hold to bank the turn's total; a 1 loses it."""

import numpy as np
import plylab as pl

ROLL, HOLD = 0, 1  # the moves; those after them are the die's faces
TOTAL, WHOSE, ROLLING = 2, 3, 4  # in a position, after each seat's score


@pl.game
class Pig:
    shape = (3,)
    moves = ("roll", "hold", "1", "2", "3", "4", "5", "6")
    planes = 4
    max_plies = 2000  # since both could hold for ever

    def __init__(self, goal=100):
        self.goal = goal

    def setup(self):
        return np.array([0, 0, 0, 0, 0])

    def legal_moves(self, position, seat, out):
        if seat == pl.CHANCE:
            for face in range(6):
                out[face] = HOLD + 1 + face
            return 6
        out[0], out[1] = HOLD, ROLL
        return 1 if position[seat] + position[TOTAL] >= self.goal else 2

    def play(self, position, seat, move):
        position[ROLLING], face = move == ROLL, move - HOLD
        if move == HOLD:
            position[seat] += position[TOTAL]
        if face > 1:
            position[TOTAL] += face
        elif move != ROLL:
            position[TOTAL], position[WHOSE] = 0, 1 - position[WHOSE]
        return seat if move == HOLD and position[seat] >= self.goal else pl.ONGOING

    def next_seat(self, position, seat):
        return pl.CHANCE if position[ROLLING] else position[WHOSE]

    def points(self, position, seat):
        return position[seat]

    def features(self, position, cells, seat, out):
        """The mover's score, the other's and the total, each in four quarters of the goal."""
        for cell, points in enumerate((position[seat], position[1 - seat], position[TOTAL])):
            for part in range(4):
                out[part, cell] = (
                    min(max(4 * points - part * self.goal, 0), self.goal) * 25 // self.goal
                )

    def draw(self, state, picture):
        """Each score with its way to the goal, and between them the die and the turn's total."""
        total, whose, last = *state.position[TOTAL:ROLLING], (HOLD, *state.played)[-1]
        for seat, score in enumerate(state.position[:2]):
            picture.cell(seat, at=(0, 4 * seat), size=1.4, color=seat, text=score)
            picture.text((-1, 4 * seat), ("Red", "Blue")[seat], color=seat)
            row, share = 1.6 + 0.4 * seat, min(score / self.goal, 1)
            picture.line((row, -0.6), (row, 4.6), width=0.2, color="#d8d2c4")
            picture.line((row, -0.6), (row, 5.2 * share - 0.6), width=0.2, color=seat)
        picture.cell(TOTAL, at=(0.7, 2), shape="round", size=(0.8, 1.4), color=whose)
        picture.cell(TOTAL, text=f"+{total}")
        picture.text((-0.6, 2), "□□⚀⚁⚂⚃⚄⚅"[last], size=1.6)
        picture.status = f"First to {self.goal}"
