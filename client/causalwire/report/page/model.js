// The result, as contents.py wrote it. Nodes and edges are numbers that index its lists.

const report = JSON.parse(byId("data").textContent);
const { theme, names, sources, targets } = report;

const decodeColumns = (columns) =>
  columns.map((column) => (column.numeric ? { ...column, values: column.values.map(Number) } : column));
const decodeStroke = ([colour, width, tail, head, dashed]) => ({ colour, width, tail, head, dashed });

const edgeColumns = decodeColumns(report.edges);
const edgeValues = new Map(edgeColumns.map(({ name, values }) => [name, values]));
const edgeValue = (edge, name) => edgeValues.get(name)[edge];
const strengthOf = (edge) => Math.abs(edgeValue(edge, "weight"));
const strokes = report.strokes.map(decodeStroke);
const isComparison = edgeValues.has("change");
const isKept = (edge) => edge < report.kept.held;
const nodeByName = new Map(names.map((name, node) => [name, node]));

const edgesAt = names.map(() => []);
sources.forEach((source, edge) => {
  edgesAt[source].push(edge);
  edgesAt[targets[edge]].push(edge);
});
const otherEnd = (edge, node) => (sources[edge] === node ? targets[edge] : sources[edge]);

function edgeTitle(edge) {
  const { tail, head, colour } = strokes[edge];
  const symbol = tail === "arrow" ? "↔" : { arrow: "→", bar: "⊣", none: "—" }[head];
  return [names[sources[edge]], coloured(` ${symbol} `, colour, { class: "symbol" }), names[targets[edge]]];
}

// The variables whose names hold the text: an exact match, then those that start with it.
function findNodes(text) {
  const wanted = text.trim().toLowerCase();
  if (!wanted) return [];
  const rank = (node) => {
    const name = names[node].toLowerCase();
    if (name === wanted) return names[node] === text ? 0 : 1;
    return name.startsWith(wanted) ? 2 : 3;
  };
  return range(names.length)
    .filter((node) => names[node].toLowerCase().includes(wanted))
    .sort((a, b) => rank(a) - rank(b));
}

const MOST_NEIGHBOUR_EDGES = 40;

// A view of one variable with its partners around it, for those that no prepared view holds.
// It has the edge `wanted`, if one is given, however weak that is.
function neighbourhood(node, wanted) {
  const kept = edgesAt[node].filter(isKept);
  const all = kept.length ? kept : edgesAt[node];
  const edges = all.slice(0, MOST_NEIGHBOUR_EDGES);
  const amount = counted(all.length, kept.length ? `selected ${report.noun}` : "rejected candidate");
  const part = edges.length < all.length ? `The strongest ${edges.length} of ` : "";
  const isAdded = wanted !== undefined && !edges.includes(wanted);
  if (isAdded) edges.push(wanted);
  const partners = [...new Set(edges.map((edge) => otherEnd(edge, node)))];
  const widest = Math.max(0, ...[node, ...partners].map((each) => report.widths[each]));
  const radius = Math.max(110, (partners.length * theme.node_height) / 3.2);
  const across = Math.max(radius + widest, (partners.length * (widest + 10)) / 6);
  const ring = partners.map((_, index) => {
    const angle = (2 * Math.PI * index) / partners.length;
    return [across * Math.cos(angle), radius * Math.sin(angle)];
  });
  const isReciprocal = (edge) =>
    edges.some((other) => sources[other] === targets[edge] && targets[other] === sources[edge]);
  return {
    name: `Around ${report.labels[node]}`,
    caption: `${part}${amount} of ${report.labels[node]} in this page${isAdded ? ", and the chosen pair" : ""}`,
    nodes: [node, ...partners],
    centres: [[0, 0], ...ring],
    hubs: [],
    edges,
    bends: edges.map((edge) => (isReciprocal(edge) ? theme.reciprocal_bend / 2 : 0)),
    legend: report.legend,
  };
}
