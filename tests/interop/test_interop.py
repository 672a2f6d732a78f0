"""YEN and the Hadron protocol."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from types import SimpleNamespace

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


def test_yen_is_read_as_yovi_reads_it():
    state = pl.Y(3).position("A1 B2 B1 C2")
    for change in ({"players": ["R", "B"]}, {"turn": 1}):
        assert pl.yen.loads(json.dumps(YEN | change)) == state
    assert pl.yen.loads(json.dumps(YEN | {"layout": "./B./..."})) == pl.Y(3).position("B1")
    assert json.loads(pl.yen.dumps(state, players="RB")) == YEN | {"players": ["R", "B"]}
    for state in random_line(pl.Y(4), 0):
        assert pl.yen.loads(pl.yen.dumps(state, players="RB")) == state


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layout": "B/BR"}, "2 rows"),
        ({"layout": "B/BRR/.R."}, "row 2"),
        ({"layout": "B/BX/.R."}, "each one of . B R"),
        ({"layout": "B/BB/.R."}, "3 and 1 pieces"),
        ({"layout": "B/BR/BRR"}, "seat 0 has won, yet"),
        ({"turn": 1, "players": "xo", "layout": "x/xo/.o."}, "turn is 1"),
        ({"players": ["R", "B"], "layout": "R/../..."}, "with B as seat 0.* 0 and 1 pieces"),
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


def test_the_referee_waits_before_each_welcome(table, monkeypatch):
    events, send = [], hadron.Line.send
    monkeypatch.setattr(hadron, "time", SimpleNamespace(sleep=events.append, monotonic=monotonic))
    monkeypatch.setattr(hadron, "SETTLE", "wait")
    monkeypatch.setattr(hadron.Line, "send", lambda *args: (events.append(args[1]), send(*args)))
    verdict, white, black = table(1)
    white.sendall(b"MOVE A1\n")
    heard(white), heard(black), verdict.result()
    assert events[:4] == ["wait", "WELCOME White", "wait", "WELCOME Black"]


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("MESSAGE All players connected\nVICTORY", "VICTORY"),
        ("MESSAGE Good luck\nOPPONENT_MOVE A1\nTIMEOUT", "TIMEOUT"),
        ("OPPONENT_MOVE A1\nMESSAGE Black is late\nTIMEOUT", "TIMEOUT: Black is late"),
    ],
)
def test_the_player_prints_no_reason_but_that_of_the_end(capsys, script, printed):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        options = ["--port", str(server.getsockname()[1]), "--size", "3", "--agent", "Random()"]
        status = pool.submit(main, ["hadron", "player", *options])
        server.settimeout(120)
        with server.accept()[0] as connection:
            connection.sendall(f"WELCOME Black\n{script}\n".encode())
            assert status.result() == 0
    assert capsys.readouterr().out == printed + "\n"


def test_the_commands_play_a_game(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "beside.py").write_text("def first(state, rng):\n    return state.legal_moves[0]\n")
    (tmp_path / "mine.py").write_text("from beside import first\n")
    options = ["hadron", "referee", "--port", "0", "--size", "5", "--seconds", "60"]
    command = [sys.executable, "-m", "plylab", *options]
    with (
        ThreadPoolExecutor(2) as pool,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as referee,
    ):
        try:
            host, port = referee.stdout.readline().split()[-1].split(":")
            for variable in ("HOME", "USERPROFILE"):
                monkeypatch.setenv(variable, str(tmp_path))
            player = ["hadron", "player", "--port", port, "--size", "5", "--agent"]
            for agent, message in [("Hyperion()", "Cube only"), ("print('hi')", "no agent print")]:
                assert main([*player, agent]) == 1
                assert message in capsys.readouterr().err
            agents = ["~/mine.py:first", "MCTS(simulations=50)"]
            assert all(status == 0 for status in pool.map(main, [[*player, a] for a in agents]))
            result = referee.stdout.read()
        finally:
            referee.kill()
    assert host == "127.0.0.1"
    state = pl.Hadron(5).position(result.split("Moves:")[1])
    reason = f"{hadron.COLORS[1 - state.winner]} has no move left"
    printed = capsys.readouterr().out
    assert f"VICTORY: {reason}" in printed and f"DEFEAT: {reason}" in printed
