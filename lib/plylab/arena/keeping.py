"""A match or a tournament in a folder: whose games those are, and who may add to them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from plylab.arena import schedule
from plylab.arena.records import Conditions, GameRecord, each_seat, record_in, row_of
from plylab.arena.referee import who_raised
from plylab.arena.schedule import Fixture
from plylab.core import check_seed, engine_of
from plylab.errors import InputError, StoredFileError
from plylab.files import workspace
from plylab.fingerprint import causes, watching
from plylab.fingerprint.causes import Recipe
from plylab.fingerprint.values import refresh
from plylab.store import game_records, rechecking
from plylab.store.game_records import RECORDS, Row, Rows, checksum
from plylab.store.locks import writing
from plylab.store.manifest import About, provenance

Played = dict[tuple[str, ...], dict[int, GameRecord]]  # by the agents' names, then by number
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


def conditions_in(about: About) -> Conditions:
    """Those under which a folder's games were played."""
    known = about["terms"] | about["game"]
    return Conditions(**{f.name: known[f.name] for f in fields(Conditions) if f.name in known})


def rows_in(folder: Path, about: About) -> Rows:
    """The table of a folder with this manifest."""
    each, salt = partial(each_seat, about["game"]["players"]), checksum(about["terms"])
    columns: dict[str, type] = {"number": int, "set": int, "seed": str, "opening": str}
    columns |= {"moves": str, "ending": str, "winner": int, "forfeiter": str, "reason": str}
    columns |= dict.fromkeys(each("seat"), str) | dict.fromkeys(each("score", "seconds"), float)
    columns |= dict.fromkeys(each("turns", "simulations"), int)
    if about["format"] == 1:
        return Rows(folder, columns, salt, ())
    columns |= dict.fromkeys(conditions_in(about).point_columns, float)
    return Rows(folder, columns | {"position": str}, salt, each("seconds"))


def _written(conditions: Conditions, names: Sequence[str], game: GameRecord) -> Row:
    """A game's row in a form that a spreadsheet leaves alone. It would round a long number."""
    row = row_of(conditions, names, game)
    scores = {name: round(row[name], 4) for name in each_seat(conditions.players, "score")}
    scores |= {name: float(row[name]) for name in conditions.point_columns}
    return row | scores | {"seed": hex(game.seed), "forfeiter": row["forfeiter"] or ""}


def games_in(rows: Rows, about: About) -> Played:
    """All games of a table."""
    conditions, played = conditions_in(about), Played()
    for row in rows.read():
        sitting = (row[seat] for seat in each_seat(conditions.players, "seat"))
        names, row["seed"] = tuple(about["terms"]["order"] or sorted(sitting)), int(row["seed"], 16)
        played.setdefault(names, {})[row["number"]] = record_in(row, conditions, names)
    return played


def read(folder: Path, kind: str) -> tuple[About, Played]:
    """A folder's description and games. It needs no lock, and may be read while it is written."""
    for name in (game_records.ABOUT, game_records.GAMES):
        watching.note_file(folder / name)
    about = game_records.read_about(folder)
    if about is None:
        raise StoredFileError(f"{folder} holds no {kind}: give what was folder= of pl.{kind}")
    if (held := about["terms"]["kind"]) != kind:
        raise StoredFileError(f"{folder} holds a {held}: use pl.load_{held}")
    return about, games_in(rows_in(folder, about), about)


def _mark(what: str, value: Any) -> dict[str, Any]:
    """The recipe of a game or an agent, and plylab's code that it leads to."""
    try:
        recipe = Recipe(value)
        return {"recipe": recipe.digest, "causes": recipe.causes()}
    except InputError as error:
        raise InputError(f"the games of {what} cannot be kept in a folder: {error}") from None


def _describe(conditions: Conditions, kind: str, seed: int, call: dict[str, Any]) -> About:
    game, agents = conditions.game, call["agents"]
    common = _mark(repr(game), game)["causes"]
    marks = {name: _mark(f"the agent {name!r}", agent) for name, agent in agents.items()}
    for mark in marks.values():
        mark["causes"] = {c: digest for c, digest in mark["causes"].items() if c not in common}
    shared = {f.name: getattr(conditions, f.name) for f in fields(conditions) if f.compare}
    terms = {"kind": kind, "rules": engine_of(game).digest, "seed": seed}
    terms |= {name: shared.pop(name) for name in ("opening", "starts", "diagrams")}
    return {
        "format": RECORDS.format,
        "call": call | {"agents": list(agents)},
        "agents": marks,
        "causes": common,  # and, once games are played, all that no agent's mark has
        "failed": [],  # the agents whose exception has stopped a call
        "terms": terms | {"order": list(agents) if kind == "match" else None},
        "game": shared,
        "played_on": [],
    }


def _require_same_terms(folder: Path, old: About, new: About) -> None:
    for term, words in _TERMS.items():
        if old["terms"][term] != new["terms"][term]:
            held = words.format(old["terms"][term], **old["game"]["label"])
            raise StoredFileError(f"{folder} holds {held}: go back to that, or give another folder")


def _changed_inputs(folder: Path, old: About) -> bool:
    """Whether a file or the like was mended after an agent failed. Any other change is refused."""
    if old["format"] == 1:
        cause = "an earlier release of plylab played its games"
    else:
        changed = causes.changed(old["causes"])
        if not changed or (old["failed"] and not any(c.startswith("code ") for c in changed)):
            return bool(changed)
        cause = f"this has changed since its games were played: {causes.in_words(changed)}"
    kind = old["terms"]["kind"]
    raise StoredFileError(
        f"{folder} cannot go on, for {cause}. Give another folder. pl.load_{kind} opens this one"
    )


