"""AlphaZero and the deep Q-learner."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import plylab as pl
import pytest
import torch
from helpers import GAMES, TIC_TAC_TOE, cell, random_line, wait_until
from plylab.core import engine_of
from plylab.fingerprint import library
from plylab.learn import alphazero, dqn, trainer
from plylab.learn.self_play import final_rewards, minibatches, record_of
from plylab.networks import inference
from plylab.search import solver
from plylab.search.puct_memory import features_of

FOUR, CUBE = pl.ConnectX(), pl.Cube()
TINY = {
    "iterations": 4,
    "games": 16,
    "width": 16,
    "blocks": 1,
    "batch_size": 32,
    "window": 2,
    "test_games": 0,
}
ZERO = pl.AlphaZeroConfig(**TINY, simulations=8)
SHIPPED = [FOUR, pl.UltimateTicTacToe(), CUBE, pl.Y(7), pl.Y(11), pl.Hadron(7), pl.Hadron(9)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def tensors(folder):
    return {name: data for name, data in contents(folder).items() if name.endswith("safetensors")}


def stop_at(iteration):
    def stop(run):
        if len(run.log) == iteration:
            raise KeyboardInterrupt

    return stop


class Constant(torch.nn.Module):
    """Gives the same scores in every position."""

    def __init__(self, scores, players=2):
        super().__init__()
        self.scores, self.players = torch.nn.Parameter(torch.tensor(scores)), players

    def forward(self, features):
        return self.scores.expand(len(features), -1), torch.zeros(len(features), self.players)


def test_it_learns_without_the_solver(tmp_path):
    """In a process of its own, where no other test can have imported the solver."""
    config = replace(
        ZERO, iterations=6, games=256, width=64, simulations=24, batch_size=128, opening=2
    )
    code = f"""
import sys, plylab as pl
pl.train(pl.Y(5), pl.{config!r}, folder={str(tmp_path)!r})
solver = {solver.__name__!r}
assert solver not in sys.modules
pl.solve
assert solver in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    run = pl.load_run(tmp_path)
    agents = [run.agent(simulations=4), run.agent(iteration=0, simulations=4)]
    assert pl.match(pl.Y(5), agents, games=96, opening=3).summary().low.iloc[0] > 0.6


@pytest.mark.parametrize(
    ("game", "config"),
    [
        (FOUR, replace(ZERO, gate=0.5, test_games=4, anchor=10)),
        (CUBE, replace(ZERO, network="resnet")),
        (CUBE, pl.DQNConfig(**TINY, shaping=0.2, target_steps=2)),
    ],
    ids=["gated", "resnet", "dqn"],
)
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, game, config):
    state = torch.get_rng_state()
    whole = pl.train(game, config, folder=tmp_path / "whole")
    assert (torch.get_rng_state() == state).all()
    with pytest.raises(KeyboardInterrupt):
        pl.train(game, config, folder=tmp_path / "parts", on_progress=stop_at(2))
    assert len(pl.interrupted().log) == 2
    resumed = pl.train(game, config, folder=tmp_path / "parts")
    assert tensors(tmp_path / "whole") == tensors(tmp_path / "parts")
    assert resumed.log.loss.equals(whole.log.loss)
    assert pl.load_run(tmp_path / "parts").config == whole.config


def test_a_killed_run_resumes(tmp_path):
    config = replace(ZERO, iterations=20)
    code = (
        f"from plylab import *; train(ConnectX(), {config!r}, folder={str(tmp_path / 'killed')!r})"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code.replace("*", "train, ConnectX, AlphaZeroConfig")]
    ) as process:
        wait_until((tmp_path / "killed/weights-0003.safetensors").exists)
        process.kill()
    assert len(pl.load_run(tmp_path / "killed").log) < 20
    last = [
        pl.train(FOUR, config, folder=tmp_path / name)
        and tensors(tmp_path / name)["weights-0020.safetensors"]
        for name in ("killed", "whole")
    ]
    assert last[0] == last[1]


