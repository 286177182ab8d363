// The figures of the tables service, which are made for paper, on the console's dark.

import { colour, plot } from "../charts.js";
import { h } from "../dom.js";
import { attempt } from "../widgets.js";

function onDark(data) {
  const swaps = { black: colour("text"), "#2563a8": "#4a9be0", "#c8452f": "#f0765c", "#f4f7fb": colour("raised") };
  return JSON.parse(JSON.stringify(data), (key, value) =>
    key !== "color" && value?.[0] !== "#" ? value : (swaps[value] ?? value),
  );
}

/** Each is drawn when it first comes into view, where its size is known. */
export function figureCards(figures, kind) {
  function figureCard({ title, caption, wide, data, layout }) {
    const place = h(".chart");
    const watcher = new IntersectionObserver((sightings) => {
      if (!sightings.some((each) => each.isIntersecting)) return;
      watcher.disconnect();
      attempt(() => plot(place, onDark(data), layout));
    });
    watcher.observe(place);
    return h(
      `section.card.${wide ? "wide" : ""}`,
      { "aria-label": title },
      h("h2", title),
      place,
      caption && h("small", caption),
    );
  }
  return h(`.figures.${kind}`, figures.map(figureCard));
}