def _edited(old: About, new: About, played: Played) -> set[str]:
    """The agents of a call that are no longer those who played under their names."""
    both = {name for names in played for name in names}.intersection(new["agents"])
    return {name for name in both if old["agents"][name] != new["agents"][name]}


def _continued(rows: Rows, old: About, new: About, played: Played) -> tuple[About, Played]:
    """The description and the games to go on from, unless the new games would not fit.

    An agent that raised is expected to change. Its games are then set aside, to be played again.
    """
    folder = rows.path.parent
    has_new_input = _changed_inputs(folder, old)
    _require_same_terms(folder, old, new)
    edited = _edited(old, new, played)
    if strangers := sorted(edited.difference(old["failed"])):
        rename = "give it a new name, " if new["terms"]["kind"] == "tournament" else ""
        raise StoredFileError(
            f"the agent {' and '.join(map(repr, strangers))} has changed, in its code, its options "
            f"or what it refers to, since it played in {folder}: undo the edit, {rename}or give "
            "another folder"
        )
    if has_new_input:  # nothing tells who read it
        edited = {name for names in played for name in names}
    if edited:
        seats = each_seat(old["game"]["players"], "seat")
        copy = rows.set_aside(lambda row: any(row[seat] in edited for seat in seats))
        played = {names: games for names, games in played.items() if edited.isdisjoint(names)}
        print(
            f"The games of {', '.join(sorted(edited))} are played again. {copy} has the old ones."
        )
    veterans = {name: old["agents"][name] for names in played for name in names}
    kept = {"agents": veterans | new["agents"], "causes": (new if has_new_input else old)["causes"]}
    kept |= {"failed": sorted(set(old["failed"]) - edited), "played_on": old["played_on"]}
    return new | kept, played


def write_match(
    folder: Path, conditions: Conditions, names: list[str], results: list[GameRecord], seed: int
) -> None:
    """Put games that no referee played into an empty folder. No agent can go on with them."""
    call = {"agents": dict.fromkeys(names), "games": len(results), "stop": None}
    about = _describe(conditions, "match", seed, call)
    with writing(folder):
        RECORDS.write(folder / game_records.ABOUT, about)
        with rows_in(folder, about).appending() as append:
            append([_written(conditions, names, result) for result in results])


def _propose(shipped: Path, new: About, fixtures: list[Fixture]) -> None:
    """For `--carry`: play the first set of each table again, and propose today's digests."""
    old, played = read(shipped, new["terms"]["kind"])
    _require_same_terms(shipped, old, new)
    for fixture in fixtures:
        fixture.results = played.get(fixture.referee.names, {})
    marks = {name: new["agents"].get(name, mark) for name, mark in old["agents"].items()}
    common = {cause: causes.present(cause) for cause in old["causes"] | new["causes"]}
    about, target = old | {"agents": marks, "causes": common}, shipped / game_records.ABOUT
    if about == old or rechecking.proposal_for(target):
        return
    for fixture in (fixture for fixture in fixtures if fixture.results):
        again = Fixture(fixture.referee, len(fixture.referee.seatings))
        schedule.play([again], None, False)
        for number, result in again.results.items():
            was = fixture.results[number]
            if (result.moves, result.outcome) != (was.moves, was.outcome):
                raise StoredFileError(
                    f"the code no longer gives the games of {fixture.referee.names} in {shipped}"
                )
    known = [old["causes"], *(mark["causes"] for mark in old["agents"].values())]
    met = causes.joined(common, *(mark["causes"] for mark in marks.values()))
    changes = [c for c, digest in met.items() if causes.joined(*known).get(c) != digest]
    rechecking.Proposal(str(target), RECORDS.text(about), changes, "equal").save()
    print(f"Checked a set of each table of {shipped.name}.")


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
    refresh(call["agents"])
    if (
        rechecking.is_carrying()
        and (shipped := workspace() / "data/tournaments" / folder.name).is_dir()
    ):
        _propose(shipped, about, fixtures)
        yield
        return
    with writing(folder), watching.watching(all_threads=False) as watch:
        old, played = game_records.read_about(folder), {}
        rows = rows_in(folder, old or about)
        if old and (played := games_in(rows, old)):
            about, played = _continued(rows, old, about, played)
        else:  # without a game, a folder is bound to nothing
            rows = rows_in(folder, about)
            rows.path.unlink(missing_ok=True)
        here, written = provenance(), old

        def update(**changes: Any) -> None:
            nonlocal about, written
            if (about := about | changes) != written:
                RECORDS.write(folder / game_records.ABOUT, written := about)

        def keep(names: tuple[str, ...], results: list[GameRecord]) -> None:
            marked = {cause for name in call["agents"] for cause in about["agents"][name]["causes"]}
            met = {c: digest for c, digest in watch.causes.copy().items() if c not in marked}
            found = causes.joined(about["causes"], met)
            if unsteady := causes.unsteady(found):
                raise StoredFileError(
                    f"{causes.in_words(unsteady)} changed during play, so {folder} takes no more "
                    "games: undo that, or give another folder"
                )
            update(
                causes=found,
                played_on=about["played_on"] + [here] * (here not in about["played_on"]),
            )
            append([_written(conditions, names, result) for result in results])

        update()
        with rows.appending() as append:
            for fixture in fixtures:
                fixture.results = played.get(fixture.referee.names, {})
                fixture.keep = partial(keep, fixture.referee.names)
            try:
                yield
            except BaseException as error:
                update(failed=sorted({*about["failed"], *who_raised(error)}))
                raise
        update(failed=[name for name in about["failed"] if name not in call["agents"]])
    watching.note(
        causes.joined(about["causes"], *(about["agents"][n]["causes"] for n in call["agents"]))
    )
