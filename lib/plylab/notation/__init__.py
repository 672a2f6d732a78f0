"""Reading moves, boards and files, as people and other programs write them."""

from plylab.notation.forms import read_state
from plylab.notation.position_files import read_positions
from plylab.notation.reachable import cell_names, recorded_board, row_letter
from plylab.notation.text import parse_call
