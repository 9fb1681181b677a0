// The shapes of nodes and edges. Their looks are attributes, so a saved image needs no styles.

const FONTS = [...theme.fonts, "sans-serif"].join(", ");
const spot = ([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`;
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function pill(width, height, isHub) {
  return svg("rect", {
    x: -width / 2, y: -height / 2, width, height, rx: height / 2,
    fill: isHub ? theme.hub_fill : theme.node_fill, stroke: theme.node_outline, "stroke-width": 0.9,
  });
}

function lettering(text, x, y, size, attributes = {}) {
  return svg("text", { x, y: y + 0.35 * size, "font-size": size, fill: theme.ink, ...attributes }, text);
}

function nodeGlyph(node, isHub) {
  return svg("g", { class: "node", "data-node": node },
    pill(report.widths[node], theme.node_height, isHub),
    lettering(report.labels[node], 0, 0, theme.font_size, { "text-anchor": "middle" }));
}

// The point at a share of the way along a parabola that bends to the left.
function curve([x0, y0], [x1, y1], bend) {
  return (share) => {
    const aside = 2 * bend * share * (1 - share);
    return [x0 + (x1 - x0) * share + (y1 - y0) * aside, y0 + (y1 - y0) * share - (x1 - x0) * aside];
  };
}

// The share between `inside` and `outside` at which the curve stops being inside.
function crossing(at, inside, outside, isInside) {
  for (let step = 0; step < 14; step++) {
    const middle = (inside + outside) / 2;
    if (isInside(at(middle))) inside = middle;
    else outside = middle;
  }
  return outside;
}

function withinNode([x, y], width) {
  const radius = theme.node_height / 2;
  return (point) => {
    const across = Math.max(Math.abs(point[0] - x) - (width / 2 - radius), 0);
    return Math.hypot(across, point[1] - y) < radius + theme.end_gap;
  };
}

const END_SHAPES = {
  arrow: { inset: 0.8, corners: [[0, 0], [-1, 0.42], [-1, -0.42]] },
  bar: { inset: 0.15, corners: [[0, 0.6], [0, -0.6], [-0.27, -0.6], [-0.27, 0.6]] },
};

// The outline of an end with its tip at `share`, and the share at which the line meets it.
function endShape(end, size, at, share, farShare) {
  if (end === "none") return ["", share];
  const { inset, corners } = END_SHAPES[end];
  const tip = at(share);
  const base = crossing(at, share, farShare, (point) => distance(point, tip) < inset * size);
  const angle = Math.atan2(tip[1] - at(base)[1], tip[0] - at(base)[0]);
  const [dx, dy] = [size * Math.cos(angle), size * Math.sin(angle)];
  const points = corners.map(([u, v]) => spot([tip[0] + u * dx - v * dy, tip[1] + u * dy + v * dx]));
  return [`M${points.join("L")}Z`, base];
}

function edgeGlyph(stroke) {
  const line = svg("path", {
    fill: "none", stroke: stroke.colour, "stroke-width": stroke.width,
    "stroke-dasharray": stroke.dashed ? theme.dashes.join(" ") : null,
  });
  const ends = svg("path", { fill: stroke.colour });
  const element = svg("g", { opacity: stroke.dashed ? theme.rejected_opacity : null }, line, ends);
  const size = theme.end_size + theme.end_growth * stroke.width;

  // Follow the curve `at` between two shares, and return the line's path.
  function route(at, from, to) {
    const [tail, first] = endShape(stroke.tail, size, at, from, to);
    const [head, last] = endShape(stroke.head, size, at, to, from);
    const [start, middle, end] = [first, (first + last) / 2, last].map(at);
    const control = [0, 1].map((axis) => 2 * middle[axis] - (start[axis] + end[axis]) / 2);
    const path = `M${spot(start)}Q${spot(control)} ${spot(end)}`;
    line.setAttribute("d", path);
    ends.setAttribute("d", tail + head);
    return path;
  }
  return { element, route };
}
