// Choosing the outcome, the model and its settings.

import { fill, h } from "../dom.js";
import { field, form, select, submitter } from "../widgets.js";

const learners = await (await fetch("learners.json")).json();
const VALIDATIONS = {
  "": ["Automatic", {}],
  five: ["5 folds", { folds: 5 }],
  ten: ["10 folds", { folds: 10 }],
  tenth: ["Hold out 10%", { hold_out: 0.1 }],
  fifth: ["Hold out 20%", { hold_out: 0.2 }],
  one: ["Leave one out", { leave_one_out: true }],
};

/** Gives the `element`, and `update` for when the columns have changed. */
export function recipeForm(sheet, train, outcomeChanged) {
  const [outcome, method, grouping] = [h(".stack"), h(".stack"), h("")];
  const optional = (name, choices, none = "None") => select([["", none], ...choices], { name });
  const number = (name, more) => h("input", { type: "number", name, min: 0, ...more });

  function update() {
    const classes = Object.keys(sheet.inputs.find((column) => column.name === sheet.target)?.counts ?? {});
    const set = (name) => (event) => ((sheet[name] = event.target.value), outcomeChanged());
    const retarget = (event) => (sheet.aim(event.target.value), update(), outcomeChanged());
    const patients = [
      ["", "Worked out"],
      ["none", "Each row is a patient"],
      ...sheet.description.columns.map((column) => column.name),
    ];
    fill(
      grouping,
      field(
        "Patients",
        select(patients, { value: sheet.patient ?? "", onchange: set("patient") }),
        "A patient's rows stay in one fold.",
      ),
    );
    const positive = { value: sheet.positive ?? "", onchange: set("positive") };
    fill(
      outcome,
      field(
        "Outcome",
        select(
          sheet.inputs.map((column) => [column.name, column.name]),
          { value: sheet.target, required: true, "data-key": "target", onchange: retarget },
        ),
      ),
      h(
        classes.length ? "" : ".fields",
        field(
          "Positive class",
          classes.length
            ? select([["", "Automatic"], ...classes], positive)
            : h("input", { ...positive, placeholder: "Such as >0" }),
        ),
        !classes.length &&
          field(
            "Predict",
            select(
              [
                ["", "Automatic"],
                ["classes", "Classes"],
                ["number", "A number"],
              ],
              { value: sheet.task ?? "", onchange: set("task") },
            ),
          ),
      ),
    );
  }

  function showModel(value) {
    const { about, settings } = learners.models[value];
    const models = Object.entries(learners.models).map(([name, { title }]) => [name, title]);
    const setting = ([name, described]) => {
      const [label, ...choices] = [described].flat();
      return field(
        label,
        choices.length
          ? optional(`.${name}`, choices, "Automatic")
          : h("input", { name: `.${name}`, placeholder: "Automatic", autocomplete: "off" }),
      );
    };
    const model = select(models, {
      name: "model",
      value,
      "data-key": "model",
      onchange: (event) => showModel(event.target.value),
    });
    fill(method, field("Model", model, about), h(".fields", Object.entries(settings).map(setting)));
  }

  function submit({ validation, smote, ...values }) {
    const recipe = { settings: {}, smote: Boolean(smote) };
    for (const [name, text] of Object.entries(values).filter(([, text]) => text.trim())) {
      if (name.startsWith(".")) recipe.settings[name.slice(1)] = text;
      else recipe[name] = element.elements[name].type === "number" ? Number(text) : text;
    }
    train({ recipe, validation: VALIDATIONS[validation][1] });
  }

  const steps = h(
    ".fields",
    field("Blanks", select(learners.impute, { name: "impute" })),
    field("Discretise", optional("discretise", learners.discretise)),
    field("Select inputs", optional("select", learners.select, "All")),
    field("Keep", number("keep", { min: 1, placeholder: 10 })),
    field("Threshold", number("threshold", { max: 1, step: "any", placeholder: "None" })),
    field("Abstain below", number("abstain_below", { max: 1, step: "any", placeholder: "Never" })),
    field("Seed", number("seed", { placeholder: 0 })),
  );
  const content = [
    outcome,
    method,
    field(
      "Validation",
      select(
        Object.entries(VALIDATIONS).map(([name, [title]]) => [name, title]),
        { name: "validation" },
      ),
    ),
    grouping,
    h(
      "details",
      h("summary", "Preparation"),
      h(
        ".stack",
        steps,
        h("label.choice", h("input", { type: "checkbox", name: "smote" }), "Balance the classes (SMOTE)"),
      ),
    ),
  ];
  const element = form(content, submit, submitter("Train", "primary.grow"));
  update();
  showModel("auto");
  return { element: h(".card.controls", element), update };
}
