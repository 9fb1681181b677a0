"""The settings of a run, and the command and Python call that repeat it."""

import csv
import io
import re
import shlex
from dataclasses import fields
from typing import Any

from causalwire.drawing.selection import is_comparison
from causalwire.graph import Graph
from causalwire.options import Auto, Consensus, Engine, Granger, Options
from causalwire.options.engines import BayesianEngine
from causalwire.report.summary import has_independent_rows
from causalwire.spreadsheet import neutralise

# What a list on the command line would split, trim or take for a file.
_NEEDS_FILE = re.compile(r",|->|^\s|\s$|\.(txt|csv|tsv)(\.\w+)?$", re.IGNORECASE)
_MOST_INLINE = 50


def settings(graph: Graph) -> dict[str, Any]:
    engine = graph.requested or _inferred_request(graph)
    names = ["A.tsv", "B.tsv"] if is_comparison(graph) else ["DATA.tsv"]
    verb = "compare" if is_comparison(graph) else "infer"
    command, side_files = _command(verb, names, engine, graph.options)
    remarks = [
        f"Put your data in place of {' and '.join(names)}, with any options that you read it with."
    ]
    voters = engine.engines or () if isinstance(engine, Consensus) else (engine,)
    if not graph.requested and any(isinstance(each, BayesianEngine) for each in voters):
        remarks.append(
            "These settings include those that the engine chose. Giving them fixes what the first "
            "run averaged over, so for the very same confidences leave out those you did not set."
        )
    if isinstance(engine, Consensus) and engine.engines:
        remarks.append("The command names the voters; only Python can give their settings.")
    values = {"version": graph.version, "engine": graph.engine.name}
    for each in (graph.engine, graph.options):
        values |= {name: _shortened(value) for name, value in each.as_dict().items() if value != ()}
    return {
        "values": list(values.items()),
        "command": command,
        "side_files": list(side_files.items()),
        "python": _python(verb, names, engine, graph.options),
        "remarks": remarks,
    }


def _inferred_request(graph: Graph) -> Engine:
    """For a loaded graph. Auto chooses alike again, whereas its choice, filled in, may differ."""
    if not any(note.code == "ENGINE_CHOSEN" for note in graph.notes):
        return graph.engine
    if has_independent_rows(graph):
        return Auto(rows="samples")
    has_times = graph.datasets and graph.datasets[0].times is not None
    return Auto() if has_times else Auto(rows="steps")


def _changed(settings: Engine | Options) -> dict[str, Any]:
    values = {each.name: (getattr(settings, each.name), each.default) for each in fields(settings)}
    return {name: value for name, (value, default) in values.items() if value != default}


def _python(verb: str, names: list[str], engine: Engine, options: Options) -> str:
    arguments = [*(f"cw.read({name!r})" for name in names), _literal(engine), *_keywords(options)]
    lines = "".join(f"    {each},\n" for each in arguments)
    return f"import causalwire as cw\n\ngraph = cw.{verb}(\n{lines})\ngraph.save('report.html')"


def _keywords(settings: Engine | Options) -> list[str]:
    return [f"{name}={_literal(value)}" for name, value in _changed(settings).items()]


def _literal(value: object) -> str:
    if isinstance(value, Engine):
        return f"cw.{type(value).__name__}({', '.join(_keywords(value))})"
    if isinstance(value, tuple):
        items = ", ".join(map(_literal, value))
        return f"({items})" if hasattr(value, "_fields") else f"[{items}]"
    return repr(value)


def _shortened(value: object) -> str:
    if isinstance(value, tuple) and len(value) > _MOST_INLINE:
        return f"{_literal(value[:5])} and {len(value) - 5:,} more"
    return value if isinstance(value, str) else _literal(value)


def _command(
    verb: str, names: list[str], engine: Engine, options: Options
) -> tuple[str, dict[str, str]]:
    """The command, and the text of each file that it needs for a long or awkward list."""
    words, side_files = ["causalwire", verb, *names, "--engine", engine.name], {}
    for name, value in (_changed(engine) | _changed(options)).items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
            continue
        text = _inline(value) if isinstance(value, tuple) else str(value)
        if text is None:
            text = f"{flag}.csv"
            side_files[text] = _side_file(value)
        words += [f"--{flag}", text]
    return shlex.join([*words, "-o", "report.html"]), side_files


def _inline(items: tuple[Any, ...]) -> str | None:
    entries: list[str] = []
    names: list[str] = []
    for item in items:
        if isinstance(item, Engine):
            entries.append(item.method if isinstance(item, Granger) else item.name)
        elif isinstance(item, tuple):
            entries.append(":".join([f"{item[0]}->{item[1]}", *map(str, item[2:])]))
            names += item[:2]
        else:
            entries.append(item)
            names.append(item)
    is_awkward = len(items) > _MOST_INLINE or any(map(_NEEDS_FILE.search, names))
    return None if is_awkward else ",".join(entries)


def _side_file(items: tuple[Any, ...]) -> str:
    header, *rows = (
        [["name"], *zip(items)] if isinstance(items[0], str) else [items[0]._fields, *items]
    )
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows([header, *([neutralise(str(cell)) for cell in row] for row in rows)])
    return file.getvalue()
