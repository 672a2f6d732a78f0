"""YEN and the Hadron protocol."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import plylab as pl
import pytest
from helpers import random_line
from plylab.cli.main import main
from plylab.interop import hadron

YEN = {"size": 3, "turn": 0, "players": ["B", "R"], "layout": "B/BR/.R."}


def test_yen_both_ways():
    state = pl.Y(3).position("A1 B2 B1 C2")
    assert pl.yen.dumps(state) == '{"size":3,"turn":0,"players":["B","R"],"layout":"B/BR/.R."}'
    saved = "\ufeff" + json.dumps(YEN, indent=2).replace("\n", "\r\n") + "\r\n\r\n"
    assert pl.yen.loads(saved) == pl.yen.loads(saved.encode()) == state
    for state in random_line(pl.Y(8), 0):
        assert pl.yen.loads(pl.yen.dumps(state, players="xo")) == state


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layout": "B/BR"}, "2 rows"),
        ({"layout": "B/BRR/.R."}, "row 2"),
        ({"layout": "B/BX/.R."}, "each one of . B R"),
        ({"layout": "B/BB/.R."}, "3 and 1 pieces"),
        ({"layout": "B/BR/BRR"}, "seat 0 has won, yet"),
        ({"turn": 1}, "turn is 1"),
        ({"size": 27}, "size=27"),
        ({"players": ["B", "B"]}, "two different letters"),
    ],
)
def test_bad_yen(change, message):
    with pytest.raises(pl.InputError, match=message):
        pl.yen.loads(json.dumps(YEN | change))


def test_what_is_no_yen():
    for call, message in [
        (lambda: pl.yen.loads("B/BR"), "JSON"),
        (lambda: pl.yen.loads("[]"), 'no "size"'),
        (lambda: pl.yen.dumps(pl.Cube().start()), "Y only"),
    ]:
        with pytest.raises(pl.InputError, match=message):
            call()


@pytest.fixture
def table(monkeypatch):
    """Call it to start a game on loopback: it gives the verdict to come and the two clients."""
    monkeypatch.setattr(hadron, "SETTLE", 0)
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:

        def start(size, seconds=60):
            verdict = pool.submit(hadron.referee, server, pl.Hadron(size), seconds)
            return verdict, *(socket.create_connection(server.getsockname()) for _ in range(2))

        yield start


def heard(client):
    with client, client.makefile() as lines:
        return [line.strip() for line in lines if not line.startswith("MESSAGE")]


def test_the_referees_words(table):
    verdict, white, black = table(2)
    white.sendall(b"MOVE A1\r\n\r\nmove a2\n")
    black.sendall(b"MOVE B2\nMOVE B1\n")
    assert heard(white) == [
        "WELCOME White",
        "YOUR_TURN",
        "VALID_MOVE",
        "OPPONENT_MOVE B2",
        "YOUR_TURN",
        "VALID_MOVE",
        "OPPONENT_MOVE B1",
        "DEFEAT",
    ]
    assert heard(black)[:3] == ["WELCOME Black", "OPPONENT_MOVE A1", "YOUR_TURN"]
    assert verdict.result().winner == 1


@pytest.mark.parametrize(
    ("reply", "ending", "reason"),
    [
        (b"", "TIMEOUT", "no move within"),
        (b"MOVE A", "TIMEOUT", "no move within"),
        (b"MOVE Z9\n", "ILLEGAL_MOVE", "unreadable"),
        (b"\xff\x1b[2J\n", "ILLEGAL_MOVE", "not MOVE"),
        (b"A" * 5000, "ILLEGAL_MOVE", "longer than"),
        (None, None, "disconnected"),
    ],
    ids=["silent", "unfinished", "illegal", "garbled", "overlong", "gone"],
)
def test_a_bad_reply_loses_that_game_and_harms_nothing_else(table, reply, ending, reason):
    verdict, white, black = table(3, seconds=0.2 if ending == "TIMEOUT" else 60)
    if reply is None:
        white.close()
    else:
        white.sendall(reply)
        assert heard(white)[-1] == ending
    assert heard(black)[-1] == "VICTORY"
    assert verdict.result().winner == 1 and reason in verdict.result().reason
    assert verdict.result().reason.isprintable()
    verdict, white, black = table(1)
    white.sendall(b"MOVE A1\n")
    assert (heard(white)[-1], heard(black)[-1]) == ("VICTORY", "DEFEAT")


def test_the_commands_play_a_game(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("def first(state, rng):\n    return state.legal_moves[0]\n")
    command = [
        sys.executable,
        "-m",
        "plylab",
        "hadron",
        "referee",
        "--port",
        "0",
        "--size",
        "5",
        "--seconds",
        "60",
    ]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as referee,
        ThreadPoolExecutor(2) as pool,
    ):
        host, port = referee.stdout.readline().split()[-1].split(":")
        player = ["hadron", "player", "--port", port, "--size", "5", "--agent"]
        assert list(
            pool.map(
                main,
                [[*player, "MCTS(simulations=50)"], [*player, f"{tmp_path / 'mine.py'}:first"]],
            )
        ) == [0, 0]
        result = referee.stdout.read()
    assert host == "127.0.0.1"
    assert pl.Hadron(5).position(result.split("Moves:")[1]).is_over
    printed = capsys.readouterr().out
    assert "VICTORY" in printed and "DEFEAT" in printed
    assert main([*player, "Hyperion()"]) == main([*player, "print('hi')"]) == 1
