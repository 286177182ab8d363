// A study's views side by side. They share one scale, zoom, pan and window, so that left and right compare.

import { fill, h, icon } from "../dom.js";
import { capital, sentence } from "../format.js";
import { button, failed, isAbort, segments } from "../widgets.js";
import { LAYOUTS, hang } from "./hanging.js";
import { Pane } from "./pane.js";

const FITTED = { zoom: 1, outMm: 0, downMm: 0 };
const AS_STORED = { level: 128, width: 256, inverted: false };
const ABSENT = { pending: ["clock", "Analysing"], refused: ["alert", "Not analysed"], failed: ["alert", "Failed"] };

export class Viewer {
  look = { ...FITTED, ...AS_STORED };
  tool = "pan";
  layout = "all";
  showsMarks = true;
  slots = [];
  element = h(".views");
  toolbar = h(".toolbar");

  /** `actions` has `select(key)`, `replay()` and, for a reader, `addMark(image, box)`. */
  constructor(signal, actions) {
    Object.assign(this, { signal }, actions);
    const slider = (name, label, min, max) =>
      h("input", {
        type: "range",
        min,
        max,
        "aria-label": label,
        oninput: (event) => ((this.look[name] = Number(event.target.value)), this.redraw()),
      });
    this.sliders = { width: slider("width", "Window", 2, 512), level: slider("level", "Level", 0, 255) };
    this.readout = h("span.readout");
    const watcher = new ResizeObserver(() => this.redraw());
    watcher.observe(this.element);
    signal.addEventListener("abort", () => watcher.disconnect());
  }

  get panes() {
    return this.slots.map((slot) => slot.pane).filter(Boolean);
  }

  /** The pane that keys act on. */
  get current() {
    return [this.active, ...this.panes].find((pane) => pane?.element.isConnected);
  }

  show(images, missing) {
    const arrangement = JSON.stringify([images.map(({ id, image }) => [id, image.status]), missing]);
    if (arrangement === this.arrangement) return;
    const known = new Map(this.panes.map((pane) => [pane.id, pane]));
    this.arrangement = arrangement;
    const slots = [...images.map((image) => ({ view: image.image.view, image })), ...missing.map((view) => ({ view }))];
    this.slots = hang(slots).map((slot) => ({
      ...slot,
      pane: slot.image?.view && (known.get(slot.image.id) ?? this.open(slot.image)),
    }));
    this.arrange(this.layout);
  }

  open(image) {
    const pane = new Pane(this, image);
    const load = () => pane.load(this.signal).catch((error) => isAbort(error) || trouble(error));
    function trouble(error) {
      const state = failed(error, () => (state.remove(), load()));
      state.onpointerdown = (event) => event.stopPropagation();
      pane.element.append(state);
    }
    load();
    return pane;
  }

  /** `layout` is the name of one, or a pane to show alone. */
  arrange(layout) {
    const shown = this.slots.filter((slot) =>
      layout instanceof Pane ? slot.pane === layout : LAYOUTS[layout][1](slot.view),
    );
    if (!shown.length) return layout === "all" || this.arrange("all");
    Object.assign(this, { layout, alone: shown.length === 1 });
    this.element.style.gridTemplateColumns =
      shown.length > 4 ? "repeat(4, 1fr)" : shown.map((slot) => (slot.image ? "3fr" : "1fr")).join(" ");
    fill(
      this.element,
      shown.map((slot) => slot.pane?.element ?? this.absence(slot)),
    );
    this.update();
  }

  absence({ view, image }) {
    const { status, reason } = image?.image ?? {};
    const [symbol, title] = ABSENT[status] ?? ["image", "Not received"];
    const again = status === "failed" && button("Replay", this.replay, { symbol: "replay" });
    return h(
      `.pane.absent.${status ?? ""}`,
      h("span.label", view),
      h(".state", icon(symbol), h("h2", title), reason && h("p", sentence(reason)), again),
    );
  }

  toggleAlone(pane) {
    const back = this.layout instanceof Pane;
    if (!back) this.before = this.layout;
    this.choose(back ? this.before : pane);
    pane.element.focus();
  }

  choose(layout) {
    Object.assign(this.look, FITTED);
    this.arrange(layout);
  }

  /** Magnifies a mark in the middle of its pane. */
  goTo(mark) {
    const pane = this.panes.find((each) => each.id === mark.imageId);
    if (!pane.element.isConnected) this.arrange(this.alone ? pane : "all");
    this.measure();
    this.look.zoom = Math.max(this.look.zoom, 2.5);
    pane.bring(mark, pane.centre.x, pane.centre.y);
    this.redraw();
  }

