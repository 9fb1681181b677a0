"""The offline report, in a real browser, and the display in a notebook."""

import base64
import re
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import networkx
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from typer.testing import CliRunner

import causalwire as cw
from causalwire.cli import app
from causalwire.report.autocorrelation import mean_autocorrelation
from causalwire.report.centrality import centralities
from causalwire.report.measurements import measurements
from causalwire.report.notebook import html_summary
from causalwire.report.reproduce import settings
from tests.client import networks
from tests.client.browser import Page, start_chromium
from tests.client.networks import AWKWARD, awkward_graph, graph_of, random_graph


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def page(chromium, tmp_path):
    """Whatever a test does, the page must stay off the network and the console."""
    page = Page(chromium, tmp_path)
    yield page
    assert chromium.get_log("browser") == []
    assert page.requests() == []


@pytest.fixture
def small(page):
    page.open(awkward_graph())
    return page


def open_every_tab(page):
    sections = {}
    for title in page.texts("#tabs button"):
        page.press(title, "#tabs")
        sections[title.split(" (")[0]] = page.texts("#section")[0]
    return sections


def evidence(page):
    return dict(zip(page.texts("#inspector dt"), page.texts("#inspector dd"), strict=True))


def test_names_are_intact_and_every_section_is_there(small):
    assert sorted(small.texts(".node text")) == sorted(AWKWARD)
    assert small.column("source") == [AWKWARD[node] for node in (0, 1, 2, 2, 3, 4)]
    assert {"Activation", "Repression", "Direction unknown", "Strength 0.8"} <= set(
        small.texts("#legend text")
    )
    assert "7 variables, 2 series, 24 time points" in small.find("#inspector").text
    sections = open_every_tab(small)
    assert list(sections) == [
        *("Kept edges", "Removed edges", "Orientation", "Centralities", "Autocorrelation"),
        *("Notes", "Settings", "Downloads"),
    ]
    assert "Set </script> aside." in sections["Notes"]
    assert f"version{cw.__version__}" in sections["Settings"]
    policy = small.find("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    assert policy.startswith("default-src 'none';")
    assert not re.search(r"unsafe|http|\*|self", re.sub(r"'sha256-.*?'", "", policy))


def test_sliders_filter_by_confidence_and_strength(small):
    assert small.drawn("edge") == [0, 1, 2, 3, 4, 5]
    small.find("#confidence").send_keys(Keys.PAGE_UP * 8)
    assert small.drawn("edge") == [0, 1, 2, 3]
    small.find("#strength").send_keys(Keys.PAGE_UP * 7)
    assert small.drawn("edge") == [1, 3]
    assert small.drawn("node") == [1, 2, 3]
    assert "2 shown with confidence ≥ 0.8 and strength ≥ 0.56" in small.find("#caption").text


def test_rejected_edges_are_drawn_on_request_and_marked(small):
    small.choose("#view", "With 1 rejected")
    assert small.each(".edge:has([stroke-dasharray])", "each.dataset.edge") == ["6"]
    small.press("Removed edges")
    small.find("#section tbody tr").click()
    assert "Not selected." in small.find("#inspector").text


def test_search_finds_a_variable_and_its_partners(small):
    small.find("#search").send_keys("PROTO")
    assert small.texts("#matches button") == small.texts(".node.match") == ["__proto__"]
    small.find("#search").send_keys(Keys.ENTER)
    assert small.texts("#inspector h2") == ["__proto__"]
    assert set(small.texts(".node:not(.faded)")) == {'a"b', "__proto__", "NF-κB"}
    small.find("#search").send_keys("?")
    assert small.find("#matches").text == "No such variable"


def test_clicking_an_edge_shows_its_evidence_and_time_courses(small):
    small.mouse().click(small.find("[data-edge='0']")).perform()
    assert small.texts("#inspector h2") == ["</script> → =SUM(A1)"]
    assert small.texts(".figures b") == ["0.990", "0.200", "7", "1"]
    assert evidence(small) == {"p_value": "1.0e-300"}
    small.choose("#series", "Series r2")
    paths = small.each("#courses .line[opacity='1']", "each.getAttribute('d')")
    values = awkward_graph().datasets[0].values[12:, :2]
    for path, course in zip(paths, values.T, strict=True):
        heights = np.array(re.findall(r",([\d.]+)", path), float)
        assert np.corrcoef(heights, course)[0, 1] < -0.9999


@pytest.mark.parametrize(
    ("times", "title", "ticks"),
    [
        (pd.date_range("2024-01-01", periods=11, freq="10D"), "Time (days)", range(0, 101, 20)),
        ([f"{hour}h" for hour in range(11)], "Time (hours)", range(0, 11, 2)),
        (1.7e9 + 60 * np.arange(11), "Time  + 1.7e9", range(0, 601, 200)),
        (1e7 * np.arange(11), "Time  ×1e7", range(0, 11, 2)),  # noqa: RUF001
    ],
)
def test_axes_stay_legible_for_huge_times_and_values(page, times, title, ticks):
    ramp = np.arange(11)
    data = cw.Dataset({"Time": times, "a": 1e6 + ramp / 1000, "b": -1e-9 * ramp})
    page.open(graph_of("ab", [(0, 1)], (data,)))
    page.press("a → b")
    assert page.texts("#courses svg:last-child [text-anchor=middle]")[:-1] == [
        *map(str, ticks),
        title,
    ]
    assert {"0.002", "+ 1e6"} <= set(page.texts("#courses svg:first-child text"))
    edges = "[each, each.closest('svg')].map(box => box.getBoundingClientRect())"
    for text, chart in page.each(".chart text", edges):
        assert chart["left"] - 1 <= text["left"] < text["right"] <= chart["right"] + 1


def test_zoom_drag_and_pan(small):
    node, other = small.find("[data-node='0']"), small.find("[data-node='1']")
    start, other_start = node.rect, other.rect
    [route] = small.each("[data-edge='0'] .halo", "each.getAttribute('d')")
    small.mouse().drag_and_drop_by_offset(node, 30, 50).perform()
    assert (node.rect["x"], node.rect["y"]) == pytest.approx(
        (start["x"] + 30, start["y"] + 50), abs=1
    )
    assert other.rect == other_start
    assert small.each("[data-edge='0'] .halo", "each.getAttribute('d')") != [route]

    corner = small.mouse().move_to_element_with_offset(small.find("#network"), 400, -280)
    corner.click_and_hold().move_by_offset(-20, 0).release().perform()
    assert other.rect["x"] == pytest.approx(other_start["x"] - 20, abs=1)
    small.find("#zoom-out").click()
    assert node.rect["width"] == pytest.approx(start["width"] / 1.4, rel=0.02)
    small.mouse().scroll_from_origin(ScrollOrigin.from_element(node), 0, -300).perform()
    small.wait(lambda: node.rect["width"] > start["width"])


def test_tables_sort_as_numbers_with_blanks_last_and_can_be_filtered(small):
    small.press("p_value")
    assert small.column("p_value") == ["∞", "0.0300", "0.00200", "1.0e-9", "1.0e-300", ""]
    small.press("p_value")
    assert small.column("p_value") == ["1.0e-300", "1.0e-9", "0.00200", "0.0300", "∞", ""]
    small.find("#section input").send_keys("κ")
    assert small.column("kind") == ["bidirected", "undirected"]
    small.press("Orientation")
    assert small.column("reverse_confidence")[:3] == ["", "0.900", "0.980"]


def test_downloads_load_back_and_are_safe_in_a_spreadsheet(small):
    small.press("Downloads")
    edges = pd.read_csv(small.download("edges.tsv"), sep="\t")
    assert edges["source"].tolist()[:3] == ["</script>", "'=SUM(A1)", 'a"b']
    assert edges["weight"].tolist() == [0.2, 0.8, 0.5, 0.7, 0.1, 0.3]
    assert networkx.read_graphml(small.download("network.graphml")).has_edge(*AWKWARD[:2])
    loaded = cw.Graph.load(small.download("graph.json"))
    pd.testing.assert_frame_equal(loaded.edges, awkward_graph().edges)


def test_saved_images_hold_what_is_shown_and_the_legend(small):
    small.find("#confidence").send_keys(Keys.PAGE_UP * 9)
    image = ElementTree.parse(small.download("network.svg", "Save SVG")).getroot()
    texts = {each.text for each in image.findall(".//{*}text")}
    assert texts & set(AWKWARD) == set(AWKWARD[:3])
    assert "Repression" in texts
    pixels = (imread(small.download("network.png", "Save PNG"))[..., :3] * 255).round()
    assert pixels.shape[1] == 3 * int(image.get("width"))
    assert (pixels == list(bytes.fromhex(networks.REPRESSION[1:]))).all(axis=2).sum() > 500


def test_given_positions_point_up(page):
    page.open(graph_of("ab", [(0, 1)]), {"a": (0, 0), "b": (0, 1)})
    lower, upper = page.each(".node", "each.getBoundingClientRect().y")
    assert upper < lower - 50


def test_a_large_result_starts_with_its_strongest_part_and_reaches_the_rest(page, monkeypatch):
    monkeypatch.setattr("causalwire.report.contents.MOST_KEPT", 1_200)
    graph = random_graph(6000, 60_000, 1_500)
    page.open(graph)
    assert (page.folder / "report.html").stat().st_size < 3e6
    shown = page.drawn("edge")
    assert shown == list(range(len(shown)))
    assert len(page.drawn("node")) in (89, 90)
    assert page.find("#caption").text == f"The strongest {len(shown)} of 1,500 selected edges."
    assert "the first 1,200 of 1,500 rows" in page.find("#section").text
    page.press("Next")
    assert page.column("score")[0] == str(60_000 - 25)

    page.choose("#view", "Strongest 1,000 edges")
    assert len(page.drawn("edge")) == 1000
    held = graph.edges[:1_200]
    name = next(each for each in held["target"][::-1] if each not in held[:1000].to_numpy())
    page.find("#search").send_keys(name, Keys.ENTER)
    assert (
        page.drawn("edge")
        == held.index[(held["source"] == name) | (held["target"] == name)].tolist()
    )

    page.press("Downloads")
    part = cw.Graph.load(page.download("graph.json"))
    assert (part.edge_count, part.notes[-1].code) == (3_200, "PARTIAL_COPY")


@pytest.mark.parametrize("pair_count", [0, 30])
def test_an_empty_graph_without_its_data_shows_what_it_has(page, pair_count):
    page.open(replace(random_graph(50, pair_count, 0), datasets=()))
    assert page.texts("#inspector h2") == ["No edge was selected"]
    assert len(page.texts(".edge [stroke-dasharray]")) == min(pair_count, 20)
    assert "no measurements" in open_every_tab(page)["Autocorrelation"]
    page.find("#search").send_keys("gene7", Keys.ENTER)
    assert "holds no measurements" in page.find("#inspector").text


def test_a_comparison_shows_the_change_and_both_conditions(page):
    page.open(networks.comparison())
    colours = page.each(".edge g path:first-child", "each.getAttribute('stroke')")
    assert colours[::-1] == [networks.GAINED, networks.LOST, networks.CHANGED]
    assert page.texts("#legend text")[:3] == ["Gained in B", "Lost in B", "Changed"]
    page.press("b ⊣ c")
    assert page.texts(".figures b") == ["1", "-0.600", "0"]
    first, second, *rest = page.each("#courses .line[opacity='1']", "each.getAttribute('stroke')")
    assert first != second
    assert rest == [first, second]
    assert "causalwire compare A.tsv B.tsv" in open_every_tab(page)["Settings"]


def test_miic_on_samples_shows_counts_orientations_and_separating_sets(page):
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 600)) < 0.5
    c = (a | b) ^ (rng.random(600) < 0.05)
    flags = pd.DataFrame({"a": a, "b": b, "c": c, "d": c ^ (rng.random(600) < 0.1)})
    frame = flags.map({False: "off", True: "on"}.get)
    page.open(cw.infer(frame, cw.MIIC(), all_pairs=True))
    page.press("a → c")
    counts = pd.crosstab(frame["a"], frame["c"]).to_numpy().ravel()
    assert page.texts("#contingency td") == list(map(str, counts))
    assert float(evidence(page)["head_at_target"]) > 0.99
    page.press("Removed edges")
    assert sorted(page.column("contributors")) == ["", "c", "c"]
    assert "three_point_information" in open_every_tab(page)["Orientation"]


