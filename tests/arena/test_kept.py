"""Matches and tournaments in a folder: resumed, extended, edited, damaged and killed."""

import csv
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import plylab as pl
import pytest
from authoring.test_turns import race
from formats import records
from helpers import ROOT, TIC_TAC_TOE, cell, interrupt, interrupt_after, wait_until
from hypothesis import given
from hypothesis import strategies as st
from plylab.arena.referee import Referee
from plylab.authoring.game import defined
from plylab.fingerprint import library
from plylab.store.game_records import Rows
from plylab.store.locks import writing

FOUR = pl.ConnectX()
PAIR = {"search": pl.MCTS(simulations=20), "chance": pl.Random()}
pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(forfeited|deterministic)")


@pytest.fixture
def played(monkeypatch):
    """The numbers of the games that are really played."""
    numbers, play = [], Referee._play
    monkeypatch.setattr(library, "require_as_loaded", lambda: None)
    monkeypatch.setattr(Referee, "_play", lambda self, n: numbers.append(n) or play(self, n))
    return numbers


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def untimed(result):
    return result.records.filter(regex="^(?!seconds)")


def test_a_match_is_extended_and_loaded_with_the_games_of_an_unbroken_run(tmp_path, played):
    pl.match(FOUR, PAIR, games=6, opening=2, folder=tmp_path)
    match = pl.match(FOUR, PAIR, games=20, opening=2, folder=tmp_path)
    assert sorted(played) == list(range(20))
    before = files(tmp_path)
    for same in (
        pl.load_match(tmp_path),
        pl.match(FOUR, PAIR, games=20, opening=2, folder=tmp_path),
    ):
        assert same.records.equals(match.records) and same.summary().equals(match.summary())
        assert same.lost_by("chance") == match.lost_by("chance") != [] and same.game == FOUR
    assert files(tmp_path) == before and len(played) == 20
    assert untimed(match).equals(untimed(pl.match(FOUR, PAIR, games=20, opening=2)))
    fewer = pl.match(FOUR, PAIR, games=4, opening=2, folder=tmp_path)
    assert len(fewer.games) == 4 and files(tmp_path)["games.csv"] == before["games.csv"]
    table = pd.read_csv(tmp_path / "games.csv", index_col="number").sort_index()
    assert list(table.seed.apply(int, base=16)) == list(match.records.seed)
    for name in ("seat0", "opening", "moves", "score1", "seconds0", "simulations1", "turns0"):
        assert list(table[name]) == list(match.records[name])


