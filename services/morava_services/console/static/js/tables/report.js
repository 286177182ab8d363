// A trained model's validation, with the service's whole report beneath.

import { download } from "../api.js";
import { h } from "../dom.js";
import { capital, figure, plural } from "../format.js";
import { button, callout, tile } from "../widgets.js";

const HEADLINES = { auc: "AUC", accuracy: "Accuracy", sensitivity: "Sensitivity", specificity: "Specificity", relative_mse: "Relative MSE", rmse: "RMSE", mae: "Mean absolute error" };

export function report({ summary, report, model, card }) {
  function measure([name, label]) {
    const [low, high] = summary.intervals[name];
    return tile(label, figure(summary[name]), `95%: ${figure(low)} to ${figure(high)}`, name in summary.baseline && `Trivial baseline: ${figure(summary.baseline[name])}`);
  }
  const hint = "It contains patient rows";
  return [
    h(
      ".row",
      h("h2.title", `${capital(summary.method)} for ${summary.target}`),
      h("span.quiet.grow", `${summary.validation}, on ${plural(summary.held_out_rows, "held-out row")}`),
      button("Save report", () => download("GET", `tables/reports/${report}?save=true`), { symbol: "download", kind: "small", hint }),
      button("Save model", () => download("GET", `tables/models/${model}?card=${card}`), { symbol: "download", kind: "small", hint }),
    ),
    Object.entries(summary.leaks).map(([name, reason]) => callout("warn", h("b", name), ` gives the outcome away: ${reason}. If it is known only afterwards, untick it under Attributes.`)),
    h(".tiles", Object.entries(HEADLINES).filter(([name]) => name in summary.intervals).map(measure)),
    h("iframe.paper", { title: "The report", src: `api/tables/reports/${report}` }),
  ];
}
