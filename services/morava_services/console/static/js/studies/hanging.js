// The order in which a study's views stand side by side.

const FIRST = ["CC", "MLO"];

export const sideOf = (label) => label.match(/^([LR])( |$)/)?.[1] ?? "";
const projectionOf = (label) => (sideOf(label) ? label.slice(2) : label);

/** Like views back to back, the right breast on the left. Each slot has its label as `view`. */
export function hang(slots) {
  const rank = (projection) => (FIRST.includes(projection) ? FIRST.indexOf(projection) : FIRST.length);
  const groups = [...Map.groupBy(slots, (slot) => projectionOf(slot.view))].sort(([a], [b]) => rank(a) - rank(b));
  return groups.flatMap(([, group]) => {
    const [rights, lefts, others] = ["R", "L", ""].map((side) => group.filter((slot) => sideOf(slot.view) === side));
    const pairs = Array.from({ length: Math.max(rights.length, lefts.length) }, (_, place) => [
      rights[place],
      lefts[place],
    ]);
    return [...pairs.flat().filter(Boolean), ...others];
  });
}

/** Each has its title, and says whether it shows a view. */
export const LAYOUTS = {
  all: ["All", () => true],
  cc: ["CC", (label) => projectionOf(label) === "CC"],
  mlo: ["MLO", (label) => projectionOf(label) === "MLO"],
  right: ["Right", (label) => sideOf(label) === "R"],
  left: ["Left", (label) => sideOf(label) === "L"],
};
