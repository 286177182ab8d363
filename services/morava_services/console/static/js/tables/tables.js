// The tables page. Its work goes on, and is kept, while other pages are shown.

import { MAX_UPLOAD_MIB, longCall } from "../api.js";
import { forgetPlots } from "../charts.js";
import { fill, h } from "../dom.js";
import { plural } from "../format.js";
import { bindKeys } from "../keys.js";
import {
  acceptDrops,
  button,
  chooseFiles,
  empty,
  failed,
  isAbort,
  loading,
  segments,
  steps,
  whole,
} from "../widgets.js";
import { attributes, readingDialog } from "./attributes.js";
import { classify } from "./classify.js";
import { Landscape } from "./landscape.js";
import { recipeForm } from "./recipe.js";
import { report } from "./report.js";
import { Sheet } from "./sheet.js";

const TABS = { attributes: "Attributes", report: "Report", landscape: "Landscape", classify: "Classify" };

const [title, body, tabs] = [h("span.quiet.name"), h(".bench"), h("")];
const panels = Object.fromEntries(Object.keys(TABS).map((name) => [name, h(".stack.results")]));
const choose = () => chooseFiles(open);
const page = h(
  ".page",
  h(".heading", h("h1", "Tables"), title, h(".grow"), button("Open a table", choose, { symbol: "upload" })),
  body,
);
let sheet, landscape, training;

acceptDrops(page, "Drop a table to open it", open);
const invitation = `Drop an ARFF, CSV or spreadsheet file here, of up to ${MAX_UPLOAD_MIB} MiB. Each row is a case, and one column is the outcome.`;
fill(body, whole(empty("table", "Open a table", invitation, button("Choose a file", choose, { kind: "primary" }))));

export default function tables({ main, signal }) {
  fill(main, page);
  bindKeys(signal, [
    ["u", "Open a table", choose],
    [
      "1 2 3 4",
      "Attributes, report, landscape, classify",
      (key) => tabs.isConnected && showTab(Object.keys(TABS)[key - 1]),
    ],
  ]);
}

function showTab(name) {
  fill(tabs, segments("Part", TABS, name, showTab, "tabs"));
  for (const [each, panel] of Object.entries(panels)) panel.hidden = each !== name;
  if (name === "landscape") landscape.show();
}

async function open([file]) {
  training?.abort();
  landscape?.close();
  sheet?.close();
  const own = (sheet = new Sheet(file));
  const correct = () => readingDialog(own, start);
  title.textContent = file.name;
  fill(body, whole(loading("Reading the table")));
  try {
    await own.read();
    if (own === sheet) start();
  } catch (error) {
    const state = failed(error, () => open([file]));
    state.lastChild.append(button("Reading options", correct));
    if (own === sheet) fill(body, whole(state));
  }
}

function start() {
  const [own, { rows, columns }] = [sheet, sheet.description];
  const recipe = recipeForm(sheet, train, showQuestion);
  function showQuestion() {
    if (own !== sheet) return;
    fill(
      panels.attributes,
      attributes(sheet, () => (recipe.update(), showQuestion()), start),
    );
    if (!panels.landscape.hidden) landscape.show();
  }
  title.textContent = `${sheet.file.name} · ${plural(rows, "row")} · ${plural(columns.length, "column")}`;
  training?.abort();
  landscape?.close();
  landscape = new Landscape(sheet, panels.landscape);
  showTab("attributes");
  showQuestion();
  awaitModel();
  fill(body, recipe.element, h(".stack.tabbed", tabs, Object.values(panels)));
}

function awaitModel() {
  forgetPlots(panels.report);
  const absent = (symbol, text) => whole(empty(symbol, "No model yet", text));
  fill(panels.report, absent("chart", "Choose an outcome and a model on the left, and train it."));
  fill(panels.classify, absent("user", "Once a model is trained, type in a patient here to classify."));
}

async function train(choices) {
  training?.abort();
  const own = (training = new AbortController());
  const { inputs, question } = sheet;
  const [progress, onProgress] = steps("Fitting to all rows, and writing the report");
  const cancel = button("Cancel", () => (own.abort(), awaitModel()));
  awaitModel();
  fill(panels.report, whole(loading("Training", progress, cancel)));
  showTab("report");
  try {
    const trained = await sheet.with((fields) =>
      longCall("tables/train", { ...fields, question, ...choices }, { signal: own.signal, onProgress }),
    );
    fill(panels.report, report(trained));
    fill(panels.classify, classify(trained, inputs));
  } catch (error) {
    if (!isAbort(error)) fill(panels.report, whole(failed(error)));
  }
}
