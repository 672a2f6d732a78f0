"""A match or a tournament in a folder: whose games those are, and a game as a row."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from plylab.arena.conditions import Conditions
from plylab.arena.referee import Result
from plylab.arena.schedule import Fixture
from plylab.core.agent import Agent, check_seed
from plylab.core.engine import engine_of
from plylab.core.outcomes import DRAW, ONGOING
from plylab.errors import InputError, StoredFileError
from plylab.jit.fingerprint import fingerprint
from plylab.store import game_records
from plylab.store.game_records import Row, Rows
from plylab.store.locks import writing
from plylab.store.provenance import provenance

Played = dict[tuple[str, ...], dict[int, Result]]  # by the agents' names, then by number
_TERMS = {  # what all games in a folder share, and what to say if a call differs in it
    "kind": "a {}",
    "rules": "games of {game}, under other rules than this game has",
    "seed": "games with seed={}",
    "opening": "games with opening={}",
    "starts": "games from another start=",
    "diagrams": "games from another start=",
    "order": "a match between {}, in that order",
}


def seed_for(folder: Path | None, seed: Any) -> int:
    """The seed of a call. None draws a fresh one, unless the folder has one."""
    about = game_records.read_about(folder) if folder and seed is None else None
    return about["terms"]["seed"] if about else check_seed(seed)


def conditions_in(about: dict[str, Any]) -> Conditions:
    """Those under which a folder's games were played."""
    known = about["terms"] | about["game"]
    return Conditions(**{f.name: known[f.name] for f in fields(Conditions) if f.compare})


def _rows(folder: Path, about: dict[str, Any]) -> Rows:
    def each(name: str, kind: type) -> dict[str, type]:
        return {f"{name}{seat}": kind for seat in range(about["game"]["players"])}

    columns: dict[str, type] = {"number": int, "set": int, "seed": str, "opening": str}
    columns |= {"moves": str, "ending": str, "winner": int, "forfeiter": str, "reason": str}
    columns |= each("seat", str) | each("score", float) | each("seconds", float)
    columns |= each("turns", int) | each("simulations", int)
    return Rows(folder, columns, game_records.checksum(about["terms"]))


def _row(conditions: Conditions, names: tuple[str, ...], result: Result) -> Row:
    sitting, number = [names[agent] for agent in result.seating], result.number
    return [
        number,
        number // conditions.set_size,
        hex(result.seed),  # a spreadsheet would round so long a number
        " ".join(conditions.history(number, result.moves[: conditions.opening + result.rolls])),
        " ".join(conditions.history(number, result.moves)),
        result.ending,
        result.winner,
        "" if result.forfeiter is None else sitting[result.forfeiter],
        result.reason,
        *sitting,
        *(round(result.reward(seat), 4) for seat in range(len(sitting))),
        *result.seconds,
        *result.turns,
        *result.simulations,
    ]


def _games(rows: Rows, about: dict[str, Any]) -> Played:
    conditions, played = conditions_in(about), defaultdict[tuple[str, ...], dict[int, Result]](dict)
    index, count = {name: move for move, name in enumerate(conditions.moves)}, conditions.players
    for number, _, seed, opening, moves, ending, winner, forfeiter, reason, *rest in rows.read():
        sitting, _, seconds, turns, simulations = zip(*[iter(rest)] * count, strict=True)
        names, before = (
            about["terms"]["order"] or sorted(sitting),
            len(conditions.history(number, ())),
        )
        played[tuple(names)][number] = Result(
            number,
            tuple(map(names.index, sitting)),
            tuple(index[move] for move in moves.split()[before:]),
            {"win": winner, "draw": DRAW, "forfeit": ONGOING}[ending],
            sitting.index(forfeiter) if ending == "forfeit" else None,
            reason,
            seconds,
            turns,
            len(opening.split()) - before - conditions.opening,
            int(seed, 16),
            simulations,
        )
    return dict(played)


