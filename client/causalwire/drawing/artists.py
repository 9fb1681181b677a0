"""Nodes and edges as matplotlib artists. Importing this imports matplotlib."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text

from causalwire.drawing.stress import Spots
from causalwire.drawing.style import THEME, End, Stroke

_FALLBACK_FONT = "DejaVu Sans"
# Node widths are reckoned for Arial, which is this much narrower.
_FALLBACK_SCALE = 0.87


class Canvas(Artist):
    """Draws on axes in scene units. Text and lines grow with the axes, so labels always fit."""

    def __init__(self, axes: Axes) -> None:
        super().__init__()
        self._target = axes
        self._texts: list[tuple[Text, float]] = []
        self._lines: list[tuple[Line2D | FancyBboxPatch, float]] = []
        self.set_zorder(-np.inf)
        self.set_in_layout(False)
        axes.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        """Size the other artists, which are drawn after this one."""
        self.rescale()

    def rescale(self) -> None:
        (left, _), (right, _) = self._target.transData.transform([(0, 0), (1, 0)])
        points_per_unit = abs(right - left) * 72 / self._target.figure.dpi
        for text, size in self._texts:
            text.set_fontsize(max(size * points_per_unit, 1))
        for line, width in self._lines:
            line.set_linewidth(width * points_per_unit)

    def text(self, at: complex, text: str, size: float, colour: str, align: str = "left") -> None:
        fonts = _installed_fonts()
        artist = self._target.text(
            at.real,
            at.imag - 0.35 * size,
            text,
            color=colour,
            family=fonts,
            horizontalalignment=align,
            verticalalignment="baseline",
            parse_math=False,
            usetex=False,
            clip_on=True,
            zorder=4,
        )
        self._texts.append((artist, size * (_FALLBACK_SCALE if len(fonts) == 1 else 1)))

    def node(self, centre: complex, width: float, height: float, fill: str) -> None:
        patch = FancyBboxPatch(
            (centre.real - width / 2, centre.imag - height / 2),
            width,
            height,
            boxstyle=f"round,pad=0,rounding_size={height / 2}",
            facecolor=fill,
            edgecolor=THEME.node_outline,
            zorder=3,
        )
        self._target.add_artist(patch)
        self._lines.append((patch, 0.9))

    def edge(self, route: Spots, stroke: Stroke) -> None:
        """Draw along a route of close points, whose first and last are the tips of the ends."""
        size = THEME.end_size + THEME.end_growth * stroke.width
        look: dict[str, Any] = {
            "color": stroke.colour,
            "alpha": THEME.rejected_opacity if stroke.dashed else 1,
            "zorder": 2,
        }
        shapes = []
        for end in (stroke.head, stroke.tail):
            if end != "none":
                shape, route = _end(route, end, size)
                shapes.append(np.column_stack([shape.real, shape.imag]))
            route = route[::-1]
        route = route[np.unique(np.linspace(0, len(route) - 1, 20).astype(int))]
        line = Line2D(route.real, route.imag, solid_capstyle="butt", **look)
        if stroke.dashed:
            line.set_dashes([each / stroke.width for each in THEME.dashes])
        self._target.add_artist(line)
        self._lines.append((line, stroke.width))
        if shapes:
            self._target.add_collection(PolyCollection(shapes, linewidth=0, **look), autolim=False)


def _end(route: Spots, end: End, size: float) -> tuple[Spots, Spots]:
    """The polygon at a route's last point, and the route up to that polygon."""
    tip = route[-1]
    rest = route[np.abs(route - tip) >= size * (0.8 if end == "arrow" else 0.15)]
    rest = rest if len(rest) else route[:1]
    heading = np.exp(1j * np.angle(tip - rest[-1]))
    arrow = [0, -1 + 0.42j, -1 - 0.42j]
    bar = [0.6j, -0.6j, -0.27 - 0.6j, -0.27 + 0.6j]
    return tip + size * heading * np.array(arrow if end == "arrow" else bar), rest


@cache
def _installed_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [*(name for name in THEME.fonts if name in installed), _FALLBACK_FONT]
