"""A table comes back from storage as it went in, or is refused before anything is written."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import plylab as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plylab.store import table_text

COLUMNS = {
    "truths with a gap": [True, False, None],
    "nothing": [None] * 3,
    "tuples": [(1, 2.5), (), ("C2", np.float32(0.1))],
    "containers": [[1, None], {"a": {2}}, np.eye(2)],
    "names like gaps": ["NA", "nan", ""],
    "NA and a gap": ["NA", None, "None"],
    "line ends": ["a\rb", "a\r\nb", "a\nb"],
    "awkward text": ['"', " 0044, ", "\ufeffé\x00"],
    "numbers and text": [1, "1", 1.0],
    "floats": [0.1 + 0.2, np.nan, -np.inf],
    "small floats": np.array([0.1, 1e-30, np.nan], np.float32),
    "seeds": np.array([0, 1, 2**64 - 1], np.uint64),
    "huge numbers": [10**30, 1, -1],
    "nullable": pd.array([2**62 + 1, None, 3], "Int64"),
    "nullable truths": pd.array([True, None, False], "boolean"),
    "moments": pd.to_datetime(["2026-01-02 03:04:05.678", None, "1999-12-31 00:00:00.000"]),
    "zoned": pd.date_range("2026-03-28", periods=3, tz="UTC"),
    "spans": pd.to_timedelta([1.5, None, -3], unit="s"),
    "dates": [date(2026, 1, 2), datetime(2026, 1, 2, 3), timedelta(1)],
    "categories": pd.Categorical(["NA", None, "low"], ["low", "NA", "unused"], ordered=True),
    "bins": pd.cut([1, 5, 9], 2),
}


@pytest.fixture
def store(workspace):
    """Store any value, whether or not a fingerprint can see through it."""

    class Giving:
        def __init__(self, value):
            self.value = value

        def __call__(self, **case):
            return self.value

        def __fingerprint__(self):
            return None

    return lambda value, **options: pl.stored("demo", Giving(value), **options)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one[:0], other[:0])  # the labels and the types
    assert repr(one.to_numpy(object).tolist()) == repr(other.to_numpy(object).tolist())


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_comes_back_as_it_went_in(store, name):
    table = pd.DataFrame({name: COLUMNS[name]})
    for effort in ("quick", "full", "stored"):
        assert_same(store(table, effort=effort), table)


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("NA")
CELLS = SCALARS | st.dates() | st.tuples(SCALARS) | st.dictionaries(st.text(), st.lists(SCALARS))


@settings(max_examples=100)
@given(st.lists(CELLS, max_size=4) | st.lists(st.text(), max_size=4), st.text())
def test_any_plain_values_come_back(values, name):
    table = pd.DataFrame({name: pd.Series(values, dtype=None if values else float)})
    assert_same(table_text.decode(*table_text.encode(table)), table)


@pytest.mark.parametrize("effort", ["quick", "stored"])
@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pd.DataFrame({"x": [1, 2]}, ["a", "b"]), {"index": ["a", "b"], "x": [1, 2]}),
        (pd.DataFrame({"x": [1]}, pd.Index([7], name="ply")), {"ply": [7], "x": [1]}),
        (pd.DataFrame({"x": [1, 2]})[1:], {"x": [2]}),
        (pd.DataFrame({"x": []}), {"x": []}),
        (
            pd.DataFrame({("x", "min"): [1], ("x", "max"): [2]}),
            {("x", "min"): [1], ("x", "max"): [2]},
        ),
    ],
    ids=["text index", "named index", "row numbers", "no rows", "two levels"],
)
def test_labels_come_back(store, effort, value, expected):
    assert store(value, effort=effort).to_dict("list") == expected


def test_cases_come_back_alike_at_every_effort_and_after_a_stop(store):
    rows, stops = {"NA": {"won": True}, "b": None, "c": {"won": None, "why": "\r"}}, ["c"]

    def experiment(agent):
        if agent in stops:
            raise RuntimeError(stops.pop())
        return rows[agent]

    with pytest.raises(RuntimeError):
        pl.stored("demo", experiment, agent=list(rows))
    table = pl.stored("demo", experiment, agent=list(rows))
    assert table[["agent", "won"]].to_dict("list") == {"agent": ["NA", "c"], "won": [True, None]}
    assert_same(table, pl.stored("demo", experiment, agent=list(rows), effort="quick"))


@pytest.mark.parametrize("effort", ["quick", "stored", "full"])
@pytest.mark.parametrize("value", [pl.Random(), [print]], ids=["an agent", "a nested function"])
def test_what_would_not_come_back_is_refused(store, workspace, effort, value):
    with pytest.raises(pl.InputError, match="the column 'best' cannot be stored"):
        store({"best": value}, effort=effort, seed=[1, 2])
    assert not [*workspace.rglob("*.json"), *workspace.rglob("*.csv")]


def test_what_is_no_table_is_named_with_a_way_out(store):
    match = pl.match(pl.Y(3), {"a": pl.Random(), "b": pl.Random()}, games=2)
    with pytest.raises(pl.InputError, match=r"type Match, which is no table.*\.summary\(\)"):
        store(match)
    with pytest.raises(pl.InputError, match="type Match is no experiment: give the function"):
        pl.stored("demo", match)
    for value in (None, 0.5):
        with pytest.raises(pl.InputError, match="no table: return a DataFrame"):
            store(value)