def test_another_run_or_a_damaged_one_is_left_untouched(tmp_path):
    pl.train(FOUR, ZERO, folder=tmp_path)
    before = contents(tmp_path)
    for game, config, seed, cause in [
        (CUBE, ZERO, 0, "game"),
        (FOUR, replace(ZERO, width=8), 0, "width"),
        (FOUR, ZERO, 1, "seed"),
    ]:
        with pytest.raises(pl.StoredFileError, match=f"another run: its {cause}"):
            pl.train(game, config, folder=tmp_path, seed=seed)
    for name in ("weights-0004.safetensors", "games-0004.safetensors", "run.json"):
        (tmp_path / name).write_bytes(before[name][:-5])
        with pytest.raises(pl.StoredFileError, match=f"{name} is damaged"):
            pl.train(FOUR, ZERO, folder=tmp_path)
        assert contents(tmp_path) == before | {name: before[name][:-5]}
        (tmp_path / name).write_bytes(before[name])
    with pytest.raises(pl.StoredFileError, match="other files"):
        pl.train(FOUR, ZERO, folder=tmp_path.parent)


@pytest.mark.parametrize(
    "switch",
    [
        "terminal_scaling",
        "dirichlet_noise",
        "averaged_target",
        "cyclical_rate",
        "slow_window",
        "gumbel",
    ],
)
def test_each_switch_changes_the_training(tmp_path, switch):
    config = replace(ZERO, iterations=5, window=5)
    losses = [
        pl.train(FOUR, replace(config, **{switch: on}), folder=tmp_path / str(on)).log.loss.iloc[-1]
        for on in (False, True)
    ]
    assert losses[0] != losses[1]


def test_the_improvements_follow_their_descriptions():
    config = pl.AlphaZeroConfig(window=20)
    assert [config.window_at(i) for i in (*range(1, 9), 99)] == [1, 2, 3, 4, 4, 5, 5, 6, 20]
    low, peak, end = (trainer.learning_rate(config, 1, step) for step in (0, 0.3, 1))
    assert [peak / low, peak / end] == pytest.approx([10, 10], rel=0.01)
    fastest, slowest = (
        FOUR.position("1212121"),
        FOUR.position("211131416572345677654327654322345677654321"),
    )
    fastest, slowest = (record_of(s.played, 0, s.outcome, (0, 0)) for s in (fastest, slowest))
    assert final_rewards(FOUR, fastest, pl.AlphaZeroConfig(terminal_scaling=True)).tolist() == [
        1,
        0,
    ]
    assert final_rewards(
        FOUR, slowest, pl.AlphaZeroConfig(terminal_scaling=True)
    ).tolist() == pytest.approx([0.45, 0.55])


def test_a_gate_that_is_never_passed_keeps_the_first_network(tmp_path):
    assert pl.train(
        FOUR, replace(ZERO, iterations=2, gate=1), folder=tmp_path
    ).log.best.tolist() == [0, 0]


