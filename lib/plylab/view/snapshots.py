"""A widget's still picture, which a saved notebook shows in its place.

JupyterLab prefers a widget to all else in an output, even one that no kernel has any more. So the
picture is an output of its own, and a style sheet shows whichever of the two has something to show.
"""

import re
import uuid
from typing import Any

from IPython.display import display

Bundle = dict[str, Any]  # an output, by media type
WIDGET = "application/vnd.jupyter.widget-view+json"
PAGE = """<div class="plylab-still still-{key}"><style>
body:has(.live-{key}) :is(.still-{key}, .jp-OutputArea-child:has(.still-{key})),
.jp-OutputArea-child:has(+ * .still-{key}):not(:has(.jp-OutputArea-output *)) {{ display: none; }}
</style><p><i>A still picture. Run the cell to {purpose}.</i></p>{picture}</div>"""


def bundle_of(html: str, text: str) -> Bundle:
    """An output that shows `html`. Where that cannot be shown, its first PNG or else `text` is."""
    image = re.search(r'src="data:image/png;base64,([^"]*)"', html)
    return {"text/html": html, "text/plain": text} | ({"image/png": image[1]} if image else {})


class Snapshot:
    """The two outputs of a widget, which is there for this `purpose`."""

    def __init__(self, widget: Any, purpose: str) -> None:
        self._key, self._purpose, self._is_shown = uuid.uuid4().hex, purpose, False
        widget.add_class(f"live-{self._key}")

    def show(self, bundle: dict[str, Any], metadata: dict[str, Any], picture: Bundle) -> None:
        """Display the widget that has this bundle, and then its picture."""
        self._is_shown = True
        display({WIDGET: bundle[WIDGET], "text/plain": ""}, metadata=metadata, raw=True)
        display(self._framed(picture), raw=True, display_id=self._key)

    def update(self, picture: Bundle | None) -> None:
        """Put another picture in the notebook, or none."""
        if self._is_shown:
            bundle = {"text/plain": ""} if picture is None else self._framed(picture)
            display(bundle, raw=True, display_id=self._key, update=True)

    def _framed(self, picture: Bundle) -> Bundle:
        page = PAGE.format(key=self._key, picture=picture["text/html"], purpose=self._purpose)
        return picture | {"text/html": page}
