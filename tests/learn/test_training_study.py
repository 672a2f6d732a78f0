"""Training as a study: training on, other weights, a run's games, one's own loss, given games."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import plylab as pl
import pytest
import torch
from helpers import ROOT, cell, minimax
from plylab.learn import trainer
from plylab.notation import read_state
from release import pins

GAME = pl.Y(3)
TINY = {"iterations": 2, "games": 8, "width": 8, "blocks": 1, "batch_size": 16, "test_games": 0}
ZERO = pl.AlphaZeroConfig(**TINY, window=2, simulations=8, opening=1, network="mlp", reuse=6)
ZERO = ZERO.for_game(GAME)
DQN = pl.DQNConfig(**TINY, window=2, opponents=("self", "random"))
both = pytest.mark.parametrize("config", [ZERO, DQN], ids=["zero", "dqn"])


def files(folder):
    return json.loads((folder / "run.json").read_text())["run"]["files"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def same_weights(first, second):
    pairs = zip(first.network.parameters(), second.network.parameters(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def interrupted(at, config, folder, **options):
    def stop(run):
        if len(run.log) == at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pl.train(GAME, config, folder=folder, on_progress=stop, **options)
    return pl.interrupted()


@both
def test_a_run_trains_on_alike_wherever_it_was_interrupted(tmp_path, config):
    longer = replace(config, iterations=5)
    first = pl.train(GAME, config, folder=tmp_path / "whole")
    whole = pl.train(GAME, longer, folder=tmp_path / "whole")
    assert whole.log[:2].equals(first.log) and len(whole.log) == 5 and not whole.partial
    interrupted(1, config, tmp_path / "parts")
    part = interrupted(3, longer, tmp_path / "parts")
    assert part.partial and "3 of 5" in repr(pl.load_run(tmp_path / "parts"))
    pl.train(GAME, longer, folder=tmp_path / "parts")
    recorded = pl.load_run(tmp_path / "parts")
    for iterations in recorded.stages:
        again = replace(recorded.config, iterations=iterations)
        pl.train(recorded.game, again, folder=tmp_path / "again", seed=recorded.seed)
    assert recorded.stages == (2, 5)
    assert files(tmp_path / "whole") == files(tmp_path / "parts") == files(tmp_path / "again")


def test_added_iterations_have_the_rates_of_a_run_that_long(tmp_path):
    steady = replace(ZERO, cyclical_rate=False, batch_size=512)  # one step an iteration
    pl.train(GAME, steady, folder=tmp_path)
    rates = pl.train(GAME, replace(steady, iterations=6), folder=tmp_path).log.learning_rate
    shares = np.array([0 / 2, 1 / 2, 2 / 6, 3 / 6, 4 / 6, 5 / 6])
    assert rates.tolist() == pytest.approx(0.55 * 4e-3 * (0.55 + 0.45 * np.cos(np.pi * shares)))


def test_the_call_of_an_earlier_stage_gives_that_stage(tmp_path):
    first = pl.train(GAME, ZERO, folder=tmp_path)
    agent, games = first.agent(), first.games()
    pl.train(GAME, replace(ZERO, iterations=4), folder=tmp_path)
    before, again = contents(tmp_path), pl.train(GAME, ZERO, folder=tmp_path)
    assert again.log.equals(first.log) and (again.config, again.stages) == (ZERO, (2,))
    assert same_weights(again.agent(), agent) and again.games().equals(games)
    with pytest.raises(pl.StoredFileError, match="its iterations is 4, not 3"):
        pl.train(GAME, replace(ZERO, iterations=3), folder=tmp_path)
    assert contents(tmp_path) == before


def test_a_stage_that_has_not_begun_can_be_taken_back(tmp_path, monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    pl.train(GAME, ZERO, folder=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(trainer.running, "run_all", interrupt)
        assert interrupted(None, replace(ZERO, iterations=300), tmp_path).partial
    assert pl.train(GAME, replace(ZERO, iterations=3), folder=tmp_path).stages == (2, 3)


def test_a_finished_run_of_the_release_trains_on_and_an_export_does_not(tmp_path):
    game, config = pins.RUNS["finished"]
    folder = shutil.copytree(pins.HERE / "finished", tmp_path / "run")
    old = pl.load_run(folder)
    with pytest.raises(pl.InputError, match="keeps no games"):
        old.games()
    run = pl.train(game, replace(config, iterations=4), folder=folder)
    assert run.log[:3].equals(old.log) and set(run.games().iteration) == {4}
    run.export(tmp_path / "shared")
    before = contents(tmp_path / "shared")
    with pytest.raises(pl.StoredFileError, match=r"only weights.*weights="):
        pl.train(game, replace(config, iterations=5), folder=tmp_path / "shared")
    assert contents(tmp_path / "shared") == before


def test_a_run_starts_from_the_weights_of_another_and_is_bound_to_them(tmp_path):
    parent, folder = pl.train(GAME, ZERO, folder=tmp_path / "parent"), tmp_path / "child"
    interrupted(1, ZERO, folder, weights=parent)
    grown = pl.train(GAME, replace(ZERO, iterations=3), folder=tmp_path / "parent")
    for weights, cause in [(grown, "has changed"), (None, "with weights=<AlphaZero run")]:
        with pytest.raises(pl.StoredFileError, match=cause):
            pl.train(GAME, ZERO, folder=folder, weights=weights)
    with pytest.raises(pl.StoredFileError, match="without weights="):
        pl.train(GAME, ZERO, folder=tmp_path / "parent", weights=parent)
    child = pl.train(GAME, ZERO, folder=folder, weights=grown.agent(iteration=2))
    assert same_weights(child.agent(iteration=0), parent.agent())
    assert not same_weights(child.agent(), parent.agent())
    digest = files(tmp_path / "parent")["weights-0002.safetensors"]
    assert pl.load_run(folder).inputs["weights"]["digest"] == digest
    for config, weights, cause in [
        (replace(ZERO, width=4), parent, "do not fit.*size mismatch"),
        (ZERO, "parent", "pl.load_run"),
    ]:
        with pytest.raises(pl.InputError, match=cause):
            pl.train(GAME, config, folder=tmp_path / "bad", weights=weights)
    assert not (tmp_path / "bad/run.json").exists()


def test_cpu_time_counts_once_on_threads_and_also_on_other_processes(tmp_path, monkeypatch):
    ticks = iter(range(0, 6000, 60))
    monkeypatch.setattr(trainer.time, "process_time", lambda: 0)
    monkeypatch.setattr(trainer.time, "thread_time", lambda: next(ticks))
    with ThreadPoolExecutor(1) as pool:
        here = pl.train(GAME, ZERO, folder=tmp_path / "here", executor=pool)
        play = trainer._play
        monkeypatch.setattr("plylab.fingerprint.library.require_as_loaded", lambda: None)
        monkeypatch.setattr(trainer, "_play", lambda *given: play(*given[:-2], -1, given[-1]))
        abroad = pl.train(GAME, ZERO, folder=tmp_path / "abroad", executor=pool)
    assert here.log.cpu_minutes.tolist() == [0, 0] and abroad.log.cpu_minutes.tolist() == [2, 4]


@both
def test_a_run_gives_the_games_behind_its_examples(tmp_path, config):
    pl.train(GAME, replace(config, iterations=3), folder=tmp_path / "run")
    run = pl.load_run(tmp_path / "run")
    games, agent = run.games(), run.agent()
    assert games.iteration.tolist() == [1] * 8 + [2] * 8 + [3] * 8
    assert games.groupby("iteration").plies.mean().tolist() == run.log.game_length.tolist()
    assert (run.log.cpu_minutes.diff().dropna() > 0).all()
    seen = []
    for _, row in run.games(iteration=3).iterrows():
        end = GAME.position(row.moves)
        assert end.is_over and end.winner == row.winner and row.moves.startswith(row.opening)
        learned = end.line()[len(row.opening.split()) : -1]
        seen += [agent.features(s) for s in learned if row[f"seat{s.player}"] == "self"]
    kept = run.examples(iteration=3)["features"].astype(np.float32)
    assert sorted(map(np.ndarray.tobytes, seen)) == sorted(map(np.ndarray.tobytes, kept))
    assert len(run.examples()["features"]) == run.log.positions[1:].sum()
    with pytest.raises(pl.InputError, match="examples of iterations 2 to 3"):
        run.examples(iteration=1)

    run.export_games(tmp_path / "records")
    records, columns = pl.load_match(tmp_path / "records"), ["moves", "opening", "winner", "game"]
    assert records.records[columns].equals(games[columns])
    assert records.summary().wins.tolist() == [(games.winner == seat).sum() for seat in (0, 1)]
    with pytest.raises(pl.InputError, match="not empty"):
        run.export_games(tmp_path / "records")
    board = pl.Board(games.iloc[5])
    assert " ".join(board.state.history) == games.moves[5]
    board.close()


LOSS = re.search(r"def my_loss.*?}\n", (ROOT / "docs/training.md").read_text(), re.DOTALL)[0]


def my_loss(old="", new=""):
    return cell(LOSS.replace(old, new), torch=torch)["my_loss"]


def test_the_loss_in_the_docs_is_the_default_and_a_run_outlives_no_edit_of_it(tmp_path):
    usual, folder = pl.train(GAME, ZERO, folder=tmp_path / "usual"), tmp_path / "own"
    interrupted(1, ZERO, folder, loss=my_loss())
    before, edited = contents(folder), my_loss("2 * value", "3 * value")
    for loss, cause in [(edited, "loss=my_loss, and this loss= is another"), (None, "loss=my_")]:
        with pytest.raises(pl.StoredFileError, match=cause):
            pl.train(GAME, ZERO, folder=folder, loss=loss)
    assert contents(folder) == before
    own = pl.train(GAME, ZERO, folder=folder, loss=my_loss("batch):", "batch):  # a remark"))
    assert same_weights(pl.load_run(folder).agent(), usual.agent())
    assert own.log.value_loss.equals(usual.log.value_loss) and "entropy" not in own.log
    other = pl.train(GAME, ZERO, folder=tmp_path / "other", loss=edited)
    assert not same_weights(other.agent(), usual.agent())


def test_a_cache_in_a_loss_does_not_outlive_an_edit(tmp_path):
    cached = "import functools\nWEIGHT = 3\n@functools.cache\ndef weight(): return WEIGHT\n"
    names = cell(cached + LOSS.replace("2 * value", "weight() * value"), torch=torch)
    names["weight"]()
    names["WEIGHT"] = 2
    log = pl.train(GAME, ZERO, folder=tmp_path, loss=names["my_loss"]).log
    assert log.loss.tolist() == pytest.approx(log.policy_loss + 2 * log.value_loss)


def test_a_runs_games_keep_the_rules_that_they_were_played_by(tmp_path):
    source = """
