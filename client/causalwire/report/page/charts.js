// Small line and scatter charts.

const MOST_LEVEL_TICKS = 10;

// An axis that spans the values, with round ticks or else the given [value, text] levels.
function axisOf(values, title, levels = null) {
  const present = values.filter(Number.isFinite);
  let [low, high] = present.length ? [Math.min(...present), Math.max(...present)] : [0, 1];
  const padding = levels ? 0.5 : (high - low) * 0.04 || Math.abs(low) * 0.1 || 1;
  [low, high] = [low - padding, high + padding];
  if (levels) {
    const every = Math.ceil(levels.length / MOST_LEVEL_TICKS);
    return { title, low, high, ticks: levels.filter((_, index) => index % every === 0) };
  }
  const rough = (high - low) / 6;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((each) => each * unit >= rough * 0.999);
  const first = Math.ceil(low / step);
  const ticks = range(Math.floor(high / step) - first + 1, first).map((index) => {
    const value = Number((index * step).toPrecision(12));
    const isLong = String(value).length > 7 && value.toExponential().length < String(value).length;
    return [value, (isLong ? value.toExponential() : String(value)).replace("-", "−")];
  });
  return { title, low, high, ticks };
}

const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

class Chart {
  // An x axis without a title is left unlabelled, for a chart that stands on another.
  constructor(x, y, { width = 340, height = 150 } = {}) {
    const [left, right, top, bottom] = [56, width - 8, 6, height - (x.title ? 34 : 6)];
    this.x = (value) => left + ((value - x.low) / (x.high - x.low)) * (right - left);
    this.y = (value) => bottom - ((value - y.low) / (y.high - y.low)) * (bottom - top);
    const tick = (text, atX, atY, anchor) =>
      lettering(clipped(text, 8), atX, atY, 10, { "text-anchor": anchor, fill: theme.muted_ink });
    const rule = (d, stroke) => svg("path", { d, stroke, fill: "none" });
    const middle = { "text-anchor": "middle" };
    const label = `${y.title} against ${x.title || "time"}`;
    this.element = svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
      y.ticks.map(([value, text]) =>
        [rule(`M${left},${this.y(value)}H${right}`, "#e9edf0"), tick(text, left - 5, this.y(value), "end")]),
      x.ticks.map(([value, text]) => [
        rule(`M${this.x(value)},${bottom}v3`, theme.node_outline),
        x.title && tick(text, this.x(value), bottom + 11, "middle"),
      ]),
      rule(`M${left},${top}V${bottom}H${right}`, theme.node_outline),
      x.title && lettering(clipped(x.title, 50), (left + right) / 2, height - 8, 11, middle),
      lettering(clipped(y.title, Math.floor(height / 7)), -(top + bottom) / 2, 8, 11, { ...middle, transform: "rotate(-90)" }));
  }

  // A missing value breaks the line.
  line(xs, ys, colour, attributes = {}) {
    const steps = ys.map((y, index) => {
      if (Number.isNaN(y)) return "";
      const point = spot([this.x(xs[index]), this.y(y)]);
      return Number.isFinite(ys[index - 1]) ? `L${point}` : `M${point}h0`;
    });
    this.trace(steps, { class: "line", stroke: colour, "stroke-width": 1.6, ...attributes });
  }

  dots(xs, ys, colour, attributes = {}) {
    const steps = ys.map((y, index) =>
      (Number.isNaN(xs[index] + y) ? "" : `M${spot([this.x(xs[index]), this.y(y)])}h0`));
    this.trace(steps, { class: "dots", stroke: colour, "stroke-width": 4, ...attributes });
  }

  trace(steps, attributes) {
    const round = { "stroke-linecap": "round", "stroke-linejoin": "round" };
    this.element.append(svg("path", { d: steps.join(""), fill: "none", ...round, ...attributes }));
  }
}

const chartKey = (entries) => html("p", {}, entries.map(([text, colour]) =>
  html("span", { class: "key" }, coloured("● ", colour), text)));