def test_targets_are_seen_from_the_mover_and_a_draw_pays_all_alike():
    config = replace(ZERO, opening=0, averaged_target=False)
    drawn, *_ = alphazero.play(pl.ConnectX(1, 3, 3), config, Constant([0.0] * 3), 2, 0, 0)
    assert (drawn["value"] == 0.5).all()
    examples, *_ = alphazero.play(CUBE, config, Constant([0.0] * 9, 3), 1, 0, 0)
    assert examples["value"][-3:].tolist() == [[0, 0, 1], [0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_augmentation_turns_the_policy_with_the_board(game):
    def example(state):
        return features_of([state]), np.isin(game.moves, state.legal_moves)[None]

    state = random_line(game, 1)[5]
    images = [
        game.position([game.moves[moves[move]] for move in state.played])
        for _, moves in engine_of(game).symmetries
    ]
    expected = {
        tuple(part.astype(np.float32).tobytes() for part in example(image)) for image in images
    }
    examples = dict(zip(("features", "policy"), example(state), strict=True))
    batch = next(minibatches(game, examples, 200, np.random.default_rng(0)))
    assert {
        (f.numpy().tobytes(), p.numpy().tobytes())
        for f, p in zip(batch["features"].cpu(), batch["policy"].cpu(), strict=True)
    } == expected


def test_search_wins_blocks_and_stays_legal_whatever_the_priors():
    for scores in ([-np.inf] * 6 + [0.0], [0.0] * 7):
        agent = pl.AlphaZero(network=Constant(scores), trained_on=repr(FOUR))
        assert agent.choose(FOUR.position("777777")) != "7"
        assert [agent.choose(FOUR.position(moves)) for moves in ("121212", "1232127")] == ["1", "2"]
    assert [agent.choose(FOUR.position(moves)) for moves in ("12121", "123212")] == ["1", "2"]


def test_a_network_that_raises_forfeits():
    broken = pl.DQN(network=torch.nn.Linear(1, 1), trained_on=repr(FOUR))
    with pytest.warns(UserWarning, match="forfeited 4 of its games, the first by RuntimeError"):
        pl.match(FOUR, [broken, pl.Random()], games=4, errors="forfeit")


def test_an_illegal_moves_q_value_changes_neither_move_nor_target():
    agent = pl.DQN(network=Constant([1e9, 0.2, 0.7] + [0.0] * 6, 3), trained_on=repr(CUBE))
    assert agent.choose(CUBE.position("111")) == "3"
    batch = {
        "next_legal": torch.tensor([[0, 1, 1]]),
        "reward": torch.tensor([1.0]),
        "discount": torch.tensor([0.5]),
    }
    assert (
        dqn.double_q_target(batch, torch.tensor([[1e9, 2, 1]]), torch.tensor([[1e9, 4, 6]])).item()
        == 3
    )


def test_the_q_learner_learns(tmp_path):
    config = pl.DQNConfig(
        **TINY | {"iterations": 6, "games": 600, "width": 64, "batch_size": 128},
        opponents=["random"],
    )
    agents = [pl.train(CUBE, config, folder=tmp_path).agent(), pl.Random(), pl.Random()]
    assert pl.match(CUBE, agents, games=240).summary().low["DQN"] > 0.6


def test_a_module_of_ones_own(tmp_path):
    class Linear(torch.nn.Module):
        def __init__(self, sizes):
            super().__init__()
            self.policy, self.value = (
                torch.nn.Linear(sizes.planes * sizes.cells, n) for n in (sizes.moves, sizes.players)
            )

        def forward(self, features):
            return self.policy(features.flatten(1)), self.value(features.flatten(1))

    pl.train(FOUR, ZERO, folder=tmp_path / "run", network=Linear).export(tmp_path / "shared")
    assert isinstance(pl.AlphaZero.load(tmp_path / "shared", network=Linear).network, Linear)
    with pytest.raises(pl.InputError, match="your own module, Linear"):
        pl.AlphaZero.load(tmp_path / "shared")
    with pytest.raises(pl.InputError, match="two tensors"):
        pl.train(FOUR, ZERO, folder=tmp_path / "bad", network=lambda sizes: torch.nn.Flatten())


@pytest.mark.parametrize("network", ["mlp", "sparse", "resnet"])
def test_onnx_agrees_with_torch(tmp_path, network):
    onnxruntime = pytest.importorskip("onnxruntime")
    game = pl.Y(5)
    agent = pl.train(
        game, replace(ZERO, iterations=1, network=network), folder=tmp_path / "run"
    ).agent()
    agent.export_onnx(game, tmp_path / "net.onnx")
    state = game.position("C2 A1")
    _, value = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(
        None, {"features": agent.features(state)[None]}
    )
    assert torch.tensor(value[0]).softmax(0).tolist() == pytest.approx(agent.value(state), abs=1e-4)


def test_an_export_with_a_fixed_batch_is_refused(tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    export = torch.onnx.export

    def as_older_versions_do(*arguments, dynamic_shapes, **options):
        return export(*arguments, **options)

    monkeypatch.setattr(torch.onnx, "export", as_older_versions_do)
    with pytest.raises(RuntimeError, match="fails on a batch of 1"):
        pl.DQN.pretrained(CUBE).export_onnx(CUBE, tmp_path / "net.onnx")
    assert not contents(tmp_path)


def test_the_device_asked_for_is_used_though_there_is_a_gpu(tmp_path, monkeypatch):
    choose = inference.device  # "meta" stands in for the GPU: nothing can be computed on it
    monkeypatch.setattr(library, "require_as_loaded", lambda: None)
    monkeypatch.setattr(
        inference, "device", lambda wanted=None: choose(wanted) if wanted else torch.device("meta")
    )
    run = pl.train(FOUR, replace(ZERO, iterations=1), folder=tmp_path, device="cpu")
    assert inference.device_of(pl.AlphaZero.load(tmp_path).network).type == "meta"
    for agent in (
        run.agent(),
        pl.load_run(tmp_path, device="cpu").agent(),
        pl.load_run(tmp_path).agent(device="cpu"),
        pl.AlphaZero.load(tmp_path, device="cpu"),
        pl.AlphaZero.pretrained(FOUR, device="cpu"),
    ):
        assert agent.choose(FOUR.position("121212")) == "1"


def test_a_worker_without_the_senders_gpu_plays_on_its_cpu(monkeypatch):
    agent, state = pl.DQN.pretrained(CUBE, device="cpu"), CUBE.position("15")
    with monkeypatch.context() as patch:
        moved, cpu = [], torch.nn.Module.cpu
        patch.setattr(inference, "device_of", lambda network: torch.device("cuda:99"))
        patch.setattr(torch.nn.Module, "cpu", lambda network: moved.append(network) or cpu(network))
        sent = pickle.dumps(agent)
    assert len(moved) == 1 and moved[0] is not agent.network
    assert pickle.loads(sent).analyze(state).equals(agent.analyze(state))


def test_a_tilde_is_the_home_folder(workspace, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(workspace / "home"))
    pl.train(FOUR, replace(ZERO, iterations=1), folder="~/run")
    pl.load_run("~/run").export("~/shared")
    pytest.importorskip("onnxruntime")
    pl.AlphaZero.load("~/shared").export_onnx(FOUR, "~/net.onnx")
    assert {"run", "shared", "net.onnx"} <= {path.name for path in workspace.glob("home/*")}
    assert not (workspace / "~").exists()


@pytest.mark.parametrize("game", SHIPPED, ids=repr)
def test_shipped_networks_beat_mcts_at_equal_simulations(game):
    folder = pl.AlphaZero.folder(game)
    assert sum(map(len, contents(folder).values())) < 5e6
    assert len(pl.load_run(folder).log) == pl.load_run(folder).config.iterations
    # At 200 simulations the cube's lead takes thousands of games to show: notebook 5 plays them.
    budget = 2000 if game.players == 3 else 200
    rivals = [pl.MCTS(simulations=budget)] * (game.players - 1)
    agents = [pl.AlphaZero.pretrained(game, simulations=budget), *rivals]
    games = {pl.Hadron: 144, pl.Cube: 288}.get(type(game), 48)
    match = pl.match(game, agents, games=games, opening=2)
    assert match.summary().low.iloc[0] > 1 / game.players


def test_the_shipped_connect_four_network_on_ponss_positions(pons):
    agent = pl.AlphaZero.pretrained(FOUR, simulations=600)
    for path in sorted(pons.glob("*.csv")):
        limit = {"easy": 0.005, "medium": 0.04, "hard": 0.1}[path.stem.split("-")[1]]
        assert pl.grade(agent, path).positions.mistake.mean() <= limit


def test_bad_input(tmp_path):
    own = cell(TIC_TAC_TOE)["TicTacToe"]()
    for call, message in [
        (lambda: pl.AlphaZero.pretrained(pl.Y(9)), r"pl\.train\(pl\.Y\(size=9\)"),
        (lambda: pl.AlphaZero.pretrained(FOUR).choose(CUBE.start()), "trained on ConnectX"),
        (lambda: pl.DQN.load(pl.AlphaZero.folder(CUBE)), "holds a AlphaZero run"),
        (lambda: pl.AlphaZero.pretrained(own), r"your own game TicTacToe.*pl\.train\(game, "),
        (lambda: pl.train(FOUR, ZERO, folder=tmp_path, device="cuda:99"), "device='cuda:99'"),
        (lambda: pl.AlphaZero.pretrained(FOUR, device="gpu"), "device='gpu'"),
        (lambda: pl.train(FOUR, ZERO, folder=None), "folder=None"),
        (lambda: pl.AlphaZeroConfig(games=0), "games=0"),
        (lambda: pl.DQNConfig(opponents=["mcts"]), "opponents"),
        (lambda: pl.train(FOUR, pl.DQNConfig(), folder=tmp_path), "for the cube"),
        (lambda: pl.train(FOUR, pl.AlphaZeroConfig(games=10**7), folder=tmp_path), "batches"),
        (lambda: pl.load_run(tmp_path), "no run.json"),
    ]:
        with pytest.raises(pl.InputError, match=message):
            call()
    assert not contents(tmp_path)
