"""Which edges are drawn, where and how, and the matplotlib figure."""

import io
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imread

import causalwire as cw
from causalwire.drawing import routing
from causalwire.drawing.figure import plot, write_figure
from causalwire.drawing.scene import compose
from causalwire.drawing.selection import Ranking
from causalwire.drawing.style import THEME, Styler
from tests.client import networks
from tests.client.networks import AWKWARD, awkward_graph, graph_of, random_graph


def scene_of(graph, top=None, positions=None):
    return compose(graph, Ranking.of(graph).first(top), positions)


def places(scene):
    return dict(zip(scene.labels, scene.centres, strict=True))


def written(graph, format):
    file = io.BytesIO()
    write_figure(graph, file, None, format=format)
    return file.getvalue()


def svg_texts(graph):
    return [
        each.text for each in ElementTree.fromstring(written(graph, "svg")).findall(".//{*}text")
    ]


def test_selected_edges_come_before_rejected_ones_with_a_higher_score():
    graph = graph_of("abc", [(0, 1), (1, 2), (2, 0)], score=[9, 1, 2], selected=[0, 1, 1])
    ranking = Ranking.of(graph)
    assert ranking.first().tolist() == [2, 1]
    assert ranking.first(3).tolist() == [2, 1, 0]
    assert ranking.caption(ranking.first(1)) == "The strongest 1 of 2 selected edges"
    assert ranking.caption(ranking.first(3)) == "2 selected edges; 1 rejected candidate dashed"


def test_a_first_look_stops_at_ninety_variables():
    graph = graph_of([f"v{index}" for index in range(200)], np.arange(200).reshape(-1, 2))
    assert Ranking.of(graph).first().tolist() == list(range(45))


def test_each_kind_of_edge_has_its_own_look():
    graph = awkward_graph()
    styler = Styler(graph, np.arange(7))
    strokes = [styler.stroke(row) for row in range(7)]
    assert [(each.tail, each.head) for each in (*strokes[:2], *strokes[4:6])] == [
        ("none", "arrow"),
        ("none", "bar"),
        ("none", "none"),
        ("arrow", "arrow"),
    ]
    assert [each.colour for each in strokes[:2]] == [networks.ACTIVATION, networks.REPRESSION]
    assert [each.width for each in strokes[:2]] == [1.75, 4]
    assert [each.dashed for each in strokes] == [False] * 6 + [True]


def test_a_change_ends_as_its_effect_does_and_not_as_the_difference():
    styler = Styler(networks.comparison(), np.arange(3))
    assert [(each.colour, each.head) for each in map(styler.stroke, range(3))] == [
        (networks.GAINED, "arrow"),
        (networks.LOST, "bar"),
        (networks.CHANGED, "arrow"),
    ]
    assert {"Gained in B", "Lost in B", "Changed"} <= set(svg_texts(networks.comparison()))


@pytest.mark.parametrize(
    "graph",
    [
        random_graph(30, 90, 90),
        random_graph(400, 500, 500),
        graph_of([f"long name {index}" for index in range(121)], [(0, 1 + n) for n in range(120)]),
        graph_of([f"link {index}" for index in range(50)], [(n, n + 1) for n in range(49)]),
    ],
    ids=["dense", "large", "star", "chain"],
)
def test_no_labels_overlap(graph):
    scene = scene_of(graph, 1000)
    apart = np.abs(scene.centres[:, None] - scene.centres)
    overlaps = (apart[..., 0] < (scene.widths[:, None] + scene.widths) / 2) & (
        apart[..., 1] < THEME.node_height
    )
    assert overlaps.sum() == len(scene.nodes)
    assert 0.5 < np.divide(*np.ptp(scene.centres, axis=0)) < 2.5


def test_the_layout_ignores_the_order_of_the_variables():
    graph = random_graph(20, 25, 25)
    ends = {end: 19 - graph.columns[end] for end in ("source", "target")}
    mirrored = replace(graph, variables=graph.variables[::-1], columns=graph.columns | ends)
    np.testing.assert_array_equal(scene_of(graph).centres, scene_of(mirrored).centres)


def test_given_positions_keep_their_shape_and_the_rest_settle_near_them():
    graph = graph_of("abcdef", [(0, 1), (1, 2), (2, 3), (4, 5)])
    positions = {"a": (0, 0), "b": (0.002, 0), "c": (0, 0.001), "unknown": (9, 9)}
    at = places(scene_of(graph, positions=positions))
    unit = (at["c"] - at["a"])[1]
    assert unit > THEME.node_height
    np.testing.assert_allclose([at["b"] - at["a"], at["c"] - at["a"]], [[2 * unit, 0], [0, unit]])
    assert min("abc", key=lambda name: np.linalg.norm(at[name] - at["d"])) == "c"


def test_edges_bend_apart_when_reciprocal_and_around_a_node_in_their_way():
    points, widths = np.array([[0.0, 0], [150, 0], [300, 0]]), np.full(3, 40.0)
    there, back, straight, around = routing.bends(
        np.array([[0, 1], [1, 0], [1, 2], [0, 2]]), points, widths
    )
    assert routing.curve(0, 150, there, 3)[1].imag == -routing.curve(150, 0, back, 3)[1].imag > 0
    assert straight == 0
    assert routing.distance_to_node(routing.curve(0, 300, around, 99) - 150, 40).min() > 0


def test_names_are_intact_text_in_svg_and_the_file_repeats():
    graph = awkward_graph()
    texts = svg_texts(graph)
    assert {*AWKWARD, "Activation", "Hidden common cause", "Strength 0.8"} <= set(texts)
    assert "Not selected" not in texts
    assert written(graph, "svg") == written(graph, "svg")


def test_a_control_character_leaves_the_svg_well_formed():
    assert "a b" in svg_texts(graph_of(["a\x01b", "c"], [(0, 1)]))


def test_the_png_has_the_colours_of_the_edges():
    pixels = (imread(io.BytesIO(written(awkward_graph(), "png")))[..., :3] * 255).round()
    for colour in (networks.ACTIVATION, networks.REPRESSION):
        assert (pixels == list(bytes.fromhex(colour[1:]))).all(axis=2).sum() > 500


@pytest.mark.parametrize(
    ("pair_count", "caption"),
    [(0, "No edge was selected."), (30, "No edge was selected; 20 rejected candidates dashed.")],
)
def test_an_empty_graph_says_so(pair_count, caption):
    assert caption in svg_texts(random_graph(50, pair_count, 0))


@pytest.mark.parametrize("inches", [3, 12])
def test_labels_fit_their_nodes_on_axes_of_any_size(inches):
    figure = Figure(figsize=(inches, inches))
    canvas, axes = FigureCanvasAgg(figure), figure.add_subplot()
    assert plot(awkward_graph(), axes, top=7) is axes
    canvas.draw()
    assert "Not selected" in [text.get_text() for text in axes.texts]
    for text, node in zip(axes.texts[:7], axes.patches[:7], strict=True):
        assert 0.15 < text.get_window_extent().width / node.get_window_extent().width < 1.05


def test_top_must_be_a_count():
    with pytest.raises(cw.InvalidInput, match="top"):
        plot(awkward_graph(), top=0)


def test_saving_leaves_pyplot_and_the_settings_alone(tmp_path):
    awkward_graph().save(tmp_path / "graph.json")
    script = (
        "import sys, matplotlib, causalwire as cw;"
        "cw.Graph.load('graph.json').save('graph.svg');"
        "assert 'matplotlib.pyplot' not in sys.modules;"
        "assert matplotlib.rcParams['svg.hashsalt'] is None"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
