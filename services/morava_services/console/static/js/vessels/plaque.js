// Plaque growth over time.

import { call, longCall } from "../api.js";
import { forgetPlots } from "../charts.js";
import { fill, h } from "../dom.js";
import { hold, snapshot } from "../files.js";
import { sentence } from "../format.js";
import { bindKeys } from "../keys.js";
import {
  acceptDrops,
  attempt,
  badge,
  button,
  callout,
  card,
  chooseFiles,
  failed,
  loading,
  steps,
  whole,
} from "../widgets.js";
import { heading, slider } from "./controls.js";
import { draw } from "./growth.js";

const CHIEF = ["swelling", "permeability_mm_s", "oxidised_threshold"];

export default async function plaque({ main, signal }) {
  const ranges = await call("GET", "vessels/coefficients", undefined, { signal });
  const [controls, results, status, tiles] = [
    h(".card.controls", { hidden: true }),
    h(".stack.results"),
    h(".row"),
    h(".tiles"),
  ];
  const charts = { lumen: h(".chart"), along: h(".chart"), course: h(".chart") };
  const time = h("input.grow", {
    type: "range",
    min: 0,
    "aria-label": "Time",
    oninput: () => (clearInterval(playing), showTime()),
  });
  const chart = (name) => h(`.plaque-${name}`, charts[name]);
  const content = [
    status,
    tiles,
    card(
      "The lumen, along its centreline",
      chart("lumen"),
      h(".row", button("Play", play, { symbol: "play", kind: "small" }), time),
    ),
    h(
      ".pair",
      card("Stenosis along the artery", chart("along")),
      card("The narrowest place over time", chart("course")),
    ),
  ];
  const page = h(
    ".page",
    heading(
      "plaque",
      button("Open a case", () => chooseFiles(open, { multiple: true }), {
        symbol: "upload",
        hint: "A case's TOML file, with any files that it names",
      }),
    ),
    h(".bench", controls, results),
  );
  let [asked, summary, asking, playing] = [{ coefficients: {} }];

  async function open(files) {
    const own = files.find((file) => /\.toml$/i.test(file.name));
    if (!own) throw new Error("a case is a .toml file; choose it together with the files that it names");
    const others = await Promise.all(files.filter((file) => file !== own).map(snapshot));
    asked = { case_text: await own.text(), others, coefficients: {} };
    await simulate(true);
  }

  /** The case's files are on the server for this one call. */
  async function ask({ others = [], ...fields }, signal, onProgress) {
    const files = Object.fromEntries(
      await Promise.all(others.map(async (file) => [file.name, await hold(file, signal)])),
    );
    return longCall("vessels/plaque", { ...fields, files }, { signal, onProgress });
  }

  async function simulate(anew) {
    asking?.abort();
    const own = (asking = new AbortController());
    const [progress, onProgress] = steps();
    if (anew) controls.hidden = true;
    if (anew || !status.isConnected) fill(results, whole(loading("Growing the plaque", progress)));
    else fill(status, h(".spinner"), h("h2.title", "Growing the plaque…"));
    try {
      ({ summary } = await ask(asked, own.signal, onProgress));
      if (anew) showControls();
      fill(
        status,
        h("h2.title", summary.name),
        summary.synthetic && badge("warn", "Synthetic: no patient was measured"),
        summary.stopped && callout("warn", sentence(`growth stopped ${summary.stopped}`)),
      );
      if (!status.isConnected) fill(results, content);
      time.value = time.max = summary.years.length - 1;
      await showTime();
    } catch (error) {
      if (!own.signal.aborted) fill(results, whole(failed(error, () => simulate(anew))));
    }
    own.abort();
  }

  function showControls() {
    const coefficient = (name) =>
      slider(name, summary.coefficients[name], ranges[name], {
        released: (value) => ((asked.coefficients[name] = value), simulate()),
      });
    controls.hidden = false;
    fill(
      controls,
      slider(
        "years",
        summary.years.at(-1),
        { low: 0.5, high: 10 },
        { released: (years) => ((asked.years = years), simulate()) },
      ),
      CHIEF.map(coefficient),
      h(
        "details",
        h("summary", "Other coefficients"),
        h(
          ".stack",
          Object.keys(ranges)
            .filter((name) => !CHIEF.includes(name))
            .map(coefficient),
        ),
      ),
      button("Back to the case's own", () => ((asked = { ...asked, years: null, coefficients: {} }), simulate(true)), {
        kind: "small",
      }),
    );
  }

  function play() {
    clearInterval(playing);
    time.value = 0;
    showTime();
    playing = setInterval(
      () => (time.value === time.max ? clearInterval(playing) : (time.stepUp(), showTime())),
      3000 / time.max,
    );
  }

  const showTime = () => attempt(() => draw(summary, Number(time.value), tiles, charts));
  signal.addEventListener("abort", () => (asking.abort(), clearInterval(playing), forgetPlots(results)));
  bindKeys(signal, [["p", "Play the growth", () => summary && play()]]);
  acceptDrops(page, "Drop a case, with the files that it names", open);
  fill(main, page);
  await simulate(true);
}