def read(folder: Path, kind: str) -> tuple[dict[str, Any], Played]:
    """A folder's description and games. It needs no lock, and may be read while it is written."""
    about = game_records.read_about(folder)
    if about is None:
        raise StoredFileError(f"{folder} holds no {kind}: give what was folder= of pl.{kind}")
    if (held := about["terms"]["kind"]) != kind:
        raise StoredFileError(f"{folder} holds a {held}: use pl.load_{held}")
    return about, _games(_rows(folder, about), about)


def _fingerprint(what: str, value: Any) -> str:
    try:
        return fingerprint(value)
    except InputError as error:
        raise InputError(f"the games of {what} cannot be kept in a folder: {error}") from None


def _describe(conditions: Conditions, kind: str, seed: int, call: dict[str, Any]) -> dict[str, Any]:
    agents: dict[str, Agent] = call["agents"]
    game = conditions.game
    _fingerprint(repr(game), game)  # the digest would let what is opaque pass, for one process
    shared = {f.name: getattr(conditions, f.name) for f in fields(conditions) if f.compare}
    terms = {"kind": kind, "rules": engine_of(game).digest, "seed": seed}
    terms |= {name: shared.pop(name) for name in ("opening", "starts", "diagrams")}
    return {
        "call": call | {"agents": list(agents)},
        "agents": {name: _fingerprint(f"the agent {name!r}", a) for name, a in agents.items()},
        "terms": terms | {"order": list(agents) if kind == "match" else None},
        "game": shared,
        "played_on": [],
    }


def _continued(
    folder: Path, old: dict[str, Any], new: dict[str, Any], played: Played
) -> dict[str, Any]:
    """The new description with what it must keep of the old, unless the games would not fit."""
    for term, words in _TERMS.items():
        if old["terms"][term] != new["terms"][term]:
            held = words.format(old["terms"][term], **old["game"]["label"])
            raise StoredFileError(f"{folder} holds {held}: go back to that, or give another folder")
    seen = {name for names in played for name in names}
    veterans = {name: mark for name, mark in old["agents"].items() if name in seen}
    if edited := [name for name, mark in veterans.items() if new["agents"].get(name, mark) != mark]:
        rename = "give it a new name, " if new["terms"]["kind"] == "tournament" else ""
        raise StoredFileError(
            f"the agent {' and '.join(map(repr, edited))} has changed, in its code, its options or "
            f"what it refers to, since it played in {folder}: undo the edit, {rename}or give "
            "another folder"
        )
    return new | {"agents": veterans | new["agents"], "played_on": old["played_on"]}


def write_match(
    folder: Path, conditions: Conditions, names: list[str], results: list[Result], seed: int
) -> None:
    """Put games that no referee played into an empty folder. No agent can go on with them."""
    call = {"agents": dict.fromkeys(names), "games": len(results), "stop": None}
    about = _describe(conditions, "match", seed, call)
    with writing(folder):
        game_records.write_about(folder, about)
        with _rows(folder, about).appending() as append:
            append([_row(conditions, tuple(names), result) for result in results])


@contextmanager
def kept(
    folder: Path | None,
    fixtures: list[Fixture],
    conditions: Conditions,
    kind: str,
    seed: int,
    call: dict[str, Any],
) -> Iterator[None]:
    """In this block the fixtures have the games of the folder, if any, and write new ones to it.

    `call` has the agents by name, and what else says which of the folder's games are asked for.
    """
    if folder is None:
        yield
        return
    about = _describe(conditions, kind, seed, call)
    with writing(folder):
        old, played = game_records.read_about(folder), {}
        rows = _rows(folder, old or about)
        if old and (played := _games(rows, old)):
            about = _continued(folder, old, about, played)
        else:  # without a game, a folder is bound to nothing
            rows = _rows(folder, about)
            rows.path.unlink(missing_ok=True)
        if about != old:
            game_records.write_about(folder, about)
        here = provenance()

        def keep(names: tuple[str, ...], results: list[Result]) -> None:
            if here not in about["played_on"]:
                about["played_on"].append(here)
                game_records.write_about(folder, about)
            append([_row(conditions, names, result) for result in results])

        with rows.appending() as append:
            for fixture in fixtures:
                fixture.results = played.get(fixture.names, {})
                fixture.keep = partial(keep, fixture.names)
            yield
