// Plaque growth over time.

import { call, longCall, upload } from "../api.js";
import { axis, colour, forgetPlots, plot } from "../charts.js";
import { fill, h } from "../dom.js";
import { capital, figure, sentence } from "../format.js";
import { bindKeys } from "../keys.js";
import { acceptDrops, attempt, badge, button, callout, card, chooseFiles, failed, isAbort, loading, meter, tile } from "../widgets.js";
import { heading, slider } from "./controls.js";

const CHIEF = ["swelling", "permeability_mm_s", "oxidised_threshold"];

export default async function plaque({ main, signal }) {
  const ranges = await call("GET", "vessels/coefficients", undefined, { signal });
  const [controls, results, status, tiles] = [h(".card.controls", { hidden: true }), h(".stack.results"), h(".row"), h(".tiles")];
  const charts = { lumen: h(".chart"), along: h(".chart"), course: h(".chart") };
  const time = h("input.grow", { type: "range", min: 0, "aria-label": "Time", oninput: () => (clearInterval(playing), showTime()) });
  const chart = (name) => h(`.plaque-${name}`, charts[name]);
  const content = [
    status,
    tiles,
    card("The lumen, along its centreline", chart("lumen"), h(".row", button("Play", play, { symbol: "play", kind: "small" }), time)),
    h(".pair", card("Stenosis along the artery", chart("along")), card("The narrowest place over time", chart("course"))),
  ];
  const page = h(".page", heading("plaque", button("Open a case", () => chooseFiles(open, { multiple: true }), { symbol: "upload", hint: "A case's TOML file, with any files that it names" })), h(".bench", controls, results));
  let [asked, summary, asking, playing] = [{ coefficients: {} }];

  async function open(files) {
    await attempt(async () => {
      const own = files.find((file) => /\.toml$/i.test(file.name));
      if (!own) throw new Error("a case is a .toml file; choose it together with the files that it names");
      const others = files.filter((file) => file !== own).map(async (file) => [file.name, (await upload("files", file)).file]);
      asked = { case_text: await own.text(), files: Object.fromEntries(await Promise.all(others)), coefficients: {} };
      await simulate(true);
    });
  }

  async function simulate(anew) {
    asking?.abort();
    asking = new AbortController();
    const progress = h(".stack");
    const onProgress = (label, done, total) => fill(progress, meter(done / total), h("small", `${capital(label)}: ${done} of ${total}`));
    if (anew) controls.hidden = true;
    if (anew || !status.isConnected) fill(results, h(".card.whole", loading("Growing the plaque", progress)));
    else fill(status, h(".spinner"), h("h2.title", "Growing the plaque…"));
    try {
      ({ summary } = await longCall("vessels/plaque", asked, { signal: AbortSignal.any([signal, asking.signal]), onProgress }));
      if (anew) showControls();
      fill(status, h("h2.title", summary.name), summary.synthetic && badge("warn", "Synthetic: no patient was measured"), summary.stopped && callout("warn", sentence(`growth stopped ${summary.stopped}`)));
      if (!status.isConnected) fill(results, content);
      time.value = time.max = summary.years.length - 1;
      await showTime();
    } catch (error) {
      if (!isAbort(error)) fill(results, h(".card.whole", failed(error, () => simulate(anew))));
    }
  }

  function showControls() {
    const coefficient = (name) => slider(name, summary.coefficients[name], ranges[name], { released: (value) => ((asked.coefficients[name] = value), simulate()) });
    controls.hidden = false;
    fill(
      controls,
      slider("years", summary.years.at(-1), { low: 0.5, high: 10 }, { released: (years) => ((asked.years = years), simulate()) }),
      CHIEF.map(coefficient),
      h("details", h("summary", "Other coefficients"), h(".stack", Object.keys(ranges).filter((name) => !CHIEF.includes(name)).map(coefficient))),
      button("Back to the case's own", () => ((asked = { ...asked, years: null, coefficients: {} }), simulate(true)), { kind: "small" }),
    );
  }

  function play() {
    clearInterval(playing);
    time.value = 0;
    showTime();
    playing = setInterval(() => (time.value === time.max ? clearInterval(playing) : (time.stepUp(), showTime())), 3000 / time.max);
  }

  const showTime = () => attempt(() => draw(summary, Number(time.value), tiles, charts));
  signal.addEventListener("abort", () => (clearInterval(playing), forgetPlots(results)));
  bindKeys(signal, [["p", "Play the growth", () => summary && play()]]);
  acceptDrops(page, "Drop a case, with the files that it names", open);
  fill(main, page);
  await simulate(true);
}

function draw({ years, position_mm: x, stenosis_pct, radius_mm, sections }, now, tiles, charts) {
  const peaks = stenosis_pct.map((row) => Math.max(...row));
  const place = x[stenosis_pct[now].indexOf(peaks[now])];
  fill(
    tiles,
    tile("Time", `${years[now].toFixed(1)} years`, "From the first visit"),
    tile("Greatest stenosis", `${peaks[now].toFixed(1)}%`, `Of the area; ${peaks[0].toFixed(1)}% at first`),
    tile("Its place", `${figure(place)} mm`, "From the inlet"),
    tile("Least diameter", `${(2 * Math.min(...radius_mm[now])).toFixed(2)} mm`, `${(2 * Math.min(...radius_mm[0])).toFixed(2)} mm at first`),
  );
  const outline = (radii, name, fillcolor, color) => ({
    x: [...x, ...x.toReversed()], y: [...radii, ...radii.map((radius) => -radius).reverse()], name, fillcolor,
    fill: "toself", mode: "lines", line: { color, width: 1 }, hoverinfo: "skip",
  });
  const line = (y, name, style, across = x) => ({ x: across, y, name, mode: "lines", line: style, hovertemplate: "%{y:.1f}% at %{x:.1f}<extra></extra>" });
  const dots = (across, y, name, color) => ({ ...line(y, name, {}, across), mode: "markers", marker: { color, size: 7 } });
  const measured = sections?.follow_up_pct?.length ? [dots(sections.position_mm, sections.follow_up_pct, "The case's follow-up", colour("text"))] : [];
  const legend = { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" };
  const stenosis = axis("Stenosis, %", { range: [0, Math.max(peaks.at(-1), ...(measured[0]?.y ?? [])) * 1.15] });
  const along = axis("From the inlet, mm");
  return Promise.all([
    plot(charts.lumen, [outline(radius_mm[0], "New plaque", "#d9ad4c", "#d9ad4c"), outline(radius_mm[now], "Lumen", "#7d2a31", "#b0434b")], { legend, xaxis: along, yaxis: axis("Radius, mm") }),
    plot(charts.along, [line(stenosis_pct[0], "First visit", { color: colour("quiet"), dash: "dot" }), line(stenosis_pct[now], "Simulated", { color: colour("warn") }), ...measured], { legend, xaxis: along, yaxis: stenosis }),
    plot(charts.course, [line(peaks, "", { color: colour("warn") }, years), dots([years[now]], [peaks[now]], "", colour("text"))], { showlegend: false, xaxis: axis("Years"), yaxis: stenosis }),
  ]);
}
