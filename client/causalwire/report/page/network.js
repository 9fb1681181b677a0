// The picture of one view: nodes that can be dragged, and edges that follow them.

const LEGIBLE_SCALE = 0.6;

class Network {
  constructor(frame, { pickNode, pickEdge, pickNothing, zoomed }) {
    this.world = svg("g", { id: "world" });
    frame.append(this.world);
    const indexAt = (element, kind) => Number(element.closest(`.${kind}`)?.dataset[kind] ?? -1);
    this.viewport = new Viewport(frame, this.world, {
      zoomed,
      grab: (element) => {
        const node = indexAt(element, "node");
        return node >= 0 && ((dx, dy) => this.move(node, dx, dy));
      },
      click: (element) => {
        const [node, edge] = [indexAt(element, "node"), indexAt(element, "edge")];
        if (node >= 0) pickNode(node);
        else if (edge >= 0) pickEdge(edge);
        else pickNothing();
      },
    });
  }

  show(view) {
    const hubs = new Set(view.hubs);
    this.view = view;
    // Dragging changes the view's own centres, so it outlasts a change of view.
    this.nodes = new Map(view.nodes.map((node, index) =>
      [node, { element: nodeGlyph(node, hubs.has(node)), centre: view.centres[index] }]));
    this.edges = new Map(view.edges.map((edge, index) => {
      const glyph = edgeGlyph(strokes[edge]);
      const halo = svg("path", { class: "halo", fill: "none", stroke: "transparent", "stroke-width": 12 });
      const element = svg("g", { class: "edge", "data-edge": edge }, halo, glyph.element);
      return [edge, { element, halo, glyph, bend: view.bends[index] }];
    }));
    const elements = (items) => [...items.values()].map((item) => item.element);
    // The best edge is drawn last, on top.
    refill(this.world, elements(this.edges).reverse(), elements(this.nodes));
    view.nodes.forEach((node) => this.place(node));
    view.edges.forEach((edge) => this.route(edge));
  }

  place(node) {
    const { element, centre } = this.nodes.get(node);
    element.setAttribute("transform", `translate(${spot(centre)})`);
  }

  route(edge) {
    const { halo, glyph, bend } = this.edges.get(edge);
    const [start, end] = [sources[edge], targets[edge]].map((node) => this.nodes.get(node).centre);
    const at = curve(start, end, bend);
    const from = crossing(at, 0, 1, withinNode(start, report.widths[sources[edge]]));
    const to = crossing(at, 1, from, withinNode(end, report.widths[targets[edge]]));
    halo.setAttribute("d", glyph.route(at, from, to));
  }

  move(node, dx, dy) {
    const { centre } = this.nodes.get(node);
    centre[0] += dx;
    centre[1] += dy;
    this.place(node);
    for (const edge of edgesAt[node]) if (this.edges.has(edge)) this.route(edge);
  }

  // Hide the edges that fail, and the nodes that this leaves bare. Returns how many edges pass.
  filter(passes) {
    const shown = this.view.edges.filter(passes);
    const linked = new Set(shown.flatMap((edge) => [sources[edge], targets[edge]]));
    const hidesAny = shown.length < this.edges.size;
    this.mark(this.edges, "filtered", (edge) => !passes(edge));
    this.mark(this.nodes, "filtered", (node) => hidesAny && !linked.has(node));
    return shown.length;
  }

  // Outline a node, with all but its edges faded, or an edge; or nothing.
  highlight({ node, edge }) {
    const near = node === undefined ? null : new Set(edgesAt[node].filter((each) => this.edges.has(each)));
    const partners = new Set([node, ...[...(near ?? [])].map((each) => otherEnd(each, node))]);
    const ends = this.edges.has(edge) ? [sources[edge], targets[edge]] : [node];
    this.mark(this.edges, "chosen", (each) => each === edge);
    this.mark(this.nodes, "chosen", (each) => ends.includes(each));
    this.mark(this.edges, "faded", (each) => near !== null && !near.has(each));
    this.mark(this.nodes, "faded", (each) => near !== null && !partners.has(each));
  }

  mark(items, name, isMarked) {
    for (const [index, { element }] of items) element.classList.toggle(name, isMarked(index));
  }

  // Close in on some nodes, unless they can be read where they are.
  reveal(nodes) {
    const frame = this.viewport.frame.getBoundingClientRect();
    const isInSight = (node) => {
      const box = this.nodes.get(node).element.getBoundingClientRect();
      return box.left > frame.left && box.right < frame.right && box.top > frame.top && box.bottom < frame.bottom;
    };
    if (this.viewport.scale >= LEGIBLE_SCALE && nodes.every(isInSight)) return;
    const centres = nodes.map((node) => this.nodes.get(node).centre);
    const [xs, ys] = [0, 1].map((axis) => centres.map((centre) => centre[axis]));
    const [x, y] = [Math.min(...xs) - 400, Math.min(...ys) - 250];
    this.viewport.fit({ x, y, width: Math.max(...xs) + 400 - x, height: Math.max(...ys) + 250 - y });
  }

  // The whole view as it is filtered and arranged, with its legend, as an SVG that stands alone.
  image(caption) {
    const box = this.world.getBBox();
    const width = Math.max(box.width, 460);
    // A large picture is printed smaller, and its legend must stay legible.
    const zoom = Math.max(1, width / 1000);
    const legend = legendOf(this.view, width / zoom, 1 / zoom);
    const margin = 16 * zoom;
    const size = {
      width: Math.ceil(width + 2 * margin),
      height: Math.ceil(box.height + 3 * margin + (legend.height + KEY.line) * zoom),
    };
    const copy = this.world.cloneNode(true);
    copy.querySelectorAll(".filtered, .halo").forEach((element) => element.remove());
    copy.setAttribute("transform", `translate(${margin + (width - box.width) / 2 - box.x},${margin - box.y})`);
    const words = lettering(caption, 0, legend.height + KEY.line / 2, KEY.font, { fill: theme.muted_ink });
    return svg("svg", { ...size, viewBox: `0 0 ${size.width} ${size.height}`, "font-family": FONTS },
      svg("rect", { ...size, fill: "#fff" }),
      copy,
      svg("g", { transform: `translate(${margin},${box.height + 2 * margin}) scale(${zoom})` }, legend.element, words));
  }
}
