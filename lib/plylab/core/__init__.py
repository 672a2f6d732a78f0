"""What rules, a state and an agent are. This folder names no game and no search."""

from plylab.core.adapters import as_agent
from plylab.core.agent import Agent, FrozenAgent, Reasons, Scorer, Thoughts, check_seed
from plylab.core.engine import (
    OBJECTIVES,
    engine_of,
    has_points,
    plays_for_points,
    require_game,
    require_two_players,
    require_unchanged,
    same_game,
)
from plylab.core.rules import (
    CHANCE,
    DRAW,
    EMPTY,
    ENDLESS,
    LONGEST_GAME,
    NOBODY,
    ONGOING,
    Rules,
    margin,
    most_plies,
    reward,
    sides,
)
from plylab.core.rules_version import built_in, has_hook, is_default
from plylab.core.state import State, random_line, require_move_left, require_state, settled
