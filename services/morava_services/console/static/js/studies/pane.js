// One view on the screen: its pixels, its marks, and what the pointer does to them.

import { request } from "../api.js";
import { fill, h, svg } from "../dom.js";
import { sideOf } from "./hanging.js";

// Only for laying out images of unknown spacing; no size is ever shown from it.
const NOMINAL_LONG_SIDE_MM = 240;
const BEYOND_NIPPLE_MM = 12;

export class Pane {
  /** `viewer` holds what all panes share: `look`, `tool`, `fit` in pixels a millimetre, and the actions. */
  constructor(viewer, { id, image, view }) {
    Object.assign(this, { viewer, id, view, label: image.view, canvas: h("canvas"), overlay: svg("svg"), marks: [] });
    const nominal = NOMINAL_LONG_SIDE_MM / Math.max(view.input_rows, view.input_columns);
    const { row_mm, column_mm } = view.spacing ?? { row_mm: nominal, column_mm: nominal };
    const size = [view.input_columns * column_mm, view.input_rows * row_mm];
    [this.widthMm, this.heightMm] = view.sideways ? size.reverse() : size;
    this.reachMm = Math.min(this.widthMm * view.reach + BEYOND_NIPPLE_MM, this.widthMm);
    // From the input's pixels to millimetres from the chest wall, and down from the middle.
    this.upright = new DOMMatrix([
      view.chest_wall_right ? -1 : 1,
      0,
      0,
      view.head_down ? -1 : 1,
      view.chest_wall_right ? this.widthMm : 0,
      0,
    ])
      .translate(0, -this.heightMm / 2)
      .multiply(new DOMMatrix(view.sideways ? [0, column_mm, row_mm, 0, 0, 0] : [column_mm, 0, 0, row_mm, 0, 0]));
    this.wallOnRight = sideOf(this.label) ? sideOf(this.label) === "R" : view.chest_wall_right;
    this.element = h(
      `.pane.${this.wallOnRight ? "wall-right" : "wall-left"}`,
      { tabindex: 0, role: "img", "aria-label": this.label, "aria-busy": true },
      this.canvas,
      this.overlay,
      h("span.label", this.label),
    );
    this.listen();
  }

  async load(signal) {
    const bitmap = await createImageBitmap(
      await (await request("GET", `images/${this.id}`, undefined, { signal })).blob(),
    );
    this.bitmap = bitmap;
    this.draw();
    this.element.ariaBusy = null;
  }

  /** From the input's pixels to the pane's. A lone view stands in the middle, and any other at its chest wall. */
  get toScreen() {
    const { look, fit, alone } = this.viewer;
    const { clientWidth: width, clientHeight: height } = this.element;
    const margin = alone ? Math.max(width - this.reachMm * fit, 0) / 2 : 0;
    const scale = fit * look.zoom;
    const placed = new DOMMatrix([
      this.wallOnRight ? -scale : scale,
      0,
      0,
      scale,
      this.wallOnRight ? width - margin : margin,
      height / 2,
    ]);
    return placed.translate(-look.outMm, -look.downMm).multiply(this.upright);
  }

  /** Pans every pane, in mirror image, so that this point of the input comes to that place in this one. */
  bring(point, x, y) {
    const { look, fit, alone } = this.viewer;
    const now = this.toScreen.transformPoint(point);
    look.outMm += ((now.x - x) * (this.wallOnRight ? -1 : 1)) / (fit * look.zoom);
    if (!alone) look.outMm = Math.max(look.outMm, 0); // A pair stays back to back.
    look.downMm += (now.y - y) / (fit * look.zoom);
  }

  get centre() {
    return { x: this.element.clientWidth / 2, y: this.element.clientHeight / 2 };
  }

  zoom(factor, at = this.centre) {
    const { look } = this.viewer;
    const point = this.toScreen.inverse().transformPoint(at);
    look.zoom = Math.min(Math.max(look.zoom * factor, 0.5), 16);
    if (look.zoom < 1.01) look.outMm = look.downMm = 0;
    else this.bring(point, at.x, at.y);
  }

