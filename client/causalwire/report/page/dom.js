// Elements and numbers. Text only ever enters the page as text nodes, so no name is markup.

const byId = (id) => document.getElementById(id);

function fill(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);
const svg = (tag, ...rest) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);
const muted = (...text) => html("p", { class: "muted" }, text);
const link = (text, click) => html("button", { class: "link", click }, text);

function refill(element, ...children) {
  element.replaceChildren();
  return fill(element, {}, children);
}

function coloured(text, colour, attributes = {}) {
  const element = html("span", attributes, text);
  element.style.color = colour;
  return element;
}

function definitions(pairs) {
  return html("dl", {}, pairs.map(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]));
}

const range = (length, start = 0) => Array.from({ length }, (_, index) => start + index);
const grouped = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatted(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value;
  if (Number.isNaN(value)) return "";
  const size = Math.abs(value);
  let text = value.toPrecision(3);
  if (size === Infinity) text = text.replace("Infinity", "∞");
  else if (size >= 1e7 || (size > 0 && size < 1e-3)) text = value.toExponential(1);
  else if (size >= 100 || Number.isInteger(value)) text = value.toFixed(0);
  return text;
}
