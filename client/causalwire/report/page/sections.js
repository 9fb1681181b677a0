// The tabs below the network.

const leftOut = (held, total, how = "") =>
  held < total && muted(`This page holds the first ${grouped(held)} of ${grouped(total)} rows.${how}`);

function edgeTable({ held, total }, start, actions) {
  const named = (name, nodes) => ({ name, values: nodes.map((node) => names[node]) });
  const columns = [named("source", sources), named("target", targets), ...edgeColumns];
  return [
    leftOut(held, total, " Saving the graph as .tsv gives them all."),
    dataTable(columns.filter(({ name }) => name !== "selected"), range(held, start), actions.goToEdge),
  ];
}

function removedSection(actions) {
  if (!report.rejected.total) {
    return muted("This result holds no rejected pairs. Ask for them with --candidates or --all-pairs (candidates or all_pairs in Python).");
  }
  const separated = edgeValues.has("contributors") && " Contributors are the variables that explain a link away.";
  return [
    muted("Pairs that were scored and not selected, best first.", report.rejected.is_partial && " Only the best were asked for.", separated),
    edgeTable(report.rejected, report.kept.held, actions),
  ];
}

function furtherTable({ name, about, total, columns }, actions) {
  const first = columns[0];
  const held = first?.values.length ?? 0;
  const pick = first?.name === "variable" ? (row) => actions.goToNode(nodeByName.get(first.values[row])) : null;
  return [
    name && html("h3", {}, name),
    about && muted(about),
    leftOut(held, total),
    dataTable(decodeColumns(columns), range(held), pick),
  ];
}

function autocorrelationSection() {
  const curves = report.autocorrelations;
  if (!curves.length) return muted("There is no curve: the graph holds no measurements, or none varies within a series.");
  const lags = range(Math.max(...curves.map(({ values }) => values.length)));
  const chart = new Chart(
    axisOf(lags, "Rows apart"),
    axisOf([0, ...curves.flatMap(({ values }) => values)], "Autocorrelation"),
    { width: 560, height: 250 });
  curves.forEach(({ values }, index) => {
    const colour = CONDITION_COLOURS[index];
    const decay = lags.map((lag) => Math.max(values[1], 0) ** lag);
    chart.line(lags, decay, colour, { "stroke-dasharray": "4 4", "stroke-width": 1, opacity: 0.6 });
    chart.line(lags, values, colour);
    chart.dots(lags, values, colour);
  });
  const meaning = report.independent
    ? "Independent samples fall to 0 at once. A slow decay means that the rows are sorted, or worth fewer samples than their number."
    : "A fall to 0 within one row means that the sampling may be too slow to show delays; a slow decay, that rows add little news.";
  return [
    muted("How alike rows are at each distance. The dashes are an exponential decay through the first point. ", meaning),
    chart.element,
    chartKey(curves.map(({ name }, index) => [name, CONDITION_COLOURS[index]])),
  ];
}

function notesSection() {
  if (!report.notes.length) return muted("Nothing was assumed, changed or dropped.");
  return html("ul", { class: "notes" }, report.notes.map(([code, text]) => html("li", {}, text, html("code", {}, code))));
}

function settingsSection() {
  const { values, command, side_files: sideFiles, python, remarks } = report.settings;
  return [
    html("h3", {}, "To repeat the run"),
    remarks.map((remark) => muted(remark)),
    html("pre", { id: "command" }, command),
    sideFiles.map(([name, text]) => muted("The command needs ", link(name, () => save(name, text)), ".")),
    html("pre", { id: "python" }, python),
    html("h3", {}, "As it ran"),
    definitions(values),
  ];
}

function downloadsSection() {
  return definitions(report.downloads.map((file) =>
    [file.gzip ? link(file.name, () => savePacked(file)) : file.name, file.about]));
}

function showSections(actions) {
  const tablesOf = (section) => {
    const tables = report.tables.filter((table) => table.section === section);
    return tables.length ? [[section, () => tables.map((table) => furtherTable(table, actions))]] : [];
  };
  const sections = [
    [`Kept ${report.noun}s (${grouped(report.kept.total)})`, () => edgeTable(report.kept, 0, actions)],
    [`${isComparison ? "Rejected" : "Removed"} ${report.noun}s (${grouped(report.rejected.total)})`, () => removedSection(actions)],
    ...tablesOf("Orientation"),
    ...tablesOf("Centralities"),
    ...tablesOf("More tables"),
    ["Autocorrelation", autocorrelationSection],
    [`Notes (${report.notes.length})`, notesSection],
    ["Settings", settingsSection],
    ["Downloads", downloadsSection],
  ];
  const open = (chosen) => {
    tabs.forEach((tab, index) => tab.setAttribute("aria-selected", index === chosen));
    refill(byId("section"), sections[chosen][1]());
  };
  const tabs = sections.map(([title], index) => html("button", { role: "tab", click: () => open(index) }, title));
  refill(byId("tabs"), tabs);
  open(report.kept.total ? 0 : sections.findIndex(([, build]) => build === notesSection));
}
