"""pl.tune."""

from concurrent.futures import ThreadPoolExecutor

import plylab as pl
import pytest
from helpers import interrupt

FOUR = pl.ConnectX()
START = {"simulations": 8}
PARAMS = {"simulations": (2, 200, "log"), "exploration": (0.3, 2), "solve": [False, True]}


def tuned(**options):
    return pl.tune(FOUR, pl.MCTS, **{"params": PARAMS, "start": START, "games": 480} | options)


def test_a_setting_that_matters_is_found():
    result = tuned()
    assert result.verdict is True and "a gain" in repr(result) and not result.partial
    assert result.best["simulations"] > 30 and result.agent == pl.MCTS(**result.best)
    assert list(result.trials) == [*PARAMS, "score"]
    assert (len(result.trials), len(result.test.games)) == (12, 120)
    with ThreadPoolExecutor(1) as executor:
        assert tuned(executor=executor).test.games.equals(result.test.games)


def test_a_lucky_trial_is_no_gain():
    params = {"max_nodes": (10_000, 20_000)}  # which eight simulations never reach
    results = [tuned(params=params, seed=seed) for seed in range(10)]
    assert sum(result.trials.score.max() for result in results) / 10 > 0.62
    assert sum(result.test.summary().score.iloc[0] for result in results) / 10 < 0.54
    assert sum(result.verdict is True for result in results) <= 1


def test_interrupt_loses_no_trial_and_the_same_call_resumes(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        tuned(folder=tmp_path, on_progress=lambda so_far: len(so_far.trials) == 3 and interrupt())
    part, kept = pl.interrupted(), pl.load_match(tmp_path / "trial-2").records
    assert part.partial and part.verdict is None and "untested" in repr(part)
    result = tuned(folder=tmp_path)
    assert result.trials[:3].equals(part.trials) and result.trials.equals(tuned().trials)
    assert pl.load_match(tmp_path / "trial-2").records.equals(kept)
    pl.LiveCurves()(result)


def test_three_players_on_a_clock():
    result = pl.tune(pl.Cube(), pl.MCTS, params={"simulations": [50]}, start=START, seconds=0.05)
    assert len(result.test.summary()) == 3 and result.best == {"simulations": 50}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"params": {"explore": (0, 1)}}, "unexpected keyword argument 'explore'"),
        ({"params": {"exploration": (2, 1)}}, "is empty"),
        ({"params": {"exploration": (0, 1, "log")}}, "above zero"),
        ({"params": {"exploration": (-1, 1)}}, "exploration=-1"),
        ({"params": {"rave": (False, True)}}, "low end of rave"),
        ({"params": {"rave": []}}, "list of choices"),
        ({"params": {}}, "give ranges"),
        ({"seconds": 1}, "two budgets"),
        ({"games": 5}, "games=5"),
    ],
)
def test_bad_input_is_refused_before_any_game(options, message, tmp_path):
    with pytest.raises(pl.InputError, match=message):
        tuned(folder=tmp_path / "kept", **options)
    assert not (tmp_path / "kept").exists()
