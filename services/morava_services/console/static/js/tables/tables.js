// The tables page. Its work goes on, and is kept, while other pages are shown.

import { MAX_UPLOAD_MIB, longCall } from "../api.js";
import { forgetPlots } from "../charts.js";
import { fill, h } from "../dom.js";
import { capital, plural } from "../format.js";
import { bindKeys } from "../keys.js";
import { acceptDrops, button, chooseFiles, empty, failed, isAbort, loading, meter, segments } from "../widgets.js";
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
fill(
  body,
  h(".card.whole", empty("table", "Open a table", invitation, button("Choose a file", choose, { kind: "primary" }))),
);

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
  const own = (sheet = new Sheet(file));
  const correct = () => readingDialog(own, start);
  title.textContent = file.name;
  fill(body, h(".card.whole", loading("Reading the table")));
  try {
    await own.describe();
    if (own === sheet) await start();
  } catch (error) {
    const state = failed(error, () => open([file]));
    state.lastChild.append(button("Reading options", correct));
    if (own === sheet) fill(body, h(".card.whole", state));
  }
}

async function start() {
  const { rows, columns } = sheet.description;
  const recipe = await recipeForm(sheet, train, showAttributes);
  function showAttributes() {
    fill(
      panels.attributes,
      attributes(sheet, () => (recipe.update(), showAttributes()), start),
    );
  }
  title.textContent = `${sheet.file.name} · ${plural(rows, "row")} · ${plural(columns.length, "column")}`;
  training?.abort();
  landscape?.close();
  landscape = new Landscape(sheet, panels.landscape);
  showAttributes();
  awaitModel();
  fill(body, recipe.element, h(".stack.tabbed", tabs, Object.values(panels)));
  showTab("attributes");
}

function awaitModel() {
  forgetPlots(panels.report);
  fill(
    panels.report,
    h(".card.whole", empty("chart", "No model yet", "Choose an outcome and a model on the left, and train it.")),
  );
  fill(
    panels.classify,
    h(".card.whole", empty("user", "No model yet", "Once a model is trained, type in a patient here to classify.")),
  );
}

async function train(choices) {
  training?.abort();
  const [own, { inputs, question }, progress] = [
    (training = new AbortController()),
    sheet,
    h(".stack", { "aria-label": "Progress" }),
  ];
  const onProgress = (label, done, total) =>
    fill(
      progress,
      meter(done / total),
      h(
        "small",
        done < total ? `${capital(label)}: ${done} of ${total}` : "Fitting to all rows, and writing the report",
      ),
    );
  awaitModel();
  fill(
    panels.report,
    h(
      ".card.whole",
      loading(
        "Training",
        progress,
        button("Cancel", () => (own.abort(), awaitModel())),
      ),
    ),
  );
  showTab("report");
  try {
    const trained = await sheet.with((fields) =>
      longCall("tables/train", { ...fields, question, ...choices }, { signal: own.signal, onProgress }),
    );
    fill(panels.report, report(trained));
    fill(panels.classify, classify(trained, inputs));
  } catch (error) {
    if (!isAbort(error)) fill(panels.report, h(".card.whole", failed(error)));
  }
}
