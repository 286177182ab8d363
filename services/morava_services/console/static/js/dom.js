// Building pages. Text only ever becomes text nodes, so nothing that users wrote can be markup.

function build(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const properties = parts[0]?.constructor === Object ? parts.shift() : {};
  fill(element, parts);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (name === "value" && "value" in element) element.value = value ?? "";
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

/** `h("td.quiet", {title: "..."}, "text", node, [more])`; false and null are left out. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes.filter(Boolean), parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes.filter(Boolean), parts);
}

/** Replaces the children. Keyboard focus returns to the element with the same `data-key`. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""),
  );
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return element;
}

const ICONS = {
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2",
  back: "M19 12H5m6-6-6 6 6 6",
  chart: "M4 4v16h16M7 7c2 7 4 9 12 9.5",
  check: "m5 12.5 4.5 4.5L19 7.5",
  clock: "M12 3a9 9 0 1 0 .01 0M12 7v5l3 2",
  close: "M6 6l12 12M18 6 6 18",
  contrast: "M12 3a9 9 0 1 0 .01 0M12 3v18M12 8h6M12 12h8M12 16h6",
  download: "M12 4v11m-4.5-4 4.5 4.5 4.5-4.5M4 19h16",
  eye: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0M12 9a3 3 0 1 0 .01 0",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  image: "M4 4h16v16H4zM4 7c11 0 11 10 0 10",
  keyboard: "M3 6h18v12H3zM7 10h.1M11 10h.1M15 10h2M7 14h10",
  left: "m14.5 6-6 6 6 6",
  mark: "M12 4a8 8 0 1 0 .01 0M12 9v6M9 12h6",
  move: "M12 3v18M3 12h18M9.5 5.5 12 3l2.5 2.5m-5 13L12 21l2.5-2.5m-9-9L3 12l2.5 2.5m13-5L21 12l-2.5 2.5",
  play: "M7 5v14l12-7z",
  plus: "M12 5v14M5 12h14",
  replay: "M4.5 12a7.5 7.5 0 1 0 2.4-5.5L4 9m0-5v5h5",
  right: "m9.5 6 6 6-6 6",
  search: "M10.5 4a6.5 6.5 0 1 0 .01 0M15.5 15.5 20 20",
  stop: "M7 7h10v10H7z",
  table: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  upload: "M12 16V5M7.5 9 12 4.5 16.5 9M4 19h16",
  user: "M12 4a4 4 0 1 0 .01 0M4.5 20c1-7 14-7 15 0",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
