// A trained model's validation.

import { download } from "../api.js";
import { h } from "../dom.js";
import { figure, plural } from "../format.js";
import { button, callout, card as section, tile } from "../widgets.js";
import { figureCards } from "./figures.js";

const HEADLINES = {
  auc: "AUC",
  accuracy: "Accuracy",
  sensitivity: "Sensitivity",
  specificity: "Specificity",
  relative_mse: "Relative MSE",
  rmse: "RMSE",
  mae: "Mean absolute error",
};

export function report({ summary, figures, report, model, card }) {
  function measure([name, label]) {
    const [low, high] = summary.intervals[name];
    return tile(
      label,
      figure(summary[name]),
      `95%: ${figure(low)} to ${figure(high)}`,
      name in summary.baseline && `Trivial baseline: ${figure(summary.baseline[name])}`,
    );
  }
  const hint = "It contains patient rows";
  return [
    h(
      ".row",
      h("h2.title", `Predicting ${summary.target}`),
      h(".grow"),
      h("a", { href: `api/tables/reports/${report}`, target: "_blank" }, "Open the whole report"),
      button("Save report", () => download("GET", `tables/reports/${report}?save=true`), {
        symbol: "download",
        kind: "small",
        hint,
      }),
      button("Save model", () => download("GET", `tables/models/${model}?card=${card}`), {
        symbol: "download",
        kind: "small",
        hint,
      }),
    ),
    h("p.quiet", about(summary)),
    Object.entries(summary.leaks).map(([name, reason]) =>
      callout(
        "warn",
        h("b", name),
        ` gives the outcome away: ${reason}. If it is known only afterwards, untick it under Attributes.`,
      ),
    ),
    h(
      ".tiles",
      Object.entries(HEADLINES)
        .filter(([name]) => name in summary.intervals)
        .map(measure),
    ),
    figureCards(figures, "small"),
    summary.how &&
      section(
        "The model, on paper",
        h("p", summary.how),
        summary.rules.map((rule) => h("code", rule)),
        pairs(summary.blanks) && h("small", `A blank counts as ${pairs(summary.blanks)}.`),
      ),
  ];
}

const pairs = (values) =>
  Object.entries(values)
    .map(([name, value]) => `${name}: ${figure(value)}`)
    .join(", ");

function about({
  model,
  method,
  settings,
  validation,
  held_out_rows,
  classes,
  positive,
  patient_column,
  left_out,
  abstained,
}) {
  return [
    `Model ${method}${model === method ? "" : ", chosen automatically"}${pairs(settings) && ` (${pairs(settings)})`}.`,
    `Validated by ${validation} on ${plural(held_out_rows, "held-out row")}${patient_column ? `, with patients kept together by ${patient_column}` : ""}.`,
    classes && `Classes: ${pairs(classes)}${positive ? `; positive is ${positive}` : ""}.`,
    abstained > 0 && `It would abstain on ${plural(abstained, "row")}, counted here under the nearest class.`,
    pairs(left_out) && `Left out: ${pairs(left_out)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
