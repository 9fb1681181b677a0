"""A graph as a matplotlib figure, with its legend."""

from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from causalwire import checks
from causalwire.drawing import routing
from causalwire.drawing.scene import Scene, compose
from causalwire.drawing.selection import Ranking
from causalwire.drawing.stress import Spots
from causalwire.drawing.style import THEME, Stroke, Styler, node_width
from causalwire.extras import require
from causalwire.graph import Graph, Positions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalwire.drawing.artists import Canvas

_UNITS_PER_INCH = 110
_LONGEST_SIDE_INCHES = 14
_DOTS_PER_INCH = 300
# Text stays text, for an editor; the salt makes the file repeatable.
_FILE_SETTINGS = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "causalwire"}
_MARGIN = 14
_NARROWEST = 440
_KEY_FONT, _KEY_LINE, _KEY_SAMPLE = 12, 22, 34


def plot(
    graph: Graph,
    ax: Axes | None = None,
    *,
    positions: Positions | None = None,
    top: int | None = None,
) -> Axes:
    """Draw the strongest selected edges, or the best candidates if none is selected.

    Args:
        graph: What to draw.
        ax: Where to draw it. Default: a new pyplot figure that fits the graph.
        positions: The places of some or all nodes, in any unit, with y upwards.
        top: Draw the best so many of the graph's rows, up to 1,000, and dash the rejected ones.
    """
    require("matplotlib")
    picture = _Picture(graph, positions, top)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=picture.inches).add_axes((0, 0, 1, 1))
    picture.draw(ax)
    return ax


def write_figure(graph: Graph, file: BinaryIO, positions: Positions | None, *, format: str) -> None:
    """Write what `plot` draws by default, as "png", "svg" or "pdf"."""
    require("matplotlib")
    from matplotlib import style
    from matplotlib.figure import Figure

    picture = _Picture(graph, positions, None)
    with style.context(["default", _FILE_SETTINGS]):
        figure = Figure(figsize=picture.inches)
        picture.draw(figure.add_axes((0, 0, 1, 1)))
        metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        figure.savefig(file, format=format, dpi=_DOTS_PER_INCH, metadata=metadata)


class _Picture:
    """A scene with the legend and caption below it. Points are complex numbers."""

    def __init__(self, graph: Graph, positions: Positions | None, top: int | None) -> None:
        ranking = Ranking.of(graph)
        rows = ranking.first(None if top is None else checks.whole_number(1)("top", top))
        self._scene = compose(graph, rows, positions)
        self._styler = Styler(graph, rows)
        self._caption = f"{ranking.caption(rows)}."
        self._centres = self._scene.centres @ np.array([1, 1j])
        self._routes = [_route(self._scene, self._centres, edge) for edge in range(len(rows))]

        corners = (self._scene.widths + 1j * THEME.node_height) / 2
        extent = np.concatenate([self._centres - corners, self._centres + corners, *self._routes])
        extent = extent if len(extent) else np.zeros(1, complex)
        self._width = max(float(np.ptp(extent.real)), _NARROWEST)
        self._left = (extent.real.min() + extent.real.max() - self._width) / 2
        # A large scene is printed smaller, and its legend must stay legible.
        self._zoom = max(1.0, self._width / 1000)
        self._keys, last_line = self._flow_keys(extent.imag.min() - 1.5 * _KEY_LINE * self._zoom)
        self._caption_at = complex(self._left, last_line - _KEY_LINE * self._zoom)
        margin = _MARGIN * self._zoom
        self._x_limits = self._left - margin, self._left + self._width + margin
        self._y_limits = self._caption_at.imag - 1.3 * margin, extent.imag.max() + margin

    @property
    def inches(self) -> tuple[float, float]:
        width, height = float(np.ptp(self._x_limits)), float(np.ptp(self._y_limits))
        scale = max(_UNITS_PER_INCH, max(width, height) / _LONGEST_SIDE_INCHES)
        return width / scale, height / scale

    def _flow_keys(self, y: float) -> tuple[list[tuple[complex, str, Stroke | None]], float]:
        """Set the legend's entries in lines. The one without a stroke is that of the hubs."""
        entries: list[tuple[str, Stroke | None]] = [*self._styler.legend(self._scene.rows)]
        if hubs := self._scene.legend_of_nodes():
            entries.append((hubs, None))
        keys, x = [], 0.0
        for text, stroke in entries:
            length = (
                _KEY_SAMPLE + 14 + node_width(text) * _KEY_FONT / THEME.font_size
            ) * self._zoom
            if x and x + length > self._width:
                x, y = 0, y - _KEY_LINE * self._zoom
            keys.append((complex(self._left + x, y), text, stroke))
            x += length
        return keys, y

    def draw(self, axes: Axes) -> None:
        from causalwire.drawing.artists import Canvas

        axes.set(xlim=self._x_limits, ylim=self._y_limits, aspect="equal")
        axes.set_axis_off()
        canvas, scene = Canvas(axes), self._scene
        # The best edge is drawn last, on top.
        for row, route in reversed(list(zip(scene.rows, self._routes, strict=True))):
            canvas.edge(route, self._styler.stroke(row))
        for node, centre in enumerate(self._centres):
            fill = THEME.hub_fill if scene.is_hub[node] else THEME.node_fill
            canvas.node(centre, scene.widths[node], THEME.node_height, fill)
            canvas.text(centre, scene.labels[node], THEME.font_size, THEME.ink, "center")
        self._draw_keys(canvas)
        canvas.rescale()

    def _draw_keys(self, canvas: Canvas) -> None:
        size, sample = _KEY_FONT * self._zoom, _KEY_SAMPLE * self._zoom
        for at, text, stroke in self._keys:
            if stroke is None:
                canvas.node(at + sample / 2, sample, sample / 2.2, THEME.hub_fill)
            else:
                canvas.edge(routing.curve(at, at + sample, 0, 60), stroke)
            canvas.text(at + 1.2 * sample, text, size, THEME.ink)
        canvas.text(self._caption_at, self._caption, size, THEME.muted_ink)


def _route(scene: Scene, centres: Spots, edge: int) -> Spots:
    """An edge's curve between the outlines of its nodes, with about a point for each unit."""
    source, target = scene.pairs[edge]
    count = int(np.clip(abs(centres[target] - centres[source]) * 1.5, 8, 4000))
    route = routing.curve(centres[source], centres[target], scene.bends[edge], count)
    is_outside = np.ones(count, bool)
    for node in (source, target):
        gaps = routing.distance_to_node(route - centres[node], scene.widths[node])
        is_outside &= gaps >= THEME.end_gap
    return route[is_outside] if is_outside.sum() > 1 else route
