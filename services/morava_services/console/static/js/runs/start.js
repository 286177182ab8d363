// Starting a run, of a built-in function or from a problem file.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { button, chooseFiles, dialog, field, segments, select } from "../widgets.js";

const MAX_PROBLEM_KIB = 256;
const EXAMPLE = `objective = "beam"
evaluations = 1500

[variables]
width_mm = { low = 5, high = 100 }
metal = { choices = ["steel", "aluminium"] }`;

export async function startDialog(started) {
  const [{ algorithms, functions }, { workers }] = await Promise.all([
    call("GET", "algorithms"),
    call("GET", "workers"),
  ]);
  const offered = new Set(workers.flatMap((worker) => Object.keys(worker.objectives))).difference(new Set(functions));
  const whole = (name, value, min) => h("input", { type: "number", name, value, min, required: true });
  const text = h("textarea", { name: "text", rows: 11, required: true, spellcheck: "false", placeholder: EXAMPLE });
  async function open([file]) {
    if (file.size > MAX_PROBLEM_KIB * 1024) throw new Error(`a problem file may have up to ${MAX_PROBLEM_KIB} KiB`);
    text.value = await file.text();
  }
  const kinds = {
    function: h(
      ".fields",
      field("Function", select(functions, { name: "objective", value: "rastrigin" })),
      field("Dimensions", whole("dimensions", 10, 1)),
      field("Algorithm", select(algorithms, { name: "algorithm" })),
      field("Evaluations", whole("evaluations", 20_000, 1)),
      field("At a time", whole("parallelism", 1, 1)),
      field("Seed", whole("seed", 0, 0)),
    ),
    file: h(
      ".stack",
      field(
        "Problem, in TOML",
        text,
        offered.size
          ? `The workers offer: ${[...offered].join(", ")}`
          : "The workers offer only the built-in functions. Give them yours with --objective.",
      ),
      h(
        "",
        button("Open a file", () => chooseFiles(open, { accept: ".toml" }), { kind: "small" }),
      ),
    ),
  };
  const place = h(".stack.start");
  const show = (kind) =>
    fill(place, segments("Problem", { function: "Built-in function", file: "Problem file" }, kind, show), kinds[kind]);
  show("function");

  async function submit({ id, text, objective, algorithm, ...numbers }) {
    const problem = text ?? {
      objective,
      algorithm,
      ...Object.fromEntries(Object.entries(numbers).map(([name, value]) => [name, Number(value)])),
    };
    await started((await call("POST", "runs", { id, problem })).run);
  }
  dialog(
    "New run",
    [place, field("Name", h("input", { name: "id", autocomplete: "off", placeholder: "Made up if empty" }))],
    { action: "Start", submit },
  );
}
