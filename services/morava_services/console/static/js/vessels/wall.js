// A vessel's wall in three dimensions, coloured by a value at each node.

import { fill, h } from "../dom.js";
import { figure } from "../format.js";
import { Raster, normalsOf, palette } from "./raster.js";

const TURNS = { ArrowLeft: [-10, 0], ArrowRight: [10, 0], ArrowUp: [0, -10], ArrowDown: [0, 10] };
const REST_MS = 300;

/** The arrays of the API's `wall`. */
export function unpacked({ points_mm, triangles, wss_pa }) {
  function buffer(base64) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    return bytes.buffer;
  }
  return {
    points: new Float32Array(buffer(points_mm)),
    triangles: new Uint32Array(buffer(triangles)),
    values: new Float32Array(buffer(wss_pa)),
  };
}

export class Wall {
  canvas = h("canvas");
  legend = h(".legend");
  probe = h("span.probe");
  rasters = [];

  constructor(signal) {
    this.element = h(
      ".wall",
      { tabindex: 0, role: "img", "aria-label": "The vessel's wall. Drag it, or use the arrow keys, to turn it." },
      this.canvas,
      this.legend,
      this.probe,
    );
    const watcher = new ResizeObserver(() => ((this.rasters = []), (this.placed = null), this.draw()));
    watcher.observe(this.element);
    signal.addEventListener("abort", () => (watcher.disconnect(), clearTimeout(this.resting)));
    this.element.onpointerdown = (event) => this.element.setPointerCapture(event.pointerId);
    this.element.onpointermove = (event) =>
      event.buttons ? this.turn(event.movementX / 2, event.movementY / 2) : this.point(event);
    this.element.onpointerleave = () => fill(this.probe);
    this.element.onwheel = (event) => (event.preventDefault(), this.zoom(1.15 ** -Math.sign(event.deltaY)));
    this.element.ondblclick = () => this.reset();
  }

  get keys() {
    return [
      [Object.keys(TURNS).join(" "), "Turn the vessel", (key) => this.turn(...TURNS[key])],
      ["+ = -", "Zoom", (key) => this.zoom(key === "-" ? 0.8 : 1.25)],
      ["0", "Reset the view", () => this.reset()],
    ];
  }

  /** `scale` has its `title` and `stops`, `share` from a value to the stretch from 0 to 1, and `value` back. */
  show({ points, triangles, values }, scale, peak) {
    const lows = [Infinity, Infinity, Infinity],
      highs = [-Infinity, -Infinity, -Infinity];
    points.forEach((coordinate, at) => {
      lows[at % 3] = Math.min(lows[at % 3], coordinate);
      highs[at % 3] = Math.max(highs[at % 3], coordinate);
    });
    const shades = values.map((value) => 0.5 + 254.9 * Math.min(Math.max(scale.share(value), 0), 1));
    Object.assign(this, { points, triangles, values, shades, peak, normals: normalsOf(points, triangles) });
    this.middle = lows.map((low, axis) => (low + highs[axis]) / 2);
    this.extent = lows.map((low, axis) => highs[axis] - low);
    if (scale !== this.scale) this.showLegend(scale);
    if (this.rotation) this.draw();
    else this.reset();
  }