@pl.game
class Count:
    shape, moves = (1, 6), ("1",)
    def __init__(self): self.goal = 3
    def legal_moves(self, position, seat, out):
        out[0] = 0
        return 1
    def play(self, position, seat, move):
        position[(position != pl.EMPTY).sum()] = seat
        return seat if (position != pl.EMPTY).sum() == self.goal else pl.ONGOING
"""
    game = cell(source)["Count"]()
    run = pl.train(game, ZERO, folder=tmp_path / "run", games=["1 1 1"])
    games, game.goal = run.games(), 4
    assert run.game.goal == 3 and run.games().equals(games)
    with pytest.raises(pl.InputError, match="under other rules"):
        pl.train(game, ZERO, folder=tmp_path / "other", games=games)


def test_a_q_learners_own_loss_gets_the_target(tmp_path):
    def squared(network, batch):
        values = (network(batch["features"])[0] * batch["action"]).sum(1)
        return torch.nn.functional.mse_loss(values, batch["target"])

    usual = pl.train(GAME, DQN, folder=tmp_path / "usual")
    own = pl.train(GAME, DQN, folder=tmp_path / "own", loss=squared)
    assert same_weights(own.agent(), usual.agent()) and "mean_q" not in own.log


def test_a_faulty_loss_is_named_and_can_be_mended_in_the_same_folder(tmp_path):
    for loss, cause in [
        ("mse", "function of"),
        (my_loss(".sum(1).mean()", ".sum(1)"), "my_loss must return a tensor of one number"),
        (my_loss('"loss"', '"total"'), 'one is "loss"'),
        (my_loss("policy + 2 * value", "policy.detach()"), "no gradient"),
        (my_loss('"value_loss"', '"score"'), "column 'score'"),
        (my_loss("-1e9", "-torch.inf"), "mend your loss"),
    ]:
        with pytest.raises(pl.InputError, match=cause):
            pl.train(GAME, ZERO, folder=tmp_path, loss=loss)
    assert not pl.train(GAME, ZERO, folder=tmp_path, loss=my_loss()).partial


def perfect(state, rng):
    best = max(minimax(state, move) for move in state.legal_moves)
    return rng.choice([move for move in state.legal_moves if minimax(state, move) == best])


def test_a_network_learns_the_moves_and_results_of_given_games(tmp_path):
    match = pl.match(GAME, [perfect] * 2, games=100, opening=1)
    config = replace(ZERO, iterations=4, games=100, width=32, batch_size=64, learning_rate=0.02)
    run = pl.train(GAME, config, folder=tmp_path, games=match)
    states = {state for moves in match.games.moves for state in GAME.position(moves).line()[1:-1]}

    def errs(agent, state):
        values = {move: minimax(state, move) for move in state.legal_moves}
        best, hoped = max(values.values()), agent.value(state)[state.player]
        logits = agent.network(torch.tensor(agent.features(state))[None])[0][0]
        liked = max(values, key=lambda move: logits[GAME.moves.index(move)])
        return values[liked] < best, (hoped > 0.5) != (best > 0)

    before, after = (run.agent(iteration=iteration) for iteration in (0, 4))
    assert np.any([errs(before, state) for state in states], axis=0).all()
    assert not np.any([errs(after, state) for state in states])


@both
def test_given_games_read_alike_in_each_form_and_bind_the_run(tmp_path, config):
    match = pl.match(GAME, [pl.Random()] * 2, games=12, folder=tmp_path / "kept")
    moves, config = match.games.moves.tolist(), replace(config, iterations=3)
    (tmp_path / "games.txt").write_text("\n".join(moves))
    whole = pl.train(GAME, config, folder=tmp_path / "whole", games=match)
    assert sorted(whole.games().moves) == sorted(moves * 2)
    assert whole.log.positions.sum() == 2 * match.games.plies.sum()
    interrupted(1, config, tmp_path / "parts", games=moves)
    for games in (moves[1:], None):
        with pytest.raises(pl.StoredFileError, match="with games=<12 games>"):
            pl.train(GAME, config, folder=tmp_path / "parts", games=games)
    for games in (
        tmp_path / "kept",
        tmp_path / "games.txt",
        pd.read_csv(tmp_path / "kept/games.csv").sort_values("number"),
        pd.DataFrame({"game": range(12), "moves": moves}),
        [line.split() for line in moves],
        map(GAME.position, moves),
    ):
        pl.train(GAME, config, folder=tmp_path / "parts", games=games)
    assert files(tmp_path / "parts") == files(tmp_path / "whole")


@pytest.mark.parametrize(
    ("game", "config"),
    [
        (GAME, replace(ZERO, averaged_target=False, terminal_scaling=True)),
        (GAME, replace(DQN, opponents="self")),
        (pl.Cube(), replace(ZERO, averaged_target=False)),
    ],
    ids=["zero", "dqn", "three seats"],
)
def test_a_runs_own_games_give_its_examples_again(tmp_path, game, config):
    config = replace(config, iterations=1, opening=2)
    played = pl.train(game, config, folder=tmp_path / "played")
    taught = pl.train(game, config, folder=tmp_path / "taught", games=played.games())

    def rows(examples):
        names = sorted(examples.keys() - {"policy", "next_features", "next_legal"})
        return sorted(zip(*(examples[name].tolist() for name in names), strict=True))

    assert played.examples().keys() == taught.examples().keys()
    assert rows(played.examples()) == rows(taught.examples())


def test_games_that_cannot_be_learned_from(tmp_path):
    match, other = (pl.match(game, [pl.Random()] * 2, games=2) for game in (GAME, pl.Y(4)))
    whole = match.games.moves[0]
    first, *rest = whole.split()
    drawn = GAME.from_board(str(GAME.position(first)))
    for games, cause in [
        (7, "games=7"),
        ([], "no finished game"),
        ([first], "no finished game"),
        ([whole, f"{first} {first}"], "game 2 of games=.*illegal"),
        ([read_state(drawn, rest)], "begins at a given board"),
        (pl.match(GAME, [pl.Random()] * 2, games=2, start=drawn), "begins at a given board"),
        (other, r"games of Y\(size=4\)"),
        ([pl.Y(4).position(other.games.moves[0])], r"game of Y\(size=4\)"),
        (match.summary(), "no column `moves`"),
        (tmp_path / "absent", "cannot be read"),
    ]:
        with pytest.raises(pl.InputError, match=cause):
            pl.train(GAME, ZERO, folder=tmp_path, games=games)
    assert not contents(tmp_path)
    with pytest.warns(UserWarning, match="1 of the 2 games stop before their end"):
        run = pl.train(GAME, ZERO, folder=tmp_path, games=[first, whole])
    assert run.games().moves.tolist() == [whole] * 2
