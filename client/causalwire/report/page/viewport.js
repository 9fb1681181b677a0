// Zooming and panning of an SVG group, and the clicks and drags that are meant for its contents.

const CLICK_SLACK = 4;
const LARGEST_FIT = 1.6;

class Viewport {
  // `grab(element)` may return a function that takes the moves of a drag, in place of panning.
  constructor(frame, world, { grab, click, zoomed }) {
    Object.assign(this, { frame, world, zoomed, x: 0, y: 0, scale: 1 });
    frame.addEventListener("pointerdown", (event) => this.press(event, grab, click));
    frame.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { left, top } = frame.getBoundingClientRect();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels / 500), event.clientX - left, event.clientY - top);
    }, { passive: false });
  }

  press(down, grab, click) {
    if (down.button || !down.isPrimary) return;
    const drag = grab(down.target);
    const listening = new AbortController();
    const listen = (type, handle) =>
      window.addEventListener(type, (event) => event.isPrimary && handle(event), { signal: listening.signal });
    let last = down;
    listen("pointermove", (event) => {
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (last === down && Math.hypot(dx, dy) < CLICK_SLACK) return;
      last = event;
      if (drag) drag(dx / this.scale, dy / this.scale);
      else this.place(this.x + dx, this.y + dy, this.scale);
    });
    listen("pointercancel", () => listening.abort());
    listen("pointerup", () => {
      listening.abort();
      if (last === down) click(down.target);
    });
  }

  place(x, y, scale) {
    const isZoom = scale !== this.scale;
    Object.assign(this, { x, y, scale });
    if (isZoom) this.zoomed();
    this.world.setAttribute("transform", `translate(${x},${y}) scale(${scale})`);
  }

  zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const scale = Math.min(Math.max(this.scale * factor, 0.02), 8);
    const change = scale / this.scale;
    this.place(x - (x - this.x) * change, y - (y - this.y) * change, scale);
  }

  // Centre a box, as large as fits.
  fit({ x, y, width, height } = this.world.getBBox()) {
    const { clientWidth, clientHeight } = this.frame;
    const scale = Math.min((clientWidth - 100) / width, (clientHeight - 24) / height, LARGEST_FIT);
    this.place(clientWidth / 2 - (x + width / 2) * scale, clientHeight / 2 - (y + height / 2) * scale, scale);
  }
}