  showLegend(scale) {
    const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => h("span", figure(scale.value(share), 2)));
    Object.assign(this, { scale, colours: palette(scale.stops) });
    fill(
      this.legend,
      h("b", scale.title),
      h("i", { style: { background: `linear-gradient(90deg, ${scale.stops})` } }),
      h("", ticks),
    );
  }

  /** The flow runs from left to right. The scale is kept from here on, so that a change of size is seen as one. */
  reset() {
    if (!this.points) return;
    const [x, y] = this.extent;
    this.rotation = new DOMMatrix()
      .rotateAxisAngle(1, 0, 0, -14)
      .rotateAxisAngle(0, 1, 0, -16)
      .rotateAxisAngle(0, 0, 1, y > x ? -90 : 0);
    Object.assign(this, { magnification: 1, spans: [Math.max(x, y), Math.min(x, y)] });
    this.draw();
  }

  clear() {
    this.points = this.rotation = this.scale = null;
    this.canvas.width = 0;
    fill(this.legend);
  }

  turn(across, down) {
    this.rotation?.preMultiplySelf(new DOMMatrix().rotateAxisAngle(down, across, 0, Math.hypot(across, down)));
    this.draw();
  }

  zoom(factor) {
    this.magnification = Math.min(Math.max(this.magnification * factor, 0.5), 12);
    this.draw();
  }

  /** Reads out the node nearest to the place on the wall that the pointer shows. */
  point({ offsetX, offsetY }) {
    if (!this.points || !this.placed) return;
    const [{ xs, ys, zs }, { depths, image }] = [this.placed, this.rasters[1]];
    const depth = depths[Math.round(offsetY) * image.width + Math.round(offsetX)];
    const distances = xs.map((x, node) => Math.hypot(x - offsetX, ys[node] - offsetY, zs[node] - depth));
    const node = Number.isFinite(depth)
      ? distances.reduce((best, distance, at) => (distance < distances[best] ? at : best), 0)
      : -1;
    fill(
      this.probe,
      node >= 0 &&
        `${figure(this.values[node])} Pa at ${[...this.points.subarray(3 * node, 3 * node + 3)].map((mm) => mm.toFixed(1)).join(", ")} mm`,
    );
  }

  /** At once in the pane's own pixels, and in twice as many once it is at rest. */
  draw(fineness = 1) {
    const { canvas, points, normals, rotation, middle, element } = this;
    const [width, height] = [element.clientWidth * fineness, element.clientHeight * fineness];
    clearTimeout(this.resting);
    if (!points || !width || !height) return;
    const [long, short] = [Math.max, Math.min].map((pick, place) =>
      Math.max(1.25 * this.spans[place], 1.08 * pick(this.extent[0], this.extent[1])),
    );
    const scale = this.magnification * Math.min(width / long, (0.85 * height) / short);
    const { m11, m12, m13, m21, m22, m23, m31, m32, m33 } = rotation;
    const [xs, ys, zs, lights] = Array.from({ length: 4 }, () => new Float32Array(points.length / 3));
    for (let node = 0, at = 0; at < points.length; node++, at += 3) {
      const x = points[at] - middle[0],
        y = points[at + 1] - middle[1],
        z = points[at + 2] - middle[2];
      xs[node] = width / 2 + scale * (m11 * x + m21 * y + m31 * z);
      ys[node] = height * 0.47 - scale * (m12 * x + m22 * y + m32 * z);
      zs[node] = scale * (m13 * x + m23 * y + m33 * z);
      lights[node] = 0.42 + 0.575 * Math.abs(m13 * normals[at] + m23 * normals[at + 1] + m33 * normals[at + 2]);
    }
    const raster = (this.rasters[fineness] ??= new Raster(width, height));
    raster.draw({ xs, ys, zs, lights, shades: this.shades }, this.triangles, this.colours);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d", { willReadFrequently: true });
    context.putImageData(raster.image, 0, 0);
    if (this.peak) {
      const at = rotation.transformPoint(new DOMPoint(...this.peak.map((mm, axis) => mm - middle[axis])));
      ring(context, width / 2 + scale * at.x, height * 0.47 - scale * at.y, fineness);
    }
    if (fineness === 1)
      Object.assign(this, { placed: { xs, ys, zs }, resting: setTimeout(() => this.draw(2), REST_MS) });
  }
}

function ring(context, x, y, fineness) {
  for (const [strokeStyle, thickness] of [
    ["#000", 3.5],
    ["#fff", 1.5],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth: thickness * fineness });
    context.beginPath();
    context.arc(x, y, 7 * fineness, 0, 2 * Math.PI);
    context.stroke();
  }
}
