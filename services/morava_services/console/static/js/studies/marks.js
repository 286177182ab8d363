// A study's marks: the model's findings with the reader's verdicts, and the reader's own.

import { h } from "../dom.js";
import { capital } from "../format.js";
import { button, meter, segments } from "../widgets.js";

const PATHOLOGIES = { "": "No biopsy", benign: "Benign", malignant: "Malignant" };

/** Findings are numbered as in the report that the PACS got. `saved` is the reader's mark, if there is one. */
export function marksOf(images) {
  const found = images.flatMap(({ id, image, marks }) =>
    (image.analysis?.findings ?? []).map((finding, place) => {
      const saved = marks.find((mark) => mark.finding === place);
      const outline = finding.outline.flatMap((x, at) => (at % 2 ? [] : [{ x, y: finding.outline[at + 1] }]));
      const verdict = saved ? (saved.rejected ? "rejected" : "confirmed") : "unjudged";
      return {
        ...finding,
        key: `${id}-${place}`,
        imageId: id,
        view: image.view,
        finding: place,
        outline,
        saved,
        verdict,
      };
    }),
  );
  const added = images.flatMap(({ id, image, marks, view }) =>
    marks
      .filter((mark) => mark.finding === null)
      .map((saved) => {
        const { x, y, width, height } = saved;
        const outline = Array.from({ length: 48 }, (_, step) => ({
          x: x + (width / 2) * Math.cos((step * Math.PI) / 24),
          y: y + (height / 2) * Math.sin((step * Math.PI) / 24),
        }));
        const size_mm = view?.spacing && Math.max(width * view.spacing.column_mm, height * view.spacing.row_mm);
        return {
          x,
          y,
          key: `added-${saved.id}`,
          imageId: id,
          view: image.view,
          finding: null,
          outline,
          saved,
          size_mm,
          verdict: "added",
        };
      }),
  );
  return [
    ...found.map((mark, place) => ({
      ...mark,
      name: `Mass ${place + 1}`,
      tag: `${place + 1} · ${mark.score.toFixed(2)}`,
    })),
    ...added.map((mark, place) => ({ ...mark, name: `Added ${place + 1}`, tag: `A${place + 1}` })),
  ];
}

/** `actions` has `select`, `goTo` and `toggle` and, for a reader, `judge`, `remove` and `setPathology`. */
export function markCard(mark, { selected, hidden }, actions) {
  const { key, saved, verdict } = mark;
  const measure = (label, value) =>
    h("", h("dt", label), h("dd", value?.toFixed(2) ?? "–", meter(value ?? 0, label === "Reliability" ? "" : "warn")));
  const size = h(
    "",
    h("dt", "Size"),
    h(
      "dd",
      mark.size_mm
        ? `${mark.size_mm.toFixed(0)} mm`
        : h("span.quiet", { title: "The pixel spacing is not known" }, "Unknown"),
    ),
  );
  const control = (label, action, more) =>
    button(label, action, { kind: "small", "data-key": `${key}-${label}`, ...more });
  return h(
    `li.mark-card.${verdict}`,
    { "aria-current": selected, onclick: () => actions.select(key) },
    h(
      ".row",
      h("i.swatch"),
      h("b", mark.name),
      h("span.quiet.grow", mark.view),
      control("", () => actions.goTo(mark), {
        symbol: "search",
        kind: "plain.small",
        hint: `Magnify ${mark.name}`,
        "data-key": `${key}-go`,
      }),
      control("", () => actions.toggle(key), {
        symbol: "eye",
        kind: "plain.small",
        hint: `Show ${mark.name}`,
        "aria-pressed": !hidden,
      }),
    ),
    h(
      "dl.measures",
      verdict !== "added" && [
        measure("Score", mark.score),
        measure("Malignancy", mark.malignancy),
        measure("Reliability", mark.reliability),
      ],
      size,
    ),
    saved && h("small", `${capital(verdict)} by ${saved.reader}`),
    actions.judge &&
      h(
        ".row",
        verdict === "added"
          ? control("Remove", () => actions.remove(mark), { symbol: "trash" })
          : [
              control("Confirm", () => actions.judge(mark, false), {
                symbol: "check",
                "aria-pressed": verdict === "confirmed",
              }),
              control("Reject", () => actions.judge(mark, true), {
                symbol: "close",
                "aria-pressed": verdict === "rejected",
              }),
            ],
      ),
    // Not a select, in which the page's keys `m` and `n` would choose a pathology.
    actions.judge &&
      saved?.rejected === false &&
      segments(`Pathology of ${mark.name}`, PATHOLOGIES, saved.pathology, (each) => actions.setPathology(mark, each)),
  );
}
