"""Programs as agents: they play, forfeit when they misbehave, and are never left running."""

import pickle
import subprocess
import sys
import threading
from _thread import interrupt_main

import plylab as pl
import psutil
import pytest
from helpers import wait_until
from plylab.fingerprint.values import fingerprint
from plylab.jobs.interrupts import all_or_nothing

FOUR, ULTIMATE = pl.ConnectX(), pl.UltimateTicTacToe()
# Each bot starts a child, and notes both of their ids.
START = """
import os, subprocess, sys, time
quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
child = subprocess.Popen(["sleep", "300"], start_new_session={apart}, **quiet)
with open("ids", "a") as file:
    print(os.getpid(), child.pid, file=file)
"""
FIRST = "while True:\n    history, legal = input(), input().split()\n    print(legal[0])"
# It keeps its own board from what it is told, and holds the offered cells against that.
CODINGAME = """
taken = []
while True:
    last = tuple(map(int, input().split()))
    assert last != (-1, -1) or not taken
    taken.append(last)
    cells = [tuple(map(int, input().split())) for _ in range(int(input()))]
    assert not set(cells) & set(taken)
    sent_to = (last[0] % 3, last[1] % 3)
    boards = {(row // 3, column // 3) for row, column in cells}
    assert last == (-1, -1) or sent_to not in boards or boards == {sent_to}
    taken.append(max(cells))
    print(*max(cells), "good luck")
"""


@pytest.fixture
def bot(workspace):
    def write(body, apart=False):
        (workspace / "bot.py").write_text(START.format(apart=apart) + body)
        return [sys.executable, "-S", "bot.py"]

    return write


def started():
    with open("ids", "a+") as file:
        file.seek(0)
        return list(map(int, file.read().split()))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_all_gone():
    assert started()
    wait_until(lambda: not any(map(is_running, started())), 30)


def play(agent, other=None, game=FOUR, **options):
    return pl.match(game, [agent, other or pl.Random()], games=2, progress=False, **options)


@pytest.mark.parametrize("apart", [False, True])
def test_a_program_plays_one_run_for_each_game(bot, apart):
    agent = pickle.loads(pickle.dumps(pl.program(bot(FIRST, apart), seconds=60)))
    match, same = play(agent), play(lambda state, rng: state.legal_moves[0])
    assert match.games.moves.tolist() == same.games.moves.tolist() and not match.notices
    assert (agent.name, len(started())) == ("bot", 4)
    assert agent.choose(FOUR.position("111111")) == "2"
    assert_all_gone()


@pytest.mark.parametrize("opening", [0, 5])
def test_codingames_protocol(bot, opening):
    agent = pl.codingame(bot(CODINGAME), seconds=60, first_seconds=60)
    assert not play(agent, game=ULTIMATE, opening=opening).notices
    assert [agent.choose(ULTIMATE.position(m)) for m in ("", "13", "55 54 42")] == [
        "99",
        "39",
        "29",
    ]
    with pytest.raises(pl.InputError, match="UltimateTicTacToe only"):
        play(agent)
    assert_all_gone()


def test_codingames_cells_come_shuffled_by_the_seed(bot):
    first = bot(CODINGAME.replace("max(cells)", "cells[0]"))
    agent = pl.codingame(first, seconds=60, first_seconds=60)
    moves = [agent.choose(ULTIMATE.start(), seed=seed) for seed in (0, 1, 2, 0)]
    assert len(set(moves)) == 3 and moves[0] == moves[3]


def test_a_protocol_of_ones_own_with_several_lines(bot):
    def protocol(state, ask, known):
        line = ask(f"go {known}")
        while not line.startswith("best"):
            line = ask("")
        return line.split()[1]

    command = bot("while True:\n    print(f'info\\ninfo\\nbest {int(input()[3:]) + 1}')")
    player = pl.program(command, protocol=protocol, seconds=60).for_game()
    assert [player.choose(FOUR.position(moves)) for moves in ("", "17")] == ["1", "2"]


@pytest.mark.parametrize(
    ("body", "seconds", "reason"),
    [
        ("print(4)\ntime.sleep(300)", 0.1, "no answer within 0.1 s"),
        ("print(4)\nwhile True: print('x' * 999, file=sys.stderr)", 0.1, "no answer.*xxx"),
        ("raise ValueError('oh dear')", 60, "ended.*ValueError: oh dear"),
        ("while True: print(end='4' * 999)", 60, "more than 4,096 bytes"),
        ("while True: print('hello')", 60, '"hello".*unreadable'),
        ("os.write(1, b'\\xff\\n')\ntime.sleep(300)", 60, "unreadable"),
    ],
)
def test_a_program_that_misbehaves_forfeits(bot, body, seconds, reason):
    with pytest.warns(UserWarning, match=reason):
        match = play(pl.program(bot(body), seconds=seconds, first_seconds=60))
    assert match.summary().score["bot"] == 0
    assert_all_gone()


def test_a_program_that_never_reads_cannot_block_us(bot):
    command = bot("time.sleep(300)")
    agent = pl.program(command, protocol=lambda s, ask, k: ask("x" * 10**6), first_seconds=0.1)
    with pytest.raises(Exception, match="no answer"):
        agent.choose(FOUR.start())


def test_an_error_whose_traceback_is_kept_leaves_nothing_running(bot):
    def faulty(state, rng):
        if state.history:
            raise pl.RulesError("a fault")
        return "4"

    with pytest.raises(pl.RulesError) as kept:
        play(pl.program(bot(FIRST), seconds=60), faulty)
    assert_all_gone()
    assert kept.tb


def test_interrupt_leaves_nothing_running(bot):
    agent = pl.program(bot("time.sleep(300)"), seconds=300)
    threading.Thread(target=lambda: (wait_until(started), interrupt_main())).start()
    with pytest.raises(KeyboardInterrupt) as kept, all_or_nothing():
        play(agent)
    assert_all_gone()
    assert kept.tb


def test_a_board_and_an_environment_end_their_programs(bot):
    agent = pl.program(bot(FIRST), seconds=60)
    board = pl.Board(FOUR.position("27272"), ["human", agent])
    wait_until(lambda: len(board.state.history) == 6)
    board.play("2")
    assert_all_gone()
    env = pl.gymnasium_env(FOUR, agent, seat=1)
    env.reset()
    assert is_running(started()[-1])
    env.close()
    assert_all_gone()


def test_a_killed_python_leaves_nothing_running(bot):
    command = bot("time.sleep(300)")
    code = (
        f"from plylab.interop.programs import Process; Process({command}, '.', {{}}).ask('', 300)"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as kernel:
        try:
            wait_until(started)
        finally:
            kernel.kill()
    assert_all_gone()


def test_an_edited_program_is_noticed(bot):
    agent = pl.program(bot(FIRST))
    before = fingerprint(agent)
    assert before == fingerprint(pl.program(bot(FIRST)))
    bot(FIRST.replace("[0]", "[-1]"))
    assert before != fingerprint(agent)


@pytest.mark.parametrize("command", ["", "./no-such-bot", "python 'open", None, [3]])
def test_bad_commands(command):
    with pytest.raises(pl.InputError, match="give"):
        pl.program(command)
