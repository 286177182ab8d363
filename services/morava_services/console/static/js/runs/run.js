// One run, as it converges.

import { call } from "../api.js";
import { axis, colour, plot } from "../charts.js";
import { fill, h } from "../dom.js";
import { capital, count, figure, moment, sentence } from "../format.js";
import {
  attempt,
  badge,
  button,
  callout,
  card,
  dialog,
  empty,
  failed,
  isAbort,
  loading,
  meter,
  table,
  tile,
} from "../widgets.js";

const TONES = { waiting: "warn", running: "info", finished: "good", failed: "bad", cancelled: "" };
export const isUnderWay = (run) => ["waiting", "running"].includes(run.state);
export const stateBadge = (run) => badge(TONES[run.state], capital(run.state));
const ending = ({ state, reason }) => (state === "finished" ? `Stopped by: ${reason}` : capital(state));

export class RunView {
  constructor(run, signal, refresh) {
    const parts = {
      head: h(".row"),
      notes: h(".stack"),
      tiles: h(".tiles"),
      chart: h(".chart"),
      place: h(".plot-place"),
      best: h(""),
      fleet: h(""),
    };
    Object.assign(this, parts, { signal, refresh, id: run.id, started: run.started_seconds });
    this.element = [
      this.head,
      this.notes,
      this.tiles,
      card("Convergence", this.place),
      h(".pair", card("Best point", this.best), card("Workers", this.fleet)),
    ];
    fill(this.place, loading("Reading the history"));
  }

  /** A long history is slow to read, so that is done a tenth of the time at most. Between, each report adds a step. */
  async load() {
    const [began, read] = [performance.now(), this.run.best_value];
    this.restUntil = Infinity;
    try {
      const { run, steps } = await call("GET", `runs/${this.id}`, undefined, { signal: this.signal });
      Object.assign(this, { problem: run.problem, steps, read, restUntil: began + 10 * (performance.now() - began) });
      this.show(this.run, this.workers);
    } catch (error) {
      if (!isAbort(error))
        fill(
          this.place,
          failed(error, () => this.load()),
        );
    }
  }

  show(run, workers) {
    const before = this.run;
    Object.assign(this, { run, workers });
    const rested = performance.now() > this.restUntil || (!isUnderWay(run) && this.restUntil < Infinity);
    if (!before || (rested && this.read !== run.best_value)) this.load();
    if (before?.state !== run.state) this.showHead(run);
    fill(
      this.notes,
      run.reason && ["waiting", "failed"].includes(run.state) && callout(TONES[run.state], sentence(run.reason)),
      run.first_error && callout("warn", "The first failed evaluation:", h("pre", run.first_error)),
      run.excluded.length > 0 &&
        callout("warn", `Left out, as their objective has other code: ${run.excluded.join(", ")}`),
      run.benched.length > 0 &&
        callout("warn", `Benched, as their failures succeeded elsewhere: ${run.benched.join(", ")}`),
    );
    fill(
      this.tiles,
      tile(
        "Best value",
        figure(run.best_value, 6),
        run.best_number == null ? "None yet" : `At evaluation ${count(run.best_number + 1)}`,
      ),
      tile("Evaluations", count(run.evaluations), `of ${count(run.budget)}`, meter(run.evaluations / run.budget)),
      tile("Workers", ...(isUnderWay(run) ? [count(run.workers), "Able to evaluate it"] : ["–", ending(run)])),
      tile("Failed evaluations", count(run.failed)),
    );
    const row = (worker) =>
      h("tr", h("td", worker.id), h("td", worker.slots), h("td.quiet", [...new Set(worker.runs)].join(", ") || "Idle"));
    fill(
      this.fleet,
      workers.length
        ? table(["Worker", "Slots", "Working for"], workers.map(row))
        : h("p.quiet", "Start one with ", h("code", "morava serve optimizer-worker"), "."),
    );
    if (this.problem) this.showProgress(run);
  }

  showHead(run) {
    const act = (verb) => () => call("POST", `runs/${run.id}/${verb}`).then(this.refresh);
    const submit = () => call("DELETE", `runs/${run.id}`).then(this.refresh);
    const remove = () =>
      dialog(`Delete ${run.id}?`, h("p", "Its history is lost for good."), {
        action: "Delete",
        kind: "danger",
        submit,
      });
    fill(
      this.head,
      h("h2.title", run.id),
      stateBadge(run),
      h("span.quiet.grow", `${run.objective} · ${run.algorithm} · started ${moment(run.started_seconds * 1000)}`),
      isUnderWay(run) && button("Cancel run", act("cancel"), { symbol: "stop", "data-key": "act" }),
      ["cancelled", "failed"].includes(run.state) &&
        button("Resume", act("resume"), { symbol: "play", "data-key": "act" }),
      !isUnderWay(run) && button("", remove, { symbol: "trash", hint: "Delete the run" }),
    );
  }

  showProgress({ best_value, best_x, evaluations, state }) {
    const [names, { steps }] = [Object.keys(this.problem.variables), this];
    const value = (x, place) => h("", h("dt", names[place] ?? `x${place + 1}`), h("dd", figure(x, 6)));
    fill(
      this.best,
      best_x?.length ? h("dl.point", best_x.map(value)) : h("p.quiet", "No evaluation has succeeded yet."),
    );
    if (best_value != null && evaluations > (steps.at(-1)?.[0] ?? 0) && best_value !== steps.at(-1)?.[1])
      steps.push([evaluations, best_value]);
    if (!steps.length)
      return fill(
        this.place,
        empty(
          "chart",
          "No result yet",
          state === "waiting"
            ? "The curve begins once a worker takes the run."
            : "The curve begins with the first evaluation that succeeds.",
        ),
      );
    const [x, y] = [0, 1].map((side) => steps.map((step) => step[side]));
    const above = y.filter((each) => each > 0);
    const type = y.every((each) => each >= 0) && Math.max(...above) > 100 * Math.min(...above) ? "log" : "linear";
    // A logarithmic axis has no place for zero, so the line drops below the rest, and says so.
    const floor = type === "log" && y.includes(0) ? Math.min(...above) / 10 : 0;
    const values = [...y, y.at(-1)];
    const line = {
      x: [...x, Math.max(evaluations, x.at(-1))],
      y: values.map((each) => each || floor),
      customdata: values,
      mode: "lines",
      line: { shape: "hv", width: 2, color: colour("accent") },
      hovertemplate: "%{customdata:.6g} after %{x:,}<extra></extra>",
    };
    const annotations = floor
      ? [
          {
            x: x[y.indexOf(0)],
            y: Math.log10(floor),
            text: " exactly 0",
            showarrow: false,
            xanchor: "left",
            yanchor: "bottom",
          },
        ]
      : [];
    if (!this.chart.isConnected) fill(this.place, this.chart);
    attempt(() =>
      plot(this.chart, [line], {
        annotations,
        xaxis: axis("Evaluations", { rangemode: "tozero", exponentformat: "SI" }),
        yaxis: axis("Best value so far", { type }),
      }),
    );
  }
}
