"""A notebook's table of claims."""

from collections.abc import Iterable
from html import escape
from typing import Any

import pandas as pd

CLAIMS = "application/vnd.plylab.claims+json"


class Claims:
    """A table of claims. Saved in a notebook, it also holds its rows as data for the index."""

    def __init__(self, rows: list[tuple[str, str, str]]) -> None:
        self.table = pd.DataFrame(rows, columns=["claim", "verdict", "evidence"])

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        rows = self.table.to_numpy().tolist()
        cell = '<{0} style="text-align:left">{1}</{0}>'
        head = "".join(cell.format("th", name) for name in self.table.columns)
        body = "".join(
            f"<tr>{''.join(cell.format('td', escape(text)) for text in row)}</tr>" for row in rows
        )
        return {
            "text/html": f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>",
            "text/plain": "\n".join(" | ".join(row) for row in rows),
            CLAIMS: {"format": 1, "rows": rows},
        }


def claims(rows: Iterable[tuple[str, Any, str]]) -> Claims:
    """Show (claim, verdict, evidence) rows. A verdict is True, False, None (undecided) or text."""
    words = {True: "holds", False: "does not hold", None: "undecided"}
    return Claims(
        [(str(claim), str(words.get(verdict, verdict)), str(why)) for claim, verdict, why in rows]
    )
