"""Sliders over a function, with a still picture for readers who have no kernel."""

import inspect
from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets as widgets

from plylab.errors import InputError
from plylab.view.stills import WIDGET, Still, bundle_of
from plylab.view.svg import image_tag


def as_html(value: Any) -> str:
    """A figure, a state, a table, text, or a tuple of these side by side."""
    if isinstance(value, tuple):
        cell = '<div style="display:inline-block;vertical-align:top;margin-right:1em">{}</div>'
        return "".join(cell.format(as_html(part)) for part in value)
    if hasattr(value, "figure"):
        import matplotlib.pyplot as plt

        from plylab.view.plot import png_of

        plt.close(value.figure)
        return image_tag(png_of(value.figure), "png", "figure", 100 * value.figure.get_figwidth())
    if hasattr(value, "_repr_html_"):
        return f'<div class="jp-RenderedHTMLCommon">{value._repr_html_()}</div>'
    return escape(str(value))


class _Explorer(widgets.VBox):
    def __init__(self, inputs: list[widgets.Widget], output: widgets.HTML) -> None:
        super().__init__([widgets.Box(inputs, layout={"flex_flow": "row wrap"}), output])
        self._still = Still(self, "move its sliders")
        output.observe(
            lambda change: self._still.update(bundle_of(change["new"], repr(self))), "value"
        )

    def __repr__(self) -> str:
        return "<sliders>"

    def _ipython_display_(self) -> None:
        view = {"model_id": self.model_id, "version_major": 2, "version_minor": 0}
        self._still.show({WIDGET: view}, {}, bundle_of(self.children[-1].value, repr(self)))


def explore(function: Callable[..., Any], /, **controls: Any) -> widgets.Widget:
    """Show what `function` returns, and again whenever a control is moved.

    Controls are as for `ipywidgets.interact`: a (low, high) or (low, high, step) slider, a list
    of choices, a checkbox or text. They start at the function's defaults. The function returns a
    figure, a state, a table, text, or a tuple of these.
    """
    parameters = inspect.signature(function).parameters
    inputs = {}
    for name, control in controls.items():
        inputs[name] = widgets.interactive.widget_from_abbrev(control)
        if name not in parameters or inputs[name] is None:
            raise InputError(
                f"{name}={control!r} will not do: name a parameter of the function, and give it "
                "(low, high), a list, True or text"
            )
        if parameters[name].default is not inspect.Parameter.empty:
            inputs[name].value = parameters[name].default
        inputs[name].description, inputs[name].continuous_update = name.replace("_", " "), False
        inputs[name].style.description_width = "7em"
        if isinstance(inputs[name], widgets.FloatSlider):
            decimals = f"{inputs[name].step:f}".rstrip("0").partition(".")[2]
            inputs[name].readout_format = f".{max(2, len(decimals))}f"

    def render() -> str:
        return as_html(function(**{name: widget.value for name, widget in inputs.items()}))

    def update(change: Any) -> None:
        try:
            output.value = render()
        except Exception as error:  # raised in a callback, it would vanish
            output.value = escape(f"{type(error).__name__}: {error}")

    output = widgets.HTML(render())
    for widget in inputs.values():
        widget.observe(update, "value")
    return _Explorer(list(inputs.values()), output)
