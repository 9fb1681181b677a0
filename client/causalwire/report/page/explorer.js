// Ties the toolbar, the network and the inspector together.

const MOST_MATCHES = 8;

// Returns the actions by which the rest of the page leads to an edge or a variable.
function startExplorer() {
  const views = [...report.views];
  const actions = { goToEdge, goToNode, showAround };
  const network = new Network(byId("network"), { pickNode, pickEdge, pickNothing, zoomed: drawLegend });

  function pick(selection, description) {
    network.highlight(selection);
    refill(byId("inspector"), description).scrollTop = 0;
  }
  function pickNode(node) { pick({ node }, describeNode(node, actions)); }
  function pickEdge(edge) { pick({ edge }, describeEdge(edge)); }
  function pickNothing() { pick({}, describeOverview(actions)); }

  function showView(index) {
    refill(byId("view"), views.map((view) => html("option", {}, view.name))).selectedIndex = index;
    network.show(views[index]);
    filter();
    fitToFrame();
  }

  function drawLegend() {
    const legend = legendOf(network.view, byId("legend").clientWidth, network.viewport.scale);
    refill(byId("legend"), legend.element).setAttribute("height", legend.height);
  }

  // The legend goes first, since the frame has the room that it leaves.
  function fitToFrame() {
    drawLegend();
    network.viewport.fit();
  }

  function showAround(node, edge) {
    views[report.views.length] = neighbourhood(node, edge);
    clearFilters();
    showView(report.views.length);
  }

  // The strength slider spans the edges of the present view.
  function filter() {
    const strongest = Math.max(0, ...network.view.edges.map(strengthOf).filter(Number.isFinite));
    const confidence = byId("confidence").valueAsNumber;
    const strength = byId("strength").valueAsNumber * strongest;
    byId("confidence-value").value = confidence.toFixed(2);
    byId("strength-value").value = strength ? strength.toPrecision(2) : "0.00";
    const shown = network.filter((edge) => !(edgeValue(edge, "confidence") < confidence || strengthOf(edge) < strength));
    const limits = [confidence && `confidence ≥ ${confidence}`, strength && `strength ≥ ${strength.toPrecision(2)}`].filter(Boolean);
    const filtered = limits.length ? `; ${grouped(shown)} shown with ${limits.join(" and ")}` : "";
    byId("caption").textContent = `${network.view.caption}${filtered}.`;
  }

  function clearFilters() {
    byId("confidence").value = byId("strength").value = 0;
    filter();
  }

  function reveal(item, nodes) {
    if (item.element.classList.contains("filtered")) clearFilters();
    network.reveal(nodes);
    byId("explorer").scrollIntoView({ block: "nearest" });
  }

  function goToNode(node) {
    if (!network.nodes.has(node)) showAround(node);
    reveal(network.nodes.get(node), [node]);
    pickNode(node);
  }

  function goToEdge(edge) {
    if (!network.edges.has(edge)) showAround(targets[edge], edge);
    reveal(network.edges.get(edge), [sources[edge], targets[edge]]);
    pickEdge(edge);
  }

  function suggest(text) {
    const found = findNodes(text);
    const matches = new Set(found);
    network.mark(network.nodes, "match", (node) => matches.has(node));
    refill(byId("matches"),
      found.slice(0, MOST_MATCHES).map((node) => html("button", { click: () => accept(node) }, names[node])),
      found.length > MOST_MATCHES && muted(`and ${grouped(found.length - MOST_MATCHES)} more`),
      !found.length && muted("No such variable")).hidden = !text.trim();
  }

  function accept(node) {
    if (node === undefined) return;
    suggest("");
    goToNode(node);
  }

  const on = (id, handlers) => fill(byId(id), handlers);
  const image = () => network.image(byId("caption").textContent);
  on("search", {
    input: (event) => suggest(event.target.value),
    keydown: (event) => event.key === "Enter" && accept(findNodes(event.target.value)[0]),
  });
  on("view", {
    change: (event) => {
      showView(event.target.selectedIndex);
      pickNothing();
    },
  });
  on("stage", { pointerdown: () => suggest("") });
  on("confidence", { input: filter });
  on("strength", { input: filter });
  on("zoom-in", { click: () => network.viewport.zoom(1.4) });
  on("zoom-out", { click: () => network.viewport.zoom(1 / 1.4) });
  on("zoom-fit", { click: fitToFrame });
  on("save-svg", { click: () => saveSvg(image()) });
  on("save-png", { click: () => savePng(image()) });
  fill(document.body, { keydown: (event) => event.key === "Escape" && pickNothing() });
  window.addEventListener("resize", fitToFrame);

  showView(report.first_view);
  pickNothing();
  return actions;
}
