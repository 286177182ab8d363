// Wall shear stress: the surrogate follows the sliders, and the solver checks it.

import { call, longCall } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, sentence } from "../format.js";
import { bindKeys } from "../keys.js";
import { button, callout, isAbort, segments, select } from "../widgets.js";
import { heading, slider } from "./controls.js";
import { comparison, difference, estimate, shearScale } from "./shear.js";
import { Wall, unpacked } from "./wall.js";

const REST_MS = 100;

export default async function flow({ main, signal }) {
  const { shapes } = await call("GET", "vessels/shapes", undefined, { signal });
  const [controls, bar, trouble, results, wall] = [
    h(".card.controls"),
    h(".row"),
    h(".trouble", { role: "alert" }),
    h(".stack.results"),
    new Wall(signal),
  ];
  const stage = h(".card.stage", bar, wall.element, trouble);
  let shape, parameters, scale, shown, predicted, explained, solved, solving, asking, askAgain, resting;

  const vessel = () => ({ shape: shape.name, parameters });
  const withArrays = ({ summary, wall }) => ({ summary, wall: unpacked(wall) });

  function choose(name) {
    shape = shapes.find((each) => each.name === name);
    [parameters, scale, predicted, explained] = [{}];
    clearTimeout(resting);
    const control = ({ name, default_value, low, high }) =>
      slider(name, default_value, { low, high }, { moved: (value) => ((parameters[name] = value), changed()) });
    fill(
      controls,
      select(
        shapes.map(({ name }) => [name, capital(name)]),
        { value: name, "aria-label": "Shape", "data-key": "shape", onchange: (event) => choose(event.target.value) },
      ),
      shape.parameters.map(control),
      button("Back to the defaults", () => choose(name), { kind: "small", "data-key": "defaults" }),
    );
    wall.clear();
    changed();
    show();
  }

  function changed() {
    const wasSolved = solved || solving;
    solving?.abort();
    [solved, solving, shown] = [null, null, "surrogate"];
    if (wasSolved) showBar();
    if (shape.has_surrogate) predict();
    else if (wasSolved) (wall.clear(), show());
  }

  /** One question at a time; what the sliders did meanwhile is asked next. Contributions wait until they rest. */
  async function predict(unexplained = Boolean(explained)) {
    clearTimeout(resting);
    askAgain = asking;
    if (asking) return;
    const own = (asking = shape);
    try {
      const answer = withArrays(await call("POST", "vessels/predict", { ...vessel(), unexplained }, { signal }));
      if (own === shape) {
        [predicted, explained] = [answer, unexplained ? explained : answer.summary];
        if (explained) show();
        if (unexplained) resting = setTimeout(() => signal.aborted || predict(false), REST_MS);
      }
    } catch (error) {
      if (own === shape && !isAbort(error)) ((predicted = null), show(error));
    }
    asking = null;
    if (askAgain && shape.has_surrogate && !signal.aborted) predict();
  }

  async function solve() {
    if (solving || solved) return;
    const own = (solving = new AbortController());
    showBar();
    try {
      solved = withArrays(await longCall("vessels/solve", vessel(), { signal: AbortSignal.any([signal, own.signal]) }));
      [solving, shown] = [null, predicted ? "difference" : "solver"];
      show();
    } catch (error) {
      if (solving === own) solving = null;
      if (!isAbort(error)) show(error);
    }
  }

  function showBar() {
    const views = {
      ...(shape.has_surrogate && { surrogate: "Surrogate" }),
      ...(solved && { solver: "Solver" }),
      ...(solved && predicted && { difference: "Difference" }),
    };
    const cancel = () => (solving.abort(), (solving = null), showBar());
    fill(
      bar,
      segments("Map", views, shown, (view) => ((shown = view), show())),
      h(".grow"),
      solving
        ? [h(".spinner"), h("span.quiet", "Solving…"), button("Cancel", cancel)]
        : !solved && button("Run the solver", () => void solve(), { symbol: "play", kind: "primary" }),
    );
  }

  function show(error) {
    const chosen = (shown !== "surrogate" && solved) || predicted;
    showBar();
    stage.classList.toggle("stale", Boolean(error) && !chosen);
    const idle =
      !chosen &&
      !error &&
      (shape.has_surrogate
        ? callout("info", "Loading the surrogate…")
        : callout("info", `The ${shape.name} has no surrogate. Set its sliders, and run the solver.`));
    fill(
      trouble,
      error && callout("bad", sentence(error.message)),
      idle,
      chosen?.summary.note && callout("warn", sentence(chosen.summary.note)),
    );
    fill(
      results,
      solved && comparison(solved, predicted),
      predicted && explained && estimate(predicted.summary, explained),
    );
    if (!chosen) return;
    scale = shearScale(chosen.summary, scale);
    if (shown === "difference" && predicted) wall.show(...difference(solved.wall, predicted.wall));
    else wall.show(chosen.wall, scale, chosen.summary.wss_max_at_mm);
  }

  fill(main, h(".page", heading("flow"), h(".bench.flow", controls, stage, results)));
  choose((shapes.find((each) => each.has_surrogate) ?? shapes[0]).name);
  bindKeys(signal, [...wall.keys, ["s", "Run the solver", solve]]);
}