def test_an_interrupted_match_stays_marked_and_resumes(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        pl.match(FOUR, PAIR, games=10**5, seed=None, folder=tmp_path, on_progress=interrupt)
    cut = pl.interrupted()
    with pytest.warns(UserWarning, match="Interrupted"):
        loaded = pl.load_match(tmp_path)
    assert loaded.partial and loaded.games.equals(cut.games) and "planned" in loaded.summary()
    games = len(cut.games) + 20
    resumed = pl.match(FOUR, PAIR, games=games, seed=None, folder=tmp_path)
    assert not resumed.partial and resumed.records.seconds0[cut.games.index].equals(
        cut.records.seconds0
    )


KILLED = """
import os, sys, time
import plylab as pl
from plylab.arena.referee import Referee
from plylab.fingerprint import library
from concurrent.futures import ThreadPoolExecutor

agents = [pl.Random(), pl.Random()]
pl.match(pl.ConnectX(), agents, games=2, opening=2, executor=(pool := ThreadPoolExecutor(1)))
pool.shutdown()
library.digest("")
play = Referee.play

def announce(self, numbers):
    games = play(self, numbers)
    os.write(log, b"%d\\n" % numbers[0])
    return games

Referee.play, library.require_as_loaded = announce, lambda: None
for line in sys.stdin:  # a fork for each life spares it the compiling
    if not (child := os.fork()):
        log = os.open(line.strip(), os.O_WRONLY | os.O_CREAT)
        print(os.getpid(), flush=True)
        two = ThreadPoolExecutor(2)
        pl.match(pl.ConnectX(), agents, games=10**6, opening=2, folder=sys.argv[1], executor=two)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
@pytest.mark.filterwarnings("ignore:Interrupted")
def test_ten_kills_lose_no_finished_set_and_change_no_game(tmp_path):
    folder, kept, pipes = (
        tmp_path / "match",
        set(),
        dict.fromkeys(["stdin", "stdout"], subprocess.PIPE),
    )
    with subprocess.Popen([sys.executable, "-c", KILLED, folder], text=True, **pipes) as parent:
        for life, delay in enumerate(np.random.default_rng(0).uniform(0, 0.1, 10)):
            print(log := tmp_path / f"{life}.log", file=parent.stdin, flush=True)
            child = int(parent.stdout.readline())
            try:
                wait_until(lambda log=log: log.read_text().count("\n") > 2)
                time.sleep(delay)
            finally:
                os.kill(child, signal.SIGKILL)
            assert int(parent.stdout.readline()) == -signal.SIGKILL
            ended = set(map(int, log.read_text().split()))
            before, kept = kept, set(pl.load_match(folder).games.index)
            assert before < kept and not ended & before
            unkept = {number // 2 for number in ended - kept}
            assert len(unkept) <= 2  # each thread may have been about to write a set
    agents, games = [pl.Random(), pl.Random()], max(kept) + 11
    resumed = pl.match(FOUR, agents, games=games, opening=2, folder=folder)
    assert untimed(resumed).equals(untimed(pl.match(FOUR, agents, games=games, opening=2)))
    assert pd.read_csv(folder / "games.csv").number.is_unique


def test_a_line_that_a_crash_cut_short_is_played_again(tmp_path):
    agents = dict.fromkeys(["Zoë", "b"], pl.Random())
    match, path = pl.match(FOUR, agents, games=4, folder=tmp_path), tmp_path / "games.csv"
    whole = path.read_bytes()
    for end in (len(whole) - 1, len(whole) - 2, whole.rindex("ë".encode()) + 1, len(whole) - 150):
        path.write_bytes(whole[:end])
        assert pl.match(FOUR, agents, games=6, folder=tmp_path).games[:4].equals(match.games)
        assert len(pl.load_match(tmp_path).games) == len(pd.read_csv(path)) == 6


def test_a_test_resumes_to_the_same_verdict(tmp_path, played):
    options = {"stop": pl.SPRT(elo1=40), "folder": tmp_path}
    assert pl.match(FOUR, PAIR, games=10, **options).verdict is None
    test = pl.match(FOUR, PAIR, games=2000, **options)
    played.clear()
    for same in (pl.load_match(tmp_path), pl.match(FOUR, PAIR, games=2000, **options)):
        assert same.verdict is True and same.summary().equals(test.summary()) and not played
    assert test.evidence.equals(pl.match(FOUR, PAIR, games=2000, stop=options["stop"]).evidence)


def test_a_new_agent_plays_only_its_own_games(tmp_path, played):
    field = {"c": pl.Random(), "b": PAIR["search"], "a": pl.Random()}
    first = pl.tournament(FOUR, field, games=4, opening=1, folder=tmp_path / "grown")
    played.clear()
    field = {"b2": pl.Random()} | dict(reversed(field.items()))
    grown = pl.tournament(FOUR, field, games=4, opening=1, folder=tmp_path / "grown")
    assert len(played) == 3 * 4 and grown.matches["a", "c"].games.equals(
        first.matches["c", "a"].games
    )
    assert grown.games.moves.is_unique
    unbroken = pl.tournament(FOUR, field, games=4, opening=1, folder=tmp_path / "unbroken")
    assert untimed(grown).equals(untimed(unbroken))
    loaded = pl.load_tournament(tmp_path / "grown")
    assert loaded.ratings().equals(grown.ratings()) and loaded.records.equals(grown.records)
    mine = loaded.matches["b2", "b"].summary().score["b"]
    assert loaded.cross_table().loc["b", "b2"] == mine > 0.5
    played.clear()
    for agents, gauntlet, tables in (
        (field, "b", 3),
        ({"a": field["a"], "c": field["c"]}, None, 1),
    ):
        pl.tournament(
            FOUR, agents, games=4, opening=1, gauntlet=gauntlet, folder=tmp_path / "grown"
        )
        assert len(pl.load_tournament(tmp_path / "grown").matches) == tables and not played
    with pytest.raises(pl.StoredFileError, match=r"'b' has changed.* new name"):
        pl.tournament(FOUR, field | {"b": pl.Random()}, opening=1, folder=tmp_path / "grown")


def test_an_interrupted_gauntlet_is_loaded_as_partial(tmp_path):
    agents = dict.fromkeys("abc", pl.Random())
    pl.tournament(FOUR, agents, games=2, gauntlet="a", folder=tmp_path)
    with interrupt_after(0.5), pytest.raises(KeyboardInterrupt):
        pl.tournament(FOUR, agents, games=10**5, gauntlet="a", folder=tmp_path)
    with pytest.warns(UserWarning, match="Interrupted: .* of 200000"):
        loaded = pl.load_tournament(tmp_path)
    assert loaded.ratings().planned.to_dict() == {"a": 2 * 10**5, "b": 10**5, "c": 10**5}


def test_batches_are_the_same_however_a_match_was_extended(tmp_path, monkeypatch):
    def pick_all(self, states, seeds):
        """Like a network, but far more so, it moves by who else is in its batch."""
        return [state.legal()[sum(seeds) % len(state.legal())] for state in states]

    pick_all.__module__, agents = pl.Random.__module__, [pl.Random(), pl.Random()]
    monkeypatch.setattr(library, "require_as_loaded", lambda: None)
    monkeypatch.setattr(pl.Random, "pick_all", pick_all)
    monkeypatch.setattr(pl.Random, "batched", True)
    for games in (4, 50, 60):
        extended = pl.match(FOUR, agents, games=games, folder=tmp_path / "extended")
    assert extended.games.equals(pl.match(FOUR, agents, games=60, folder=tmp_path / "once").games)
    assert not extended.games[:4].equals(pl.match(FOUR, agents, games=4).games)


def test_a_network_is_known_by_its_weights(tmp_path):
    agents = [pl.AlphaZero.pretrained(FOUR, simulations=4), pl.Random()]
    row = pl.match(FOUR, agents, games=2, folder=tmp_path).records.iloc[0]
    assert 0 < row.turns0 * 3 <= row.simulations0 <= row.turns0 * 4 and row.simulations1 == 0
    agents[0] = pl.AlphaZero.pretrained(FOUR, simulations=4)
    pl.match(FOUR, agents, games=2, folder=tmp_path)
    next(agents[0].network.parameters()).data += 1
    with pytest.raises(pl.StoredFileError, match="has changed"):
        pl.match(FOUR, agents, games=2, folder=tmp_path)


@pytest.mark.parametrize("players", [1, 5])
def test_games_of_chance_for_any_number_are_tested_and_kept(tmp_path, players):
    game = race(players, 2 * players)
    agents = {"best": lambda state, rng: "1"} | {f"R{n}": pl.Random() for n in range(players - 1)}
    options = {"games": 6000, "opening": 1, "stop": pl.SPRT(elo1=150)}
    test, loaded = pl.match(game, agents, folder=tmp_path, **options), pl.load_match(tmp_path)
    assert test.verdict is loaded.verdict is (players == 1)
    assert loaded.records.equals(test.records) and loaded.by_seat().equals(test.by_seat())
    assert {opening.split()[0] for opening in loaded.records.opening} <= {"heads", "tails"}


BOT = "DEPTH = 1\ndef bot(state, rng):\n    return rng.choice(state.legal_moves[:DEPTH + 3])"


def test_an_edited_agent_is_noticed_and_a_comment_is_not(tmp_path):
    def play(source):
        return pl.match(FOUR, [cell(source)["bot"], pl.Random()], games=2, folder=tmp_path)

    play(BOT)
    before = files(tmp_path)
    play(BOT + "  # a remark")
    for edited in (BOT.replace("= 1", "= 2"), BOT.replace("+ 3", "+ 4")):
        with pytest.raises(pl.StoredFileError, match="the agent 'bot' has changed"):
            play(edited)
    with pytest.raises(pl.InputError, match=r"agent 'bot' cannot be kept.*DEPTH.*generator"):
        play(BOT.replace("= 1", "= (n for n in [1])"))
    assert files(tmp_path) == before


def test_a_users_game_is_needed_only_for_a_board_and_an_edit_is_noticed(tmp_path, monkeypatch):
    agents, game = dict.fromkeys("ab", pl.Random()), cell(TIC_TAC_TOE)["TicTacToe"]()
    start = [game.start(), game.from_board("X..\n.O.\n...")]
    match = pl.match(game, agents, games=8, start=start, folder=tmp_path)
    loaded = pl.load_match(tmp_path)
    assert pl.Board(loaded.games.iloc[2]).state.is_over and loaded.games.diagram.nunique() == 2
    assert loaded.lost_by("a") == match.lost_by("a")
    monkeypatch.setattr("plylab.arena.records._labeled", {})
    monkeypatch.delitem(defined, "TicTacToe")
    loaded = pl.load_match(tmp_path)
    assert loaded.records.equals(match.records) and repr(loaded) == repr(match)
    with pytest.raises(pl.InputError, match="no game TicTacToe is defined"):
        pl.Board(loaded.games.iloc[0])
    edited = cell(TIC_TAC_TOE.replace("            return seat", "            return 1 - seat"))
    with pytest.raises(pl.InputError, match="other rules"):
        loaded.lost_by("a")
    with pytest.raises(pl.StoredFileError, match="other rules"):
        pl.match(edited["TicTacToe"](), agents, folder=tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed=0"),
        ({"opening": 1}, "opening=0"),
        ({"game": pl.ConnectX(inarow=5)}, "inarow=4"),
        ({"start": ["4"]}, "another start="),
        ({"agents": dict(reversed(PAIR.items()))}, "in that order"),
        ({"agents": PAIR | {"search": pl.MCTS(simulations=21)}}, "'search' has changed"),
    ],
)
def test_another_experiment_is_refused(tmp_path, change, message):
    pl.match(FOUR, PAIR, games=2, folder=tmp_path)
    before = files(tmp_path)
    with pytest.raises(pl.StoredFileError, match=message):
        pl.match(**{"game": FOUR, "agents": PAIR, "folder": tmp_path} | change)
    assert files(tmp_path) == before


def test_the_wrong_folder_is_refused(tmp_path):
    with pytest.raises(pl.StoredFileError, match="holds no match"):
        pl.load_match(tmp_path)
    with pytest.raises(pl.InputError, match="shorter opening"):  # this binds the folder to nothing
        pl.match(FOUR, PAIR, games=2, opening=42, folder=tmp_path)
    pl.match(FOUR, PAIR, games=2, folder=tmp_path)
    with pytest.raises(pl.StoredFileError, match=r"use pl\.load_match"):
        pl.load_tournament(tmp_path)
    with pytest.raises(pl.StoredFileError, match="holds a match"):
        pl.tournament(FOUR, PAIR, folder=tmp_path)
    with pytest.raises(pl.StoredFileError, match="cannot be written"):
        pl.match(FOUR, PAIR, folder=tmp_path / "games.csv")
    with writing(tmp_path):
        assert len(pl.load_match(tmp_path).games) == 2
        with pytest.raises(pl.StoredFileError, match="being written"):
            pl.match(FOUR, PAIR, folder=tmp_path)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it limits the size of files")
def test_a_full_disk_ends_the_match_and_damages_nothing(tmp_path):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises(pl.StoredFileError, match=r"games\.csv cannot be written"):
            pl.match(FOUR, PAIR, games=100, folder=tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert pl.match(FOUR, PAIR, folder=tmp_path).games.equals(pl.match(FOUR, PAIR).games)


@pytest.fixture
def sample(tmp_path):
    records.tournament(tmp_path / "sample", 4)
    return tmp_path / "sample"


@pytest.mark.parametrize("version", records.FOLDERS)
def test_every_format_opens_whole(version):
    loaded = pl.load_tournament(folder := records.FOLDERS[version])
    table = pd.read_csv(folder / "games.csv")
    assert len(loaded.games) == 12 and sorted(loaded.games.moves) == sorted(table.moves)
    assert 'RuntimeError: too "long",\nby far' in set(loaded.games.reason)
    assert set(loaded.ratings().index) == {"NA", 'Zoë, "the search"', "=1+1"}
    assert set(table.seat0) == {"'NA", 'Zoë, "the search"', "'=1+1"}
    assert all(pl.Board(row).state.history for row in loaded.games.itertuples())


def test_an_earlier_releases_folder_is_not_extended(tmp_path):
    before = files(folder := shutil.copytree(records.FOLDERS[1], tmp_path / "old"))
    with pytest.raises(pl.StoredFileError, match=r"earlier release.*pl\.load_tournament opens"):
        records.tournament(folder, 6)
    assert files(folder) == before


def test_a_time_that_a_spreadsheet_has_rounded_is_no_damage(sample):
    before = untimed(pl.load_tournament(sample))
    by_pandas(float_format="%.2E")(sample / "games.csv")
    assert untimed(pl.load_tournament(sample)).equals(before)


def test_the_shipped_tournaments_are_whole_and_todays_code_gives_their_games(tmp_path):
    shipped = {
        path.name: pl.load_tournament(path) for path in (ROOT / "data/tournaments").iterdir()
    }
    assert len(shipped) == 5 and not any(each.partial for each in shipped.values())
    agents = {"MCTS(100)": pl.MCTS(simulations=100), "MCTS(1000)": pl.MCTS(simulations=1000)}
    again = pl.tournament(FOUR, agents, games=48, opening=2, seed=7, folder=tmp_path)
    kept = shipped["connect-four-seed-7"].matches[tuple(agents)]
    assert untimed(again.matches[tuple(agents)]).equals(untimed(kept))


def by_pandas(**options):
    return lambda path: (
        pd.read_csv(path).sort_values("moves").to_csv(path, **{"index": False} | options)
    )


def replacing(old, new):
    return lambda path: path.write_bytes(path.read_bytes().replace(old, new, 1))


@pytest.mark.parametrize(
    "save",
    [
        by_pandas(),
        by_pandas(encoding="utf-8-sig", lineterminator="\r\n", float_format="%.5E"),
        by_pandas(quoting=csv.QUOTE_ALL, lineterminator="\r"),
        replacing(b"\n", b"\n,,,\n\n"),
    ],
)
def test_a_file_that_was_saved_again_reads_the_same(sample, save):
    before = pl.load_tournament(sample).records
    save(sample / "games.csv")
    assert pl.load_tournament(sample).records.equals(before)
    assert records.tournament(sample, 6).records.equals(pl.load_tournament(sample).records)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("games.csv", by_pandas(sep=";"), "with commas"),
        ("games.csv", by_pandas(index=True), "no other columns"),
        ("games.csv", by_pandas(encoding="utf-16"), "UTF-8"),
        ("games.csv", by_pandas(encoding="cp1252"), r"line \d+ is not UTF-8"),
        ("games.csv", replacing(b",1.0,", b",0.9,"), r"line \d+ .* spreadsheet rounds"),
        ("games.csv", replacing(b",win,", b",draw,"), r"line \d+ has changed"),
        ("games.csv", replacing(b"\n", b'\n"\0'), "line 2 has changed"),
        ("games.csv", lambda path: path.write_bytes(b""), "first line"),
        ("about.json", replacing(b'"seed": 3', b'"seed": 4'), "has changed"),
        ("about.json", replacing(b"{", b""), "damaged"),
        ("about.json", lambda path: path.write_text("[]"), "fields are missing"),
        ("about.json", lambda path: path.unlink(), "No such file"),
        ("about.json", replacing(b'"format": 2', b'"format": 3'), "upgrade plylab"),
    ],
)
def test_a_damaged_file_is_named_and_left_alone(sample, name, damage, message):
    damage(sample / name)
    before = files(sample)
    for use in (pl.load_tournament, records.tournament):
        with pytest.raises(pl.StoredFileError, match=f"{name} .*{message}"):
            use(sample)
    assert files(sample) == before


@given(
    st.lists(
        st.text(st.characters()) | st.sampled_from(["NA", "007", "'", "\\u000a", "x" * 200_000])
    )
)
def test_any_text_survives(tmp_path_factory, texts):
    rows = Rows(tmp_path_factory.mktemp("rows"), {"text": str}, "", ())
    with rows.appending() as append:
        append([{"text": text} for text in texts])
    assert [row["text"] for row in rows.read()] == texts
    table = pd.read_csv(rows.path)
    assert table.text.isna().tolist() == [not text for text in texts]
