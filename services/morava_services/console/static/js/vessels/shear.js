// Wall shear stress in colours and in figures.

import { h } from "../dom.js";
import { count, figure, signed } from "../format.js";
import { card, contributions, table, tile } from "../widgets.js";
import { worded } from "./controls.js";

const SHEAR = ["#27348f", "#2372c4", "#25b0c4", "#6fd08c", "#e9e452", "#f6993a", "#dc3a32"];
const DIFFERENCE = ["#2b6fd6", "#8db8ee", "#e6e9ee", "#f2a483", "#d6402b"];
const SPAN = 81;
const MOST_PARTS = 7;

const pa = (value) => `${figure(value)} Pa`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** Logarithmic, since a flow divider's peak dwarfs the rest. The `present` one is kept while it fits, so that colours compare. */
export function shearScale({ wss_p99_pa }, present) {
  if (present?.share(wss_p99_pa) > 0.6 && present.share(wss_p99_pa) < 1) return present;
  const high = Number((2 * wss_p99_pa).toPrecision(1));
  return {
    title: "Wall shear stress, Pa",
    stops: SHEAR,
    share: (value) => 1 + Math.log(Math.max(value, 1e-9) / high) / Math.log(SPAN),
    value: (share) => high * SPAN ** (share - 1),
  };
}

/** The wall and the scale that show by how much the surrogate is off. */
export function difference(solved, predicted) {
  const values = predicted.values.map((value, node) => value - solved.values[node]);
  const sizes = values.map(Math.abs).sort();
  const reach = Number(sizes[Math.floor(0.99 * sizes.length)].toPrecision(1)) || 1;
  return [
    { ...solved, values },
    {
      title: "Surrogate less solver, Pa",
      stops: DIFFERENCE,
      share: (value) => 0.5 + value / reach / 2,
      value: (share) => (2 * share - 1) * reach,
    },
  ];
}

const facts = (pairs) =>
  h(
    "dl.facts-list",
    pairs.map(([label, value]) => [h("dt", label), h("dd", value)]),
  );

/** `explained` is the latest summary that has contributions. They are greyed while it is an earlier one. */
export function estimate(summary, explained) {
  const lagging = (...content) => h(`.stack.${explained === summary ? "" : "lagging"}`, ...content);
  const [low, high] = summary.wss_max_interval_pa;
  const parts = Object.entries(explained.contributions).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const rest = parts.splice(MOST_PARTS);
  const shown = [
    ...parts.map(([name, amount]) => [worded(name)[0], amount]),
    ...(rest.length ? [[`${rest.length} others`, rest.reduce((sum, [, amount]) => sum + amount, 0)]] : []),
  ];
  return [
    card(
      "Surrogate",
      tile(
        "Peak shear, at the ring",
        pa(summary.wss_max_pa),
        `${Math.round(100 * summary.interval_coverage)}% interval: ${figure(low)} to ${pa(high)}`,
      ),
      facts([
        ["Mean shear", pa(summary.wss_mean_pa)],
        [`Wall under ${pa(summary.low_shear_below_pa)}`, percent(summary.low_shear_share)],
        ["Reynolds number", figure(summary.reynolds)],
        ["Error on similar shapes", lagging(`${figure(explained.reliability.lcv, 2)} Pa`)],
      ]),
    ),
    card(
      "Contributions to the peak",
      lagging(
        contributions(shown, (amount) => (amount > 0 ? "+" : "") + amount.toFixed(summary.wss_max_pa < 0.5 ? 4 : 2)),
      ),
      h("small", `In Pa, from a base of ${figure(explained.base_pa)}.`),
    ),
  ];
}

export function comparison({ summary }, predicted) {
  const guess = predicted?.summary;
  const row = ([label, name]) =>
    h(
      "tr",
      h("td.quiet", label),
      h("td", figure(summary[name])),
      guess && [
        h("td", figure(guess[name])),
        h("td", `${signed(Number((100 * (guess[name] / summary[name] - 1)).toFixed(1)))}%`),
      ],
    );
  const inside =
    guess && guess.wss_max_interval_pa[0] <= summary.wss_max_pa && summary.wss_max_pa <= guess.wss_max_interval_pa[1];
  return card(
    "Solver",
    table(
      ["Pa", "Solver", ...(guess ? ["Surrogate", "Off by"] : [])],
      [
        ["Peak", "wss_max_pa"],
        ["Mean", "wss_mean_pa"],
      ].map(row),
    ),
    h(
      "small",
      guess && `The solver's peak lies ${inside ? "within" : "outside"} the interval. `,
      `${count(summary.velocity_nodes)} velocity nodes; mass imbalance ${figure(summary.mass_imbalance, 1)}.`,
    ),
  );
}
