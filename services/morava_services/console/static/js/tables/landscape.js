// The count of errors over a hyperplane's weights.

import { longCall } from "../api.js";
import { forgetPlots } from "../charts.js";
import { fill, h } from "../dom.js";
import { count, plural } from "../format.js";
import { failed, field, isAbort, loading, select, whole } from "../widgets.js";
import { figureCards } from "./figures.js";

export class Landscape {
  features = ["", "", ""];

  constructor(sheet, panel) {
    Object.assign(this, { sheet, panel, results: h(".stack.grow") });
  }

  close() {
    this.asking?.abort();
    forgetPlots(this.results);
  }

  /** Surveys again if the question has changed. */
  show() {
    const { question, reading, inputs } = this.sheet;
    const names = inputs.map((column) => column.name).filter((name) => name !== question.target);
    this.features = this.features.map((name) => (names.includes(name) ? name : ""));
    const choice = (label, place) => {
      const onchange = (event) => ((this.features[place] = event.target.value), this.show());
      return field(
        label,
        select([["", place < 2 ? "Least overlap" : "None"], ...names], {
          value: this.features[place],
          "data-key": label,
          onchange,
        }),
      );
    };
    const features = [...new Set(this.features.filter(Boolean))];
    const asked = { ...question, features: features.length > 1 ? features : [] };
    const hint = features.length === 1 && h("small", "Choose a second attribute too.");
    fill(
      this.panel,
      h(".row.axes", ["First attribute", "Second attribute", "Third attribute"].map(choice), hint),
      this.results,
    );
    if (this.asked !== (this.asked = JSON.stringify([asked, reading]))) this.survey(asked);
  }

  async survey(question) {
    this.close();
    const { signal } = (this.asking = new AbortController());
    fill(this.results, whole(loading("Counting errors")));
    try {
      const { summary, figures } = await this.sheet.with((fields) =>
        longCall("tables/landscape", { ...fields, question }, { signal }),
      );
      // The surfaces that can be turned come first.
      const drawn = figures.toSorted((a, b) => ("scene" in b.layout) - ("scene" in a.layout));
      const errors = `${plural(summary.errors, "error")} in ${count(summary.rows_used)} rows: ${summary.exact ? "no plane makes fewer" : "the fewest found"}. They are counted on the rows that set the plane, so they are no validation.`;
      fill(this.results, h(".card", h("code", summary.rule), h("p.quiet", errors)), figureCards(drawn, "large"));
    } catch (error) {
      if (!isAbort(error)) fill(this.results, whole(failed(error, () => this.survey(question))));
    }
  }
}
