// The data behind an edge: time courses, and one variable against the other.

const MISSING_STEP = 2 ** 16 - 1;
const CONDITION_COLOURS = isComparison ? ["#332288", "#cc6677"] : ["#27445d"];
const MOST_TABLE_LEVELS = 8;
const MOST_MARKED_POINTS = 40;

const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

const conditions = report.conditions.map((condition, index) => ({
  ...condition,
  colour: CONDITION_COLOURS[index],
  variables: new Map(condition.variables.map((variable) => [variable.node, variable])),
  rowsBySeries: condition.series_labels.map((_, series) =>
    range(condition.series.length).filter((row) => condition.series[row] === series)),
}));

function valuesOf(condition, node) {
  const { low, step, steps } = condition.variables.get(node);
  const bytes = new DataView(bytesOf(steps).buffer);
  return condition.times.map((_, row) => {
    const count = bytes.getUint16(2 * row, true);
    return count === MISSING_STEP ? NaN : low + count * step;
  });
}

function levelsOf(node) {
  const each = conditions.map((condition) => condition.variables.get(node).levels);
  return each.every(Boolean) ? [...new Map(each.flat())].sort((a, b) => a[0] - b[0]) : null;
}

const axisOfNode = (node, title = names[node]) =>
  axisOf(conditions.flatMap((condition) => valuesOf(condition, node)), title, levelsOf(node));

// Every series is drawn, and the chosen one stands out.
function courseChart(node, chosen, isLowest) {
  const title = conditions[0].time_title;
  const time = axisOf(conditions.flatMap((condition) => condition.times), isLowest ? title : "");
  const chart = new Chart(time, axisOfNode(node), { height: isLowest ? 122 : 94 });
  for (const condition of conditions) {
    const values = valuesOf(condition, node);
    condition.rowsBySeries.forEach((rows, series) => {
      const points = [condition.times, values].map((all) => rows.map((row) => all[row]));
      const isChosen = series === chosen;
      const width = rows.length > 200 ? 0.8 : 1.6;
      chart.line(...points, condition.colour, { opacity: isChosen ? 1 : 0.16, "stroke-width": isChosen ? width : 0.8 });
      if (isChosen && rows.length <= MOST_MARKED_POINTS) chart.dots(...points, condition.colour);
    });
  }
  return chart.element;
}

let chosenSeries = 0;

function timeCourses(nodes) {
  const charts = html("div", { id: "courses" });
  const draw = () =>
    refill(charts, nodes.map((node, index) => courseChart(node, chosenSeries, index === nodes.length - 1)));
  const count = Math.max(...conditions.map((condition) => condition.series_labels.length));
  const labels = range(count).map((series) =>
    [...new Set(conditions.flatMap((condition) => condition.series_labels[series] ?? []))].join(" / "));
  const change = (event) => {
    chosenSeries = event.target.selectedIndex;
    draw();
  };
  const menu = html("select", { id: "series", "aria-label": "Series to highlight", change },
    labels.map((label) => html("option", {}, `Series ${label}`)));
  menu.selectedIndex = chosenSeries;
  draw();
  return [html("h3", {}, nodes.length > 1 ? "Time courses" : "Time course", count > 1 && menu), charts];
}

// The target's values, and the source's `lag` rows earlier in the same series.
function pairedValues(condition, source, target, lag) {
  const earlier = valuesOf(condition, source);
  const { series } = condition;
  const shifted = series.map((each, row) => (series[row - lag] === each ? earlier[row - lag] : NaN));
  return [shifted, valuesOf(condition, target)];
}

function scatterChart(source, target, lag) {
  const title = lag ? `${names[source]}, ${counted(lag, "sample")} earlier` : names[source];
  const chart = new Chart(axisOfNode(source, title), axisOfNode(target), { height: report.independent ? 260 : 160 });
  // Points of one level are spread, by the fractions of an irrational number, to be seen.
  const spread = (values, node, irrational) =>
    (levelsOf(node) ? values.map((value, row) => value + 0.6 * (((row * irrational) % 1) - 0.5)) : values);
  for (const condition of conditions) {
    const [xs, ys] = pairedValues(condition, source, target, lag);
    const look = { opacity: 0.55, "stroke-width": xs.length > 500 ? 2.2 : 3.6 };
    chart.dots(spread(xs, source, 0.7548777), spread(ys, target, 0.5698403), condition.colour, look);
  }
  return chart.element;
}

function contingencyTable(source, target, lag) {
  const [xs, ys] = pairedValues(conditions[0], source, target, lag);
  const columns = levelsOf(target);
  const rows = levelsOf(source).map(([x, text]) => {
    const counts = columns.map(([y]) => xs.filter((each, row) => each === x && ys[row] === y).length);
    const total = counts.reduce((sum, count) => sum + count, 0) || 1;
    return html("tr", {}, html("th", {}, text), counts.map((count) => {
      const cell = html("td", { class: "numeric" }, grouped(count));
      cell.style.background = `rgb(86 180 233 / ${(0.7 * count) / total})`;
      return cell;
    }));
  });
  return html("div", { class: "scroller" }, html("table", { id: "contingency" },
    html("tr", {}, html("th"), html("th", { colspan: columns.length }, names[target])),
    html("tr", {}, html("th", {}, names[source], lag ? `, lag ${lag}` : ""),
      columns.map(([, text]) => html("th", { class: "numeric" }, text))),
    rows));
}

function relation(source, target, lag) {
  const hasFewLevels = (node) => levelsOf(node)?.length <= MOST_TABLE_LEVELS;
  const isTable = conditions.length === 1 && hasFewLevels(source) && hasFewLevels(target);
  return [
    html("h3", {}, isTable ? "Counts" : "Target against source"),
    (isTable ? contingencyTable : scatterChart)(source, target, lag),
  ];
}

// The charts of one variable, or of an edge's two.
function dataCharts(nodes, lag = 0) {
  if (!conditions.length) return muted("This report was made from a saved graph, which holds no measurements.");
  if (!conditions.every((condition) => nodes.every((node) => condition.variables.has(node)))) {
    return muted("To keep this page small, it holds the measurements of stronger edges only.");
  }
  if (report.independent && nodes.length === 1) return null;
  const cuts = conditions.filter((each) => each.times.length < each.row_count).map((each) =>
    `${report.independent ? "A random" : "The first"} ${grouped(each.times.length)} of ${grouped(each.row_count)} rows. `);
  return [
    !report.independent && timeCourses(nodes),
    conditions.length > 1 && chartKey(conditions.map(({ colour }, index) => [`Condition ${"AB"[index]}`, colour])),
    nodes.length > 1 && relation(...nodes, lag),
    cuts.length > 0 && html("p", { class: "muted small" }, cuts),
  ];
}
