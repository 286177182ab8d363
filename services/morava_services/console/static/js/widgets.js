// The parts that all pages share.

import { fill, h, icon } from "./dom.js";
import { capital, sentence } from "./format.js";

export function toast(text, kind = "good") {
  const note = h(
    `.toast.${kind}`,
    { onclick: () => note.remove() },
    icon(kind === "good" ? "check" : "alert"),
    sentence(text),
  );
  document.querySelector("#toasts").append(note);
  setTimeout(() => note.remove(), kind === "good" ? 4000 : 10_000);
}

export const isAbort = (error) => error.name === "AbortError";

/** Runs what a person asked for, and shows its failure. */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    if (!isAbort(error) && error.status !== 401) toast(error.message, "bad");
  }
}

/** It shows that it is busy until `action` ends. With `hint` and no label, the hint names it. */
export function button(label, action, { symbol, kind = "", hint, ...properties } = {}) {
  async function onclick(event) {
    event.stopPropagation();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await attempt(action);
    element.ariaBusy = null;
  }
  const named = label ? {} : { "aria-label": hint };
  const element = h(
    `button.${kind}.${label ? "" : "square"}`,
    { type: "button", title: hint, onclick, ...named, ...properties },
    symbol && icon(symbol),
    label,
  );
  return element;
}

/** One of several. `choices` maps each value to its content. */
export function segments(label, choices, chosen, choose, kind = "segments") {
  const one = ([value, content]) =>
    h(
      "button",
      {
        type: "button",
        "aria-pressed": value === chosen,
        "data-key": `${label}-${value}`,
        onclick: () => choose(value),
      },
      content,
    );
  return h(`.${kind}`, { role: "group", "aria-label": label }, Object.entries(choices).map(one));
}

/** `choices` are values, or pairs of a value and its label. */
export function select(choices, properties = {}) {
  const option = (choice) =>
    Array.isArray(choice) ? h("option", { value: choice[0] }, choice[1]) : h("option", { value: choice }, choice);
  return h("select", properties, choices.map(option));
}

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));
export const badge = (kind, text, symbol) => h(`span.badge.${kind}`, symbol && icon(symbol), text);
export const callout = (kind, ...content) => h(`.callout.${kind}`, icon("alert"), h("", ...content));
export const tile = (label, value, ...notes) =>
  h(
    ".tile",
    h("span", label),
    h("strong", value),
    notes.map((note) => h("small", note)),
  );
export const card = (title, ...content) => h("section.card", h("h2", title), ...content);
export const meter = (share, kind = "") =>
  h(`span.meter.${kind}`, h("i", { style: { width: `${100 * Math.min(share, 1)}%` } }));
export const table = (heads, rows) =>
  h(
    "table",
    h(
      "thead",
      h(
        "tr",
        heads.map((head) => h("th", head)),
      ),
    ),
    h("tbody", rows),
  );

export const empty = (symbol, title, text, ...actions) =>
  h(".state", icon(symbol), h("h2", title), h("p", text), h(".row", actions));
export const loading = (text = "Loading", ...more) =>
  h(".state", { role: "status" }, h(".spinner"), h("p", `${text}…`), more);

/** An element, and the `onProgress` of a long call that fills it. `after` is said once the steps are done. */
export function steps(after) {
  const element = h(".stack", { "aria-label": "Progress" });
  const text = (label, done, total) => (done === total && after) || `${capital(label)}: ${done} of ${total}`;
  return [element, (label, done, total) => fill(element, meter(done / total), h("small", text(label, done, total)))];
}

/** A state that takes the place of a page's cards. */
export const whole = (state) => h(".card.whole", state);

export function failed(error, retry) {
  const state = empty(
    "alert",
    "That did not work",
    sentence(error.message),
    retry && button("Try again", retry, { symbol: "replay" }),
  );
  state.classList.add("bad");
  return state;
}

/** Signed amounts as bars either side of a line. `parts` are [name, amount]. */
export function contributions(parts, text) {
  const largest = Math.max(...parts.map(([, amount]) => Math.abs(amount))) || 1;
  const row = ([name, amount]) => [
    h("span", { title: name }, name),
    h(
      "span.either",
      h(`i.${amount < 0 ? "down" : "up"}`, { style: { width: `${(50 * Math.abs(amount)) / largest}%` } }),
    ),
    h("b", text(amount)),
  ];
  return h(".contributions", parts.map(row));
}

/** A form whose `submit` gets its named values. A failure is shown within it. */
export function form(content, submit, ...actions) {
  const problem = h("", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    const pressed = element.querySelector("[type=submit]");
    if (pressed.ariaBusy) return;
    pressed.ariaBusy = "true";
    try {
      fill(problem);
      await submit(Object.fromEntries(new FormData(element)));
    } catch (error) {
      if (!isAbort(error)) fill(problem, callout("bad", sentence(error.message)));
    }
    pressed.ariaBusy = null;
  }
  const element = h("form.stack", { onsubmit }, content, problem, h(".row.actions", actions));
  return element;
}

export const submitter = (label, kind = "primary") => h(`button.${kind}`, { type: "submit" }, label);

/** With an `action`, it closes once that has succeeded. */
export function dialog(title, content, { action, submit, kind } = {}) {
  const close = () => element.close();
  const body = action
    ? form(content, async (values) => (await submit(values), close()), button("Cancel", close), submitter(action, kind))
    : h(".stack", content, h(".row.actions", button("Close", close)));
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, h("h2", title), body);
  document.body.append(element);
  element.showModal();
}

export function chooseFiles(take, properties) {
  const onchange = (event) => attempt(() => take([...event.target.files]));
  h("input", { type: "file", ...properties, onchange }).click();
}

/** Files, and those in folders, may be dropped anywhere in `area`. */
export function acceptDrops(area, invitation, take) {
  async function within(entry) {
    if (entry.isFile)
      return entry.name.startsWith(".") ? [] : [await new Promise((...settle) => entry.file(...settle))];
    const reader = entry.createReader();
    const files = [];
    for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
      files.push(...(await Promise.all(batch.map(within))).flat());
    }
    return files;
  }
  const takeSome = (files) => (files.length ? take(files) : toast("that folder holds no file", "bad"));
  area.dataset.invitation = invitation;
  area.addEventListener("dragover", ({ dataTransfer }) =>
    area.classList.toggle("dropping", dataTransfer.types.includes("Files")),
  );
  area.addEventListener(
    "dragleave",
    ({ relatedTarget }) => area.contains(relatedTarget) || area.classList.remove("dropping"),
  );
  area.addEventListener("drop", ({ dataTransfer }) => {
    area.classList.remove("dropping");
    const found = [...dataTransfer.items]
      .filter((item) => item.kind === "file")
      .map((item) => (item.webkitGetAsEntry()?.isDirectory ? within(item.webkitGetAsEntry()) : [item.getAsFile()]));
    if (found.length) attempt(async () => takeSome((await Promise.all(found)).flat()));
  });
}
