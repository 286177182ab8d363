// plotly, in the console's colours. It is loaded by the first page that needs it.

import { h } from "./dom.js";

let loaded;
const load = () =>
  (loaded ??= new Promise((onload, reject) => {
    const onerror = () => ((loaded = null), reject(new Error("the charts could not be loaded")));
    document.head.append(h("script", { src: "plotly/plotly.min.js", onload, onerror }));
  }));

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export const axis = (text, more) => ({ title: { text }, ...more });

export async function plot(element, data, layout) {
  await load();
  const lines = {
    gridcolor: colour("line"),
    linecolor: colour("line"),
    zeroline: false,
    automargin: true,
    exponentformat: "power",
  };
  const wall = { gridcolor: colour("edge"), zeroline: false };
  const template = {
    layout: {
      paper_bgcolor: "#0000",
      plot_bgcolor: "#0000",
      colorway: ["accent", "warn", "bad", "good"].map(colour),
      hoverlabel: { bgcolor: colour("raised"), font: { color: colour("text") } },
      xaxis: lines,
      yaxis: lines,
      scene: { xaxis: wall, yaxis: wall, zaxis: wall },
    },
  };
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("quiet") };
  const full = { margin: { l: 56, r: 16, t: 12, b: 44 }, uirevision: 1, ...layout, font, template };
  await Plotly.react(element, data, full, { responsive: true, displayModeBar: false });
}

/** Frees the figures within an element, and their WebGL contexts, of which a browser has few. */
export function forgetPlots(element) {
  for (const drawn of element.querySelectorAll(".js-plotly-plot")) Plotly.purge(drawn);
}