  draw() {
    const { canvas, element, view, toScreen } = this;
    if (!this.bitmap || !element.clientWidth) return;
    canvas.width = element.clientWidth * devicePixelRatio;
    canvas.height = element.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(toScreen));
    context.imageSmoothingQuality = "high";
    context.drawImage(this.windowed(), 0, 0, view.input_columns, view.input_rows);
    fill(
      this.overlay,
      this.marks.map((mark) => this.shape(mark, toScreen)),
      view.spacing && this.ruler(),
    );
  }

  windowed() {
    const { level, width, inverted } = this.viewer.look;
    const key = [level, width, inverted].join();
    if (key === "128,256,false") return this.bitmap;
    if (!this.greys) {
      this.paper = new OffscreenCanvas(this.bitmap.width, this.bitmap.height).getContext("2d", {
        willReadFrequently: true,
      });
      this.paper.drawImage(this.bitmap, 0, 0);
      this.shown = this.paper.getImageData(0, 0, this.bitmap.width, this.bitmap.height);
      this.greys = new Uint8Array(new Uint32Array(this.shown.data.buffer));
    }
    if (this.key !== key) {
      // DICOM's linear window (PS3.3 C.11.2.1.2).
      const table = Uint8ClampedArray.from(
        { length: 256 },
        (_, grey) => ((grey - level + 0.5) / (width - 1) + 0.5) * 255,
      );
      const colours = Uint32Array.from(table, (grey) => 0xff000000 + 0x010101 * (inverted ? 255 - grey : grey));
      const [pixels, { greys }] = [new Uint32Array(this.shown.data.buffer), this];
      for (let place = 0; place < pixels.length; place++) pixels[place] = colours[greys[place]];
      this.paper.putImageData(this.shown, 0, 0);
      this.key = key;
    }
    return this.paper.canvas;
  }

  shape(mark, toScreen) {
    const points = mark.outline.map((point) => toScreen.transformPoint(point));
    const top = points.reduce((a, b) => (b.y < a.y ? b : a));
    const x = Math.min(Math.max(toScreen.transformPoint(mark).x, 32), this.element.clientWidth - 32);
    return svg(
      `g.mark.${mark.verdict}.${mark.key === this.viewer.selected ? "selected" : ""}`,
      { "data-mark": mark.key },
      svg("polygon", { points: points.map((point) => `${point.x},${point.y}`).join(" ") }),
      top.x > 0 && top.x < this.element.clientWidth && svg("text", { x, y: top.y - 8 }, mark.tag),
    );
  }

  ruler() {
    const scale = this.viewer.fit * this.viewer.look.zoom;
    const millimetres = [50, 20, 10, 5].find((length) => length * scale < 110) ?? 2;
    const x = this.wallOnRight ? 14 : this.element.clientWidth - 14 - millimetres * scale;
    const y = this.element.clientHeight - 14;
    return svg(
      "g.ruler",
      svg("path", { d: `M${x} ${y - 4}v4h${millimetres * scale}v-4` }),
      svg("text", { x: x + (millimetres * scale) / 2, y: y - 8 }, `${millimetres} mm`),
    );
  }

  listen() {
    const { element, viewer } = this;
    const place = ({ clientX, clientY }) => ({
      x: clientX - element.getBoundingClientRect().x,
      y: clientY - element.getBoundingClientRect().y,
    });
    let drag;
    element.oncontextmenu = (event) => event.preventDefault();
    element.onfocus = () => (viewer.active = this);
    element.ondblclick = () => viewer.toggleAlone(this);
    element.onwheel = (event) => (
      event.preventDefault(),
      this.zoom(1.2 ** -Math.sign(event.deltaY), place(event)),
      viewer.redraw()
    );
    element.onpointerdown = (event) => {
      const tool = event.button === 2 || event.shiftKey ? "window" : event.button === 1 ? "pan" : viewer.tool;
      const touched = event.target.closest("[data-mark]")?.dataset.mark;
      drag = { tool, from: place(event), point: this.toScreen.inverse().transformPoint(place(event)), ...viewer.look };
      element.setPointerCapture(event.pointerId);
      if (touched && tool === "pan") viewer.select(touched);
    };
    element.onpointermove = (event) => {
      if (!drag) return;
      const { x, y } = place(event);
      const [across, down] = [x - drag.from.x, y - drag.from.y];
      if (drag.tool === "mark") {
        drag.band ??= this.overlay.appendChild(svg("ellipse.band"));
        const sizes = { cx: x - across / 2, cy: y - down / 2, rx: Math.abs(across / 2), ry: Math.abs(down / 2) };
        for (const [name, value] of Object.entries(sizes)) drag.band.setAttribute(name, value);
        return;
      }
      if (drag.tool === "pan") this.bring(drag.point, x, y);
      else viewer.setWindow(drag.level + down / 2, drag.width + across);
      viewer.redraw();
    };
    element.onpointercancel = () => (drag = null);
    element.onpointerup = (event) => {
      const [to, done] = [place(event), drag];
      drag = null;
      done?.band?.remove();
      if (done?.tool === "mark" && Math.min(Math.abs(to.x - done.from.x), Math.abs(to.y - done.from.y)) > 3)
        this.addMark(done.from, to);
    };
  }

  /** Between two corners on the screen. */
  addMark(...corners) {
    const [a, b] = corners.map((corner) => this.toScreen.inverse().transformPoint(corner));
    return this.viewer.addMark(this.id, {
      x: (a.x + b.x) / 2,
      y: (a.y + b.y) / 2,
      width: Math.abs(a.x - b.x),
      height: Math.abs(a.y - b.y),
    });
  }
}