  setMarks(marks, selected) {
    Object.assign(this, { marks, selected });
    this.redraw();
  }

  setWindow(level, width) {
    Object.assign(this.look, {
      level: Math.round(Math.min(Math.max(level, 0), 255)),
      width: Math.round(Math.min(Math.max(width, 2), 512)),
    });
  }

  update(change, look) {
    Object.assign(this, change);
    Object.assign(this.look, look);
    const tools = {
      pan: [icon("move"), "Pan"],
      window: [icon("contrast"), "Window"],
      ...(this.addMark && { mark: [icon("mark"), "Add mark"] }),
    };
    const layouts = Object.entries(LAYOUTS).filter(([, [, shows]]) => this.slots.some((slot) => shows(slot.view)));
    const toggle = (label, symbol, pressed, action) =>
      button(label, action, { symbol, "aria-pressed": pressed, "data-key": label });
    this.element.dataset.tool = this.tool;
    fill(
      this.toolbar,
      segments("Views", Object.fromEntries(layouts.map(([name, [title]]) => [name, title])), this.layout, (layout) =>
        this.choose(layout),
      ),
      segments("Tool", tools, this.tool, (tool) => this.update({ tool })),
      toggle("Marks", "eye", this.showsMarks, () => this.update({ showsMarks: !this.showsMarks })),
      toggle("Invert", null, this.look.inverted, () => this.update({}, { inverted: !this.look.inverted })),
      h(".grow"),
      Object.values(this.sliders).map((slider) => h("label.row.quiet", capital(slider.ariaLabel), slider)),
      this.readout,
      button("", () => this.reset(), { symbol: "fit", hint: "Reset the view (0)", "data-key": "reset" }),
    );
    this.redraw();
  }

  reset() {
    this.update({}, { ...FITTED, ...AS_STORED });
  }

  measure() {
    const shown = this.panes.filter((pane) => pane.element.isConnected);
    this.fit = Math.min(
      ...shown.flatMap(({ element, reachMm, heightMm }) => [
        element.clientWidth / reachMm,
        element.clientHeight / heightMm,
      ]),
    );
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      const { level, width, zoom } = this.look;
      this.frame = null;
      this.measure();
      [this.sliders.level.value, this.sliders.width.value] = [level, width];
      this.readout.textContent = `W ${width} · L ${level} · ${zoom.toFixed(1)}×`;
      for (const pane of this.panes) {
        pane.marks = this.showsMarks ? (this.marks ?? []).filter((mark) => mark.imageId === pane.id) : [];
        pane.draw();
      }
    });
  }

  get keys() {
    const acting = (action) => (key) => this.current && (action(this.current, key), this.redraw());
    const shift = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] };
    const nudge = (pane, key) => pane.bring(pane.toScreen.inverse().transformPoint({ x: 0, y: 0 }), ...shift[key]);
    function enter(pane) {
      const [{ x, y }, reach] = [pane.centre, 8 * pane.viewer.fit * pane.viewer.look.zoom];
      if (pane.viewer.tool === "mark") pane.addMark({ x: x - reach, y: y - reach }, { x: x + reach, y: y + reach });
      else pane.viewer.toggleAlone(pane);
    }
    return [
      ["1 2 3 4 5", "All views, CC, MLO, right, left", (key) => this.choose(Object.keys(LAYOUTS)[key - 1])],
      ["Enter", "One view alone; when adding, a mark at its centre", acting(enter)],
      ["+ = -", "Zoom (or the wheel)", acting((pane, key) => pane.zoom(key === "-" ? 0.8 : 1.25))],
      [Object.keys(shift).join(" "), "Pan", acting(nudge)],
      [
        "[ ]",
        "Narrower or wider window (or right-drag)",
        acting((_, key) => this.setWindow(this.look.level, this.look.width + (key === "[" ? -16 : 16))),
      ],
      [
        ", .",
        "Lower or higher level",
        acting((_, key) => this.setWindow(this.look.level + (key === "," ? -8 : 8), this.look.width)),
      ],
      ["i", "Invert", () => this.update({}, { inverted: !this.look.inverted })],
      ["0", "Reset the view", () => this.reset()],
      ["m", "Show or hide the marks", () => this.update({ showsMarks: !this.showsMarks })],
    ];
  }
}
