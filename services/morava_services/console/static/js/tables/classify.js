// One typed-in patient, and the model's answer.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { figure, signed } from "../format.js";
import { callout, card, contributions, empty, field, form, meter, submitter, tile } from "../widgets.js";

const RELIABILITIES = { cnk: "Neighbours agree", lcv: "Local accuracy", dens: "Density of rows" };
const ERRORS = { cnk_absolute: "Distance from neighbours", lcv: "Local error" };

export function classify({ summary, model }, columns) {
  const used = columns.filter((column) => summary.uses.includes(column.name));
  const answer = h(".card.answer", { role: "status" });
  let asking;

  /** One patient's answer must not stand beside another's values. */
  function forget() {
    asking?.abort();
    fill(answer, empty("user", "No answer yet", "Fill in what is known. What is left empty counts as a blank."));
    return (asking = new AbortController());
  }
  forget();

  function control({ name, counts, min, max }, place) {
    const list = counts && `categories-${place}`;
    const placeholder = counts ? Object.keys(counts).join(", ") : `${figure(min, 4)} to ${figure(max, 4)}`;
    const input = h("input", {
      name: `column-${place}`,
      list,
      placeholder,
      autocomplete: "off",
      inputmode: !counts && "decimal",
    });
    return h(
      "",
      field(name, input),
      counts &&
        h(
          "datalist",
          { id: list },
          Object.keys(counts).map((value) => h("option", { value })),
        ),
    );
  }

  async function submit(values) {
    const patient = Object.fromEntries(used.map((column, place) => [column.name, values[`column-${place}`]]));
    const { signal } = forget();
    try {
      fill(answer, shown(await call("POST", "tables/predict", { model, case: patient }, { signal }), summary));
    } catch (error) {
      throw error.status === 404 ? new Error("the server keeps a model for an hour; train it again") : error;
    }
  }
  return h(
    ".pair",
    { oninput: forget },
    card(
      "Patient",
      form(h(".fields", used.map(control)), submit, submitter(summary.task === "classes" ? "Classify" : "Predict")),
    ),
    answer,
  );
}

function shown(record, { target, task }) {
  const { prediction, probabilities, interval, reliability, flags, rules } = record;
  const share = ([name, probability]) => [
    h("span", name),
    meter(probability),
    h("b", `${(100 * probability).toFixed(1)}%`),
  ];
  const estimates = Object.entries(task === "classes" ? RELIABILITIES : ERRORS).filter(([name]) => name in reliability);
  const parts = Object.entries(record.contributions ?? {});
  return [
    h(
      "",
      h("span.quiet", target),
      h("p.prediction", prediction === null ? "No answer: the model abstains" : figure(prediction, 4)),
    ),
    interval && h("p.quiet", `90% of true values lie within ${figure(interval[0], 4)} to ${figure(interval[1], 4)}.`),
    probabilities && h(".contributions", Object.entries(probabilities).map(share)),
    flags.length > 0 && callout("warn", flags.join("; ")),
    h("h2", "Reliability"),
    h(
      ".tiles",
      estimates.map(([name, label]) => tile(label, figure(reliability[name], 2))),
    ),
    rules && [h("h2", "Rules met"), rules.length ? rules.map((rule) => h("code", rule)) : h("p.quiet", "None.")],
    parts.length > 0 && [
      h("h2", `Contributions to ${record.probability_of ? `the probability of ${record.probability_of}` : target}`),
      contributions(parts, (amount) =>
        record.probability_of ? `${amount > 0 ? "+" : ""}${amount.toFixed(3)}` : signed(amount, 2),
      ),
      h("small", `They add to the base of ${figure(record.base)}.`),
    ],
  ];
}
