// The panel beside the network, which describes what is selected.

const MOST_LISTED_EDGES = 15;

function edgeList(edges, actions) {
  const items = edges.slice(0, MOST_LISTED_EDGES).map((edge) => html("li", {},
    link(edgeTitle(edge), () => actions.goToEdge(edge)),
    html("span", { class: "muted" }, edgeValue(edge, "confidence").toFixed(2))));
  const rest = edges.length - items.length;
  return [html("ul", { class: "partners" }, items), rest > 0 && muted(`and ${grouped(rest)} more in the tables`)];
}

const listHeading = (text) => html("h3", {}, text, html("span", { class: "muted" }, "Confidence"));

function describeOverview(actions) {
  const best = range(Math.min(report.kept.held || sources.length, MOST_LISTED_EDGES));
  return [
    html("h2", {}, report.kept.total ? "Overview" : `No ${report.noun} was selected`),
    conditions.map(({ about }, index) => html("p", {}, isComparison && `${"AB"[index]}: `, about)),
    !report.kept.total && html("p", {}, "The notes below say why.", best.length > 0 && " Dashed lines are candidates, not findings."),
    muted("Click an edge for its evidence, or a variable for its partners. Drag to move, and scroll to zoom."),
    best.length > 0 && [listHeading(report.kept.total ? `Strongest ${report.noun}s` : "Best candidates"), edgeList(best, actions)],
  ];
}

function describeNode(node, actions) {
  const kept = edgesAt[node].filter(isKept);
  const rejected = edgesAt[node].filter((edge) => !isKept(edge));
  const among = report.kept.held < report.kept.total ? ` among the strongest ${grouped(report.kept.held)}` : "";
  return [
    html("h2", {}, names[node]),
    muted(counted(kept.length, `selected ${report.noun}`), among, ". ",
      edgesAt[node].length > 0 && link("Draw its partners alone", () => actions.showAround(node))),
    dataCharts([node]),
    kept.length > 0 && [listHeading("Selected"), edgeList(kept, actions)],
    rejected.length > 0 && [listHeading("Rejected"), edgeList(rejected, actions)],
  ];
}

function edgeMeaning(edge) {
  if (isComparison) return { gained: "Gained in B", lost: "Lost in B", changed: "Changed" }[edgeValue(edge, "change")];
  const kind = edgeValue(edge, "kind");
  const sign = edgeValue(edge, "sign") + 1;
  if (kind === "directed") return ["Repression", "An effect with no sign", "Activation"][sign];
  const meaning = kind === "undirected" ? "Direction unknown" : "Hidden common cause";
  return meaning + [", negative association", "", ", positive association"][sign];
}

function describeEdge(edge) {
  const headline = isComparison
    ? [["confidence", "Confidence"], ["weight_a", "Effect in A"], ["weight_b", "Effect in B"]]
    : [["confidence", "Confidence"], ["weight", "Strength"], ["score", "Score"], ["lag", "Lag"]];
  if (report.independent) headline.pop();
  const said = ["kind", "sign", "selected", "change", report.independent && "lag", ...headline.map(([name]) => name)];
  const evidence = edgeColumns
    .filter(({ name }) => !said.includes(name))
    .map(({ name, values }) => [name, formatted(values[edge])])
    .filter(([, text]) => text !== "");
  return [
    html("h2", {}, edgeTitle(edge)),
    muted(!isKept(edge) && html("span", { class: "warning" }, "Not selected. "), edgeMeaning(edge)),
    html("div", { class: "figures" }, headline.map(([name, text]) =>
      html("div", {}, html("b", {}, formatted(edgeValue(edge, name))), text))),
    dataCharts([sources[edge], targets[edge]], edgeValue(edge, "lag")),
    evidence.length > 0 && [html("h3", {}, "Evidence"), definitions(evidence)],
  ];
}
