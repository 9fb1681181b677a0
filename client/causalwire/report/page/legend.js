// The key to colours, ends and widths, for the page and for saved images.

const KEY = { font: 12, line: 22, sample: 34 };
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size) {
  ruler.font = `${size}px ${FONTS}`;
  return ruler.measureText(text).width;
}

function keySample(stroke, scale) {
  const glyph = edgeGlyph({ ...stroke, width: stroke.width * scale });
  glyph.route(curve([0, 0], [KEY.sample, 0], 0), 0, 1);
  return glyph.element;
}

// Set a view's entries in lines of at most `width`, with strokes as wide as they are at `scale`.
function legendOf(view, width, scale) {
  const entries = view.legend.map(([text, stroke]) => [text, keySample(decodeStroke(stroke), Math.min(scale, 2.5))]);
  if (view.hub_legend) {
    entries.push([view.hub_legend, fill(pill(KEY.sample, 15, true), { x: 0 })]);
  }
  const element = svg("g");
  let [x, y] = [0, KEY.line / 2];
  for (const [text, sample] of entries) {
    const length = KEY.sample + 7 + textWidth(text, KEY.font);
    if (x && x + length > width) [x, y] = [0, y + KEY.line];
    const label = lettering(text, KEY.sample + 7, 0, KEY.font);
    element.append(svg("g", { transform: `translate(${x},${y})` }, sample, label));
    x += length + 18;
  }
  return { element, height: y + KEY.line / 2 };
}
