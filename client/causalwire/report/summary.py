"""What a result is, in a few words."""

from causalwire.drawing.selection import edge_noun, is_comparison
from causalwire.graph import Graph
from causalwire.notes import counted
from causalwire.options import MIIC, Granger

_ENGINE_TITLES = {
    "dbn": "Dynamic Bayesian network",
    "fmodel": "F-model",
    "miic": "MIIC",
    "consensus": "Consensus of engines",
}


def has_independent_rows(graph: Graph) -> bool:
    return isinstance(graph.engine, MIIC) and not graph.engine.temporal


def title(graph: Graph) -> str:
    return "Changes from condition A to B" if is_comparison(graph) else "Causal network"


def facts(graph: Graph) -> list[str]:
    selected = counted(int(graph.columns["selected"].sum()), edge_noun(graph))
    engine = _ENGINE_TITLES.get(graph.engine.name, graph.engine.name)
    if isinstance(graph.engine, Granger):
        engine = f"Granger causality, {graph.engine.method}"
    found = [f"{selected} among {counted(len(graph.variables), 'variable')}", engine]
    if not has_independent_rows(graph):
        found.append(f"false discovery rate {graph.options.fdr:g}")
    return found
