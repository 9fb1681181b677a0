// A table that can be sorted, searched and paged.

const PAGE_ROWS = 25;
const collator = new Intl.Collator("en", { numeric: true });

// Blanks go last in either direction.
function comparing({ values, numeric }, direction) {
  if (!numeric) return (a, b) => direction * collator.compare(values[a], values[b]);
  return (a, b) =>
    Number.isNaN(values[a]) - Number.isNaN(values[b]) || direction * (values[a] - values[b]) || 0;
}

// `rows` index the columns' values, and `pick` takes the row that is clicked.
function dataTable(columns, rows, pick = null) {
  const state = { page: 0, query: "", column: null, direction: 1 };
  const update = (changes) => {
    Object.assign(state, { page: 0 }, changes);
    draw();
  };
  const alignment = (column) => (column.numeric ? "numeric" : null);
  const sortBy = (column) =>
    update({ column, direction: state.column === column ? -state.direction : column.numeric ? -1 : 1 });
  const headers = columns.map((column) =>
    html("th", { class: alignment(column) }, html("button", { click: () => sortBy(column) }, column.name)));
  const texts = columns.filter(({ values }) => typeof values[0] === "string");
  const body = html("tbody");
  const status = html("span", { class: "muted" });
  const previous = html("button", { class: "previous", click: () => update({ page: state.page - 1 }) }, "Previous");
  const next = html("button", { class: "next", click: () => update({ page: state.page + 1 }) }, "Next");

  function tableRow(row) {
    const keydown = (event) => event.key === "Enter" && pick(row);
    return html("tr", pick ? { class: "pickable", tabindex: 0, click: () => pick(row), keydown } : {},
      columns.map((column) => html("td", { class: alignment(column) }, formatted(column.values[row]))));
  }

  function draw() {
    const { page, query, column, direction } = state;
    const found = rows.filter((row) => !query || texts.some(({ values }) => values[row].toLowerCase().includes(query)));
    if (column) found.sort(comparing(column, direction));
    const [start, end] = [page * PAGE_ROWS, Math.min((page + 1) * PAGE_ROWS, found.length)];
    refill(body, found.slice(start, end).map(tableRow));
    status.textContent = end ? `${grouped(start + 1)}–${grouped(end)} of ${grouped(found.length)}` : "No rows";
    [previous.disabled, next.disabled] = [page === 0, end === found.length];
    headers.forEach((header, index) =>
      header.setAttribute("aria-sort", columns[index] !== column ? "none" : direction > 0 ? "ascending" : "descending"));
  }

  draw();
  const input = (event) => update({ query: event.target.value.trim().toLowerCase() });
  return [
    html("div", { class: "table-tools" },
      html("input", { type: "search", placeholder: "Filter rows", "aria-label": "Filter rows", input }),
      previous, next, status),
    html("div", { class: "scroller" }, html("table", {}, html("thead", {}, html("tr", {}, headers)), body)),
  ];
}
