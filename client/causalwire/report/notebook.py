"""A graph at a glance in a notebook: plain HTML, which needs no script and no style sheet."""

from html import escape

from causalwire.drawing.selection import Ranking, is_comparison
from causalwire.drawing.style import Stroke, Styler
from causalwire.graph import Graph
from causalwire.notes import counted
from causalwire.report.summary import facts, title

_ROWS = 10
_SYMBOLS = {
    ("none", "arrow"): "→",
    ("none", "bar"): "⊣",
    ("none", "none"): "—",
    ("arrow", "arrow"): "↔",
}


def html_summary(graph: Graph) -> str:
    """The counts, the best edges and the notes."""
    ranking = Ranking.of(graph)
    rows = ranking.first()[:_ROWS]
    styler = Styler(graph, rows)
    names = ["lag", "weight", "confidence"]
    if is_comparison(graph):
        names = ["change", "weight_a", "weight_b", "confidence"]
    lines = ["".join(f"<th>{name}</th>" for name in ["source", "", "target", *names])]
    for row in rows:
        source, target = (graph.variables[graph.columns[end][row]] for end in ("source", "target"))
        cells = [escape(source), _symbol(styler.stroke(row)), escape(target)]
        cells += [_cell(graph.columns[name][row]) for name in names]
        lines.append("".join(f"<td>{cell}</td>" for cell in cells))
    table = "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
    notes = "".join(f"<li>{escape(note)}</li>" for note in graph.notes)
    return "".join(
        [
            f"<div><p><strong>{title(graph)}</strong>: {escape(' · '.join(facts(graph)))}</p>",
            table if len(rows) else "",
            f"<p>{ranking.caption(rows)}. See <code>.edges</code>, <code>.plot()</code> and "
            '<code>.save("report.html")</code>.</p>',
            f"<details{'' if len(ranking.kept) else ' open'}>"
            f"<summary>{counted(len(graph.notes), 'note')}</summary><ul>{notes}</ul></details>"
            if notes
            else "",
            "</div>",
        ]
    )


def _symbol(stroke: Stroke) -> str:
    symbol = _SYMBOLS[stroke.tail, stroke.head]
    if stroke.dashed:
        symbol = f'<span style="border-bottom:1px dashed" title="Not selected">{symbol}</span>'
    return f'<b style="color:{stroke.colour}">{symbol}</b>'


def _cell(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else escape(str(value))
