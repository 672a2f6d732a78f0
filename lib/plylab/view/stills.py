"""A widget's still picture, which a saved notebook shows in its place.

JupyterLab prefers a widget to all else in an output, even one that no kernel has any more. So the
picture is an output of its own, and a style sheet shows whichever of the two has something to show.
"""

import uuid
from typing import Any

from IPython.display import display

WIDGET = "application/vnd.jupyter.widget-view+json"
PAGE = """<div class="plylab-still still-{key}"><style>
body:has(.live-{key}) :is(.still-{key}, .jp-OutputArea-child:has(.still-{key})),
.jp-OutputArea-child:has(+ * .still-{key}):not(:has(.jp-OutputArea-output *)) {{ display: none; }}
</style><p><i>A still picture. Run the cell to {purpose}.</i></p>{picture}</div>"""


class Still:
    """The two outputs of a widget, which is there for this `purpose`."""

    def __init__(self, widget: Any, purpose: str) -> None:
        self._key, self._purpose, self._is_shown = uuid.uuid4().hex, purpose, False
        widget.add_class(f"live-{self._key}")

    def show(self, bundle: dict[str, Any], metadata: dict[str, Any], picture: str) -> None:
        """Display the widget that has this bundle, and then its picture, which is HTML."""
        self._is_shown, self._text = True, bundle["text/plain"]
        display({WIDGET: bundle[WIDGET], "text/plain": ""}, metadata=metadata, raw=True)
        display(self._bundle(picture), raw=True, display_id=self._key)

    def update(self, picture: str | None) -> None:
        """Put another picture in the notebook, or none."""
        if self._is_shown:
            bundle = {"text/plain": ""} if picture is None else self._bundle(picture)
            display(bundle, raw=True, display_id=self._key, update=True)

    def _bundle(self, picture: str) -> dict[str, str]:
        page = PAGE.format(key=self._key, picture=picture, purpose=self._purpose)
        return {"text/html": page, "text/plain": self._text}
