"""A position as SVG."""

import base64
from html import escape
from typing import Any

from plylab.core import State
from plylab.view.draw.scene import Scene, scene
from plylab.view.draw.shapes import Label, Mark, Shape

SCALE = 100  # browsers will not draw text that is less than a unit high


def _element(mark: Mark, extra: str = "") -> str:
    if isinstance(mark, Label):
        x, y = SCALE * mark.at
        font = f'font-size="{SCALE * mark.size:.0f}" fill="{mark.color}"'
        return f'<text x="{x:.0f}" y="{y:.0f}" dy=".35em" {font}>{escape(mark.text)}</text>'
    paint = f'fill="{mark.fill}"{extra}'
    if mark.stroke != "none":
        paint += f' stroke="{mark.stroke}" stroke-width="{SCALE * mark.width:.3g}"'
    if mark.opacity != 1:
        paint += f' opacity="{mark.opacity}"'
    if mark.radius:
        x, y = SCALE * mark.points[0]
        return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{SCALE * mark.radius:.0f}" {paint}/>'
    points = " ".join(f"{x:.0f},{y:.0f}" for x, y in SCALE * mark.points)
    return f'<polygon points="{points}" {paint}/>'


def as_svg(state: State, scores: Any = None) -> str:
    """A state's picture."""
    return render(scene(state, scores))


def render(picture: Scene, *, live: bool = False) -> str:
    """A scene as SVG. If `live`, it is larger and each target has a group to click."""
    size = picture.high - picture.low
    width, height = size * (min(70, 400 / picture.extent) if live else min(48, 400 / size.max()))
    box = " ".join(f"{SCALE * value:.0f}" for value in (*picture.low, *size))
    parts = [_element(mark) for mark in picture.marks]
    for target in picture.targets if live else ():
        cells = " ".join(map(str, target.chosen))
        name = escape(target.move) or (f"choose cell {target.chosen[-1]}" if cells else "let go")
        does = f'data-move="{name}"' if target.move else f'data-cells="{cells}"'
        title = f"<title>{name}</title>" * bool(target.move)
        faces = "".join(_element(Shape(face, "transparent")) for face in target.faces)
        ghost = _element(target.ghost, ' class="ghost"')
        role = f'role="button" tabindex="0" aria-label="{name}"'
        parts.append(f"<g {does} {role}>{title}{ghost}{faces}</g>")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="{box}" font-family="DejaVu Sans, Verdana, sans-serif" text-anchor="middle" '
        f'stroke-linejoin="round">{"".join(parts)}</svg>'
    )


def image_tag(content: bytes, kind: str, alt: str, width: float | None = None) -> str:
    """An image as HTML, which JupyterLab shows even in a notebook that is not trusted."""
    size = f' width="{width:.0f}"' if width else ""
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return f'<img alt="{escape(alt)}"{size} src="{source}">'


def as_image(state: State) -> str:
    """A state's picture as an HTML image."""
    return image_tag(as_svg(state).encode(), "svg+xml", repr(state))
