"""How nodes and edges look, and the legend that explains it. Lengths are in scene units."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from causalwire.drawing.selection import Rows, is_comparison
from causalwire.graph import BIDIRECTED, DIRECTED, UNDIRECTED, Graph

End = Literal["none", "arrow", "bar"]

# From the palettes of Okabe and Ito and of Tol, which stay apart under colour blindness.
_GREY = "#66707a"
_BY_SIGN = {1: ("Activation", "#d55e00"), -1: ("Repression", "#0072b2"), 0: ("No sign", _GREY)}
_BY_CHANGE = {
    "gained": ("Gained in B", "#009e73"),
    "lost": ("Lost in B", "#882255"),
    "changed": ("Changed", "#e69f00"),
}
_THINNEST, _THICKEST = 1.0, 4.0
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Theme:
    """What is the same for every node and edge. An end grows with its line's width."""

    fonts: tuple[str, ...] = ("Arial", "Helvetica", "Liberation Sans")
    font_size: float = 14
    node_height: float = 24
    node_fill: str = "#f3f5f7"
    hub_fill: str = "#d5dde5"
    node_outline: str = "#7d8893"
    ink: str = "#1b232b"
    muted_ink: str = _GREY
    end_gap: float = 2.5
    end_size: float = 6.5
    end_growth: float = 1.5
    dashes: tuple[float, float] = (5, 4)
    rejected_opacity: float = 0.6


THEME = Theme()


@dataclass(frozen=True)
class Stroke:
    """The look of one edge: `tail` is at its source, and `head` at its target."""

    colour: str = _GREY
    width: float = 2.0
    tail: End = "none"
    head: End = "none"
    dashed: bool = False


def label(name: str) -> str:
    """A name on one line, without the control characters that XML cannot hold."""
    text = "".join(each if each.isprintable() else " " for each in name)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def node_width(text: str) -> float:
    """The width of a label's node, from a rough table of Arial's widths."""
    return round(max(THEME.font_size * sum(map(_em_width, text)) + 16, 1.4 * THEME.node_height), 1)


def _em_width(character: str) -> float:
    if character in "mwMW@%…" or unicodedata.east_asian_width(character) in "WF":
        return 0.95
    if character in "fijlrtI.,:;|!'\"()[]/- ":
        return 0.31
    return 0.71 if character.isupper() else 0.57


class Styler:
    """Styles the edges of a graph on one scale of widths, on which `rows` fill the range."""

    def __init__(self, graph: Graph, rows: Rows) -> None:
        self._columns = graph.columns
        self._is_comparison = is_comparison(graph)
        self._strengths = np.nan_to_num(np.abs(graph.columns["weight"]), posinf=0)
        self._strongest = float(self._strengths[rows].max(initial=0)) or 1.0

    def stroke(self, row: int) -> Stroke:
        kind = self._columns["kind"][row]
        head: End = "bar" if kind == DIRECTED and self._effect(row) < 0 else "arrow"
        return Stroke(
            self._category(row)[1],
            self._width(self._strengths[row]),
            "arrow" if kind == BIDIRECTED else "none",
            "none" if kind == UNDIRECTED else head,
            not self._columns["selected"][row],
        )

    def legend(self, rows: Rows) -> list[tuple[str, Stroke]]:
        """An entry for each colour, end and dash among these rows, and two for the widths."""
        if not len(rows):
            return []
        strokes = [self.stroke(row) for row in rows]
        ends = {(each.tail, each.head) for each in strokes}
        entries = self._colour_entries(rows, ends)
        if ("none", "none") in ends:
            entries.append(("Direction unknown", Stroke()))
        if ("arrow", "arrow") in ends:
            entries.append(("Hidden common cause", Stroke(tail="arrow", head="arrow")))
        if any(each.dashed for each in strokes):
            entries.append(("Not selected", Stroke(width=1.5, dashed=True)))
        measure = "Difference" if self._is_comparison else "Strength"
        extremes = self._strengths[rows].min(), self._strengths[rows].max()
        widths = {f"{measure} {each:.2g}": Stroke(width=self._width(each)) for each in extremes}
        return [*entries, *widths.items()]

    def _colour_entries(self, rows: Rows, ends: set[tuple[End, End]]) -> list[tuple[str, Stroke]]:
        present = {self._category(row) for row in rows}
        by_end: dict[End, str] = {"arrow": "Activation", "bar": "Repression"}
        if self._is_comparison:
            colours = [
                (each[0], Stroke(each[1])) for each in _BY_CHANGE.values() if each in present
            ]
            return colours + [
                (text, Stroke(head=end)) for end, text in by_end.items() if ("none", end) in ends
            ]
        entries = []
        for sign, (text, colour) in _BY_SIGN.items():
            if (text, colour) in present:
                end: End = "bar" if sign < 0 else "arrow"
                stroke = Stroke(colour)
                entries.append(
                    (text, replace(stroke, head=end) if ("none", end) in ends else stroke)
                )
        return entries

    def _category(self, row: int) -> tuple[str, str]:
        if self._is_comparison:
            return _BY_CHANGE.get(str(self._columns["change"][row]), ("", _GREY))
        return _BY_SIGN[int(np.sign(self._columns["sign"][row]))]

    def _effect(self, row: int) -> float:
        """A comparison's `sign` is that of the difference, which does not say what an edge does."""
        if not self._is_comparison:
            return float(self._columns["sign"][row])
        is_lost = self._columns["change"][row] == "lost"
        return float(self._columns["weight_a" if is_lost else "weight_b"][row])

    def _width(self, strength: float) -> float:
        share = min(float(strength) / self._strongest, 1)
        return round(_THINNEST + (_THICKEST - _THINNEST) * share, 2)