def test_centralities_of_a_chain_with_a_hidden_cause():
    graph = graph_of("abcde", [(0, 1), (1, 2), (2, 3)], kind=[1, 1, 3])
    table = pd.DataFrame(centralities(graph, np.arange(3))[1]).set_index("variable").sort_index()
    assert table["degree"].to_dict() == {"a": 1, "b": 2, "c": 2, "d": 1}
    assert table["out_degree"].tolist() == [1, 1, 0, 0]
    assert table["in_degree"].tolist() == [0, 1, 1, 0]
    assert table["betweenness"].tolist() == pytest.approx([0, 1 / 6, 0, 0])
    assert table["closeness"].tolist() == pytest.approx([1.5 / 3, 1 / 3, 0, 0])


def test_autocorrelation_stays_within_series_and_ignores_their_offsets():
    values = np.random.default_rng(0).normal(size=(2, 1500, 4))
    for step in range(1, 1500):
        values[:, step] += 0.6 * values[:, step - 1]
    values[1] += 100
    values[0, 5, 0], values[..., 3] = np.nan, 0.1
    curve = mean_autocorrelation(cw.Dataset(values))
    np.testing.assert_allclose(curve[:4], 0.6 ** np.arange(4), atol=0.03)


def test_measurements_keep_small_changes_on_a_large_offset_and_their_holes():
    values = 1e6 + np.random.default_rng(0).normal(scale=0.01, size=(20, 2))
    values[3, 0] = np.nan
    dataset = cw.Dataset(values)
    packed = measurements(graph_of(dataset.variables, [(0, 1)], (dataset,)), dataset, [0])[
        "variables"
    ][0]
    steps = np.frombuffer(base64.b64decode(packed["steps"]), "<u2")
    decoded = np.where(steps == 2**16 - 1, np.nan, packed["low"] + steps * packed["step"])
    np.testing.assert_allclose(decoded, values[:, 0], rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("engine", "options"),
    [
        (
            cw.Auto(),
            {"fdr": 0.2, "regulators": ["it's $a", "=b"], "forbidden": [("=b", "it's $a")]},
        ),
        (cw.Granger(lags=2), {"targets": ['c, "d"'], "forbidden": [("=b", 'c, "d"')], "top": 5}),
        (cw.MIIC(orient=False, lags=1), {"all_pairs": True}),
    ],
)
def test_the_command_and_the_call_repeat_the_run(engine, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).normal(size=(120, 3))
    values[1:, 2] += values[:-1, 0]
    frame = pd.DataFrame(values, columns=["it's $a", "=b", 'c, "d"'])
    frame.to_csv("DATA.tsv", sep="\t", index_label="Time")
    graph = cw.infer(cw.read("DATA.tsv"), engine, **options)
    assert graph.edge_count
    told = settings(graph)

    scope = {}
    exec(told["python"], scope)
    for name, text in told["side_files"]:
        (tmp_path / name).write_text(text)
    result = CliRunner().invoke(app, [*shlex.split(told["command"])[1:-2], "-o", "again.json"])
    assert result.exit_code == 0, result.output
    for again in (scope["graph"], cw.Graph.load("again.json")):
        assert again.options == graph.options
        pd.testing.assert_frame_equal(again.edges, graph.edges)


def test_the_notebook_summary_is_plain_escaped_html():
    summary = ElementTree.fromstring(html_summary(awkward_graph()))
    rows = [["".join(cell.itertext()) for cell in row] for row in summary.iter("tr")]
    assert rows[1:3] == [
        ["</script>", "→", "=SUM(A1)", "1", "0.2", "0.99"],
        ["=SUM(A1)", "⊣", 'a"b', "1", "0.8", "0.98"],
    ]
    assert len(rows) == 7
    assert summary.find(".//li").text == "Set </script> aside."
    assert "The strongest 10 of 80 selected edges" in html_summary(random_graph(50, 100, 80))
