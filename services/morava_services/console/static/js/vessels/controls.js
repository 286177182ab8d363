// What the two vessel pages share: their heading, and sliders for named quantities.

import { h } from "../dom.js";
import { capital, figure } from "../format.js";
import { segments } from "../widgets.js";

const UNITS = {
  mm_s_pa: "mm/(s Pa)",
  mm2_s: "mm²/s",
  mm_s: "mm/s",
  kg_m3: "kg/m³",
  mpa_s: "mPa s",
  pa_s: "Pa s",
  per_day: "/day",
  per_s: "/s",
  deg: "°",
  mm: "mm",
  pa: "Pa",
};
const STEPS = 200;

export function heading(part, ...more) {
  const go = (chosen) => (location.hash = `#/vessels/${chosen}`);
  return h(
    ".heading",
    h("h1", "Vessels"),
    segments("Part", { flow: "Wall shear", plaque: "Plaque growth" }, part, go),
    h(".grow"),
    more,
  );
}

/** A name such as `ica_angle_deg` as its label and its unit. */
export function worded(name) {
  const unit = Object.keys(UNITS).find((suffix) => name.endsWith(`_${suffix}`));
  const words = (unit ? name.slice(0, -unit.length - 1) : name).replaceAll("_", " ");
  return [capital(words.replace(/\b([cie]ca|ldl)\b/g, (short) => short.toUpperCase())), UNITS[unit] ?? ""];
}

/** `moved` is called with each value on the way, and `released` with the last. The number may also be typed. */
export function slider(name, value, { low, high, log }, { moved, released }) {
  const [label, unit] = worded(name);
  const [warp, unwarp] = log ? [Math.log, Math.exp] : [Number, Number];
  const stepOf = (amount) => (STEPS * (warp(amount) - warp(low))) / (warp(high) - warp(low));
  const text = (amount) => figure(amount, 4).replaceAll(",", "");
  const amount = () =>
    Math.min(
      Math.max(Number(unwarp(warp(low) + (range.value / STEPS) * (warp(high) - warp(low))).toPrecision(4)), low),
      high,
    );
  function typed() {
    if (!number.value) return;
    range.value = stepOf(number.valueAsNumber);
    moved?.(number.valueAsNumber);
    released?.(number.valueAsNumber);
  }
  const number = h("input", {
    type: "number",
    step: "any",
    value: text(value),
    "aria-label": `${label}, typed`,
    onchange: typed,
  });
  const range = h("input", {
    type: "range",
    name,
    min: 0,
    max: STEPS,
    value: stepOf(value),
    "aria-label": label,
    oninput: () => ((number.value = range.ariaValueText = text(amount())), moved?.(amount())),
    onchange: () => released?.(amount()),
  });
  return h(".slider", h("span", label), number, h("small", unit), range);
}
