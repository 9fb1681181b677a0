"""One offline HTML page in which a graph can be explored."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template
from typing import BinaryIO

from causalwire.graph import Graph, Positions
from causalwire.report.summary import title

__all__ = ["write_report"]

# They share one scope, and each uses only those before it.
_SCRIPTS = (
    "dom",
    "model",
    "glyphs",
    "legend",
    "viewport",
    "network",
    "charts",
    "measurements",
    "inspector",
    "downloads",
    "tables",
    "sections",
    "explorer",
    "main",
)


def write_report(graph: Graph, file: BinaryIO, positions: Positions | None) -> None:
    """Write the page, with its data, script and styles inside it."""
    from causalwire.report.contents import contents

    script = "\n".join(_source(f"{name}.js") for name in _SCRIPTS)
    styles = _source("report.css")
    data = json.dumps(contents(graph, positions), allow_nan=False, separators=(",", ":"))
    page = Template(_source("report.html")).substitute(
        title=html.escape(title(graph)),
        policy=(
            f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(styles)}; "
            "img-src data:; base-uri 'none'; form-action 'none'"
        ),
        styles=styles,
        script=script,
        # No name can then close its element or open a comment.
        data=data.replace("<", "\\u003c"),
    )
    file.write(page.encode())


def _source(name: str) -> str:
    return (files(__name__) / "page" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
