// The order in which a study's views stand side by side.

const FIRST = ["CC", "MLO"];

export const sideOf = (label) => label.match(/^([LR])( |$)/)?.[1] ?? "";
const projectionOf = (label) => (sideOf(label) ? label.slice(2) : label);

/**
 * Like views back to back, the right breast on the left. Each slot has its label as `view`.
 * Repeats come after the first of each view, and lone ones last, so that no pair is split between rows of four.
 */
export function hang(slots) {
  const rank = (projection) => (FIRST.includes(projection) ? FIRST.indexOf(projection) : FIRST.length);
  const groups = [...Map.groupBy(slots, (slot) => projectionOf(slot.view))].sort(([a], [b]) => rank(a) - rank(b));
  const pairs = groups.flatMap(([, group]) => {
    const [rights, lefts] = ["R", "L"].map((side) => group.filter((slot) => sideOf(slot.view) === side));
    return Array.from({ length: Math.max(rights.length, lefts.length) }, (_, repeat) => {
      const pair = [rights[repeat], lefts[repeat]].filter(Boolean);
      return { pair, turn: pair.length === 2 ? repeat : slots.length };
    });
  });
  const sided = pairs.sort((a, b) => a.turn - b.turn).flatMap(({ pair }) => pair);
  return [...sided, ...slots.filter((slot) => !sideOf(slot.view))];
}

/** Each has its title, and says whether it shows a view. */
export const LAYOUTS = {
  all: ["All", () => true],
  cc: ["CC", (label) => projectionOf(label) === "CC"],
  mlo: ["MLO", (label) => projectionOf(label) === "MLO"],
  right: ["Right", (label) => sideOf(label) === "R"],
  left: ["Left", (label) => sideOf(label) === "L"],
};
