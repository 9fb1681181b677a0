// Small line and scatter charts.

const MOST_LEVEL_TICKS = 10;
const LONGEST_NUMBER = 6;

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
  return { title, low, high, ...tickLabels(range(Math.floor(high / step) - first + 1, first), step) };
}

// Labels for multiples of a step. Where they would be too long to fit, the offset and the power of
// ten that they share go to a `note`, such as "×1e3 + 1.7e9".
function tickLabels(multiples, step) {
  const rounded = (value) => Number(value.toPrecision(15));
  const signed = (text) => text.replace("e+", "e").replaceAll("-", "−");
  const labelled = (from, power) => multiples.map((multiple) =>
    [rounded(multiple * step), signed(String(rounded(((multiple - from) * step) / 10 ** power)))]);
  const fits = (ticks) => ticks.every(([, text]) => text.length <= LONGEST_NUMBER);
  const from = Math.abs(multiples[0]) > 1000 ? multiples[0] : 0;
  const power = Math.floor(Math.log10(step));
  const [offset, scale] = [[0, 0], [from, 0]].find((each) => fits(labelled(...each))) ?? [from, power];
  const shift = `${offset < 0 ? "−" : "+"} ${signed(rounded(Math.abs(offset) * step).toExponential())}`;
  const note = [scale && signed(`×1e${scale}`), offset && shift].filter(Boolean).join(" ");
  return { ticks: labelled(offset, scale), note };
}

const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

class Chart {
  // An x axis without a title is left unlabelled, for a chart that stands on another.
  constructor(x, y, { width = 340, height = 150 } = {}) {
    const [left, right, top, bottom] = [56, width - 18, y.note ? 18 : 6, height - (x.title ? 34 : 6)];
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
      y.note && lettering(y.note, left, 7, 10, { fill: theme.muted_ink }),
      x.title && lettering([clipped(x.title, x.note ? 28 : 50), x.note].join("  ").trim(), (left + right) / 2, height - 8, 11, middle),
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
