// Optimisation runs.

import { call } from "../api.js";
import { forgetPlots } from "../charts.js";
import { fill, h } from "../dom.js";
import { figure, plural } from "../format.js";
import { bindKeys } from "../keys.js";
import { live } from "../live.js";
import { button, empty, loading, meter, whole } from "../widgets.js";
import { RunView, isUnderWay, stateBadge } from "./run.js";
import { startDialog } from "./start.js";

export default function runs({ main, part, signal }) {
  const [fleet, body, list, detail] = [
    h("span.quiet"),
    h(".bench.runs", loading("Loading runs")),
    h("ul.scroll"),
    h(".stack.results"),
  ];
  const start = () => startDialog(async (run) => (await refresh(), signal.aborted || choose(run.id)));
  fill(
    main,
    h(
      ".page",
      h(
        ".heading",
        h("h1", "Optimisation"),
        fleet,
        h(".grow"),
        button("New run", start, { symbol: "plus", kind: "primary" }),
      ),
      body,
    ),
  );
  let [all, workers, chosen, view] = [[], [], part, null];

  function choose(id) {
    chosen = id;
    history.replaceState(null, "", `#/runs/${id}`);
    show();
  }

  function show() {
    const slots = workers.reduce((sum, worker) => sum + worker.slots, 0);
    fleet.textContent = workers.length
      ? `${plural(workers.length, "worker")} with ${plural(slots, "slot")}`
      : "No worker is connected";
    if (!all.length) {
      const purpose = "A run spreads the search for an objective's best value over the workers.";
      return fill(
        body,
        whole(empty("chart", "No runs yet", purpose, button("Start a run", start, { symbol: "plus" }))),
      );
    }
    if (!list.isConnected) fill(body, list, detail);
    const run = all.find((each) => each.id === chosen) ?? all[0];
    chosen = run.id;
    fill(
      list,
      all.map((each) => entry(each, each === run, choose)),
    );
    if (view?.started !== run.started_seconds) {
      forgetPlots(detail);
      view = new RunView(run, signal, refresh);
      fill(detail, view.element);
    }
    view.show(run, workers);
  }

  const refresh = live({
    signal,
    seconds: 0.5,
    place: body,
    ask: (signal) => Promise.all(["runs", "workers"].map((path) => call("GET", path, undefined, { signal }))),
    show(answers) {
      [all, workers] = [answers[0].runs.toReversed(), answers[1].workers];
      show();
    },
  });
  signal.addEventListener("abort", () => forgetPlots(detail));
  const step = (by) => all[all.findIndex((run) => run.id === chosen) + by]?.id ?? chosen;
  bindKeys(signal, [
    ["n", "New run", start],
    ["j k", "Next or previous run", (key) => all.length && choose(step(key === "j" ? 1 : -1))],
  ]);
}

function entry(run, current, choose) {
  // On pointerdown too, since a running entry is redrawn between a press and its release.
  const take = () => choose(run.id);
  return h(
    "li",
    h(
      "button.entry",
      { "aria-current": current, "data-key": run.id, onclick: take, onpointerdown: take },
      h(".row", h("b.grow", run.id), stateBadge(run)),
      h(".row.quiet", h("span.grow", `${run.objective} · ${run.algorithm}`), figure(run.best_value, 4)),
      isUnderWay(run) && meter(run.evaluations / run.budget),
    ),
  );
}
