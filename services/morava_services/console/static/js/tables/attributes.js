// A table's columns, and corrections to how they were read.

import { h } from "../dom.js";
import { count, figure, plural } from "../format.js";
import { attempt, badge, button, dialog, field, select, table } from "../widgets.js";
import { isInput } from "./sheet.js";

const KINDS = ["numeric", "nominal", "date", "text", "id"];

/** `changed` is called when a column's kind has changed, and `reread` when the whole table was read anew. */
export function attributes(sheet, changed, reread) {
  const { understood, columns, rows } = sheet.description;
  const header =
    "header_row" in understood && (understood.header_row ? `header in row ${understood.header_row}` : "no header");
  const said = [
    `Read as ${understood.format}`,
    understood.sheet && `sheet ${understood.sheet}`,
    header,
    ...(understood.notes ?? []),
  ];

  async function setKind(column, kind) {
    await attempt(() => sheet.read((reading) => ({ ...reading, kinds: { ...reading.kinds, [column.name]: kind } })));
    changed();
  }

  function row(column) {
    const { name } = column;
    const onchange = (event) => sheet.excluded[event.target.checked ? "delete" : "add"](name);
    const use = h("input", {
      type: "checkbox",
      "aria-label": `Use ${name}`,
      checked: isInput(column) && !sheet.excluded.has(name),
      disabled: !isInput(column),
      onchange,
    });
    return h(
      "tr",
      h("td", name === sheet.target ? badge("info", "Outcome") : use),
      h(
        "td.column",
        h("b", name),
        (column.notes ?? []).map((note) => h("small", note)),
      ),
      h(
        "td",
        select(KINDS, {
          value: column.kind,
          "aria-label": `Kind of ${name}`,
          "data-key": name,
          onchange: (event) => setKind(column, event.target.value),
        }),
      ),
      h(
        "td.tight",
        column.missing
          ? `${count(column.missing)} (${figure((100 * column.missing) / rows, 2)}%)`
          : h("span.quiet", "0"),
      ),
      h("td", count(column.distinct)),
      h("td", bars(column)),
      h("td.values", values(column)),
    );
  }
  return [
    h(
      ".row",
      h("span.quiet.grow", said.filter(Boolean).join("; ")),
      button("Reading options", () => readingDialog(sheet, reread), { kind: "small" }),
    ),
    h(
      ".scroll.dense",
      table(["Use", "Attribute", "Kind", "Blank", "Distinct", "Distribution", "Values"], columns.map(row)),
    ),
  ];
}

function bars({ histogram, counts }) {
  const edge = (place) => figure(histogram.edges[place]);
  const parts = histogram
    ? histogram.counts.map((size, place) => [`${edge(place)} to ${edge(place + 1)}`, size])
    : Object.entries(counts ?? {});
  const most = Math.max(...parts.map(([, size]) => size));
  return h(
    ".bars",
    parts.map(([name, size]) =>
      h("i", { title: `${name}: ${count(size)}`, style: { height: size ? `max(${(100 * size) / most}%, 1px)` : 0 } }),
    ),
  );
}

function values(column) {
  if (column.counts)
    return Object.entries(column.counts)
      .map(([name, size]) => `${name} (${count(size)})`)
      .join(", ");
  if (!column.histogram) return h("span.quiet", column.distinct ? "Not shown, as it may name patients" : "All blank");
  const outliers =
    column.outliers > 0 && `${plural(column.outliers, "outlier")}, the farthest on line ${column.outlier_lines[0]}`;
  const spread = "median" in column && `mean ${figure(column.mean, 4)}, sd ${figure(column.sd)}`;
  return [
    `${figure(column.min, 4)} to ${figure(column.max, 4)}`,
    spread && `, median ${figure(column.median, 4)}`,
    h("small", [spread, outliers].filter(Boolean).join("; ")),
  ];
}

export function readingDialog(sheet, reread) {
  const { reading } = sheet;
  const input = (name, more) =>
    h("input", { name, value: reading[name], placeholder: "Worked out", autocomplete: "off", ...more });
  const choice = (name, ...choices) =>
    select([["", "Worked out"], ...choices], { name, value: String(reading[name] ?? "") });
  async function submit({ header, blanks, day_first, ...texts }) {
    const given = {
      ...texts,
      header: header && Number(header),
      blanks: blanks && blanks.split(" ").filter(Boolean),
      day_first: day_first && day_first === "true",
    };
    await sheet.read(() => Object.fromEntries(Object.entries(given).filter(([, value]) => value !== "")));
    reread();
  }
  const fields = [
    field("Sheet", input("sheet")),
    field("Header row", input("header", { type: "number", min: 0 }), "0 for none"),
    field("Further blanks", input("blanks", { value: reading.blanks?.join(" "), placeholder: "-99 999" })),
    field("Separator", choice("separator", [",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], ["|", "Bar"])),
    field("Decimal mark", choice("decimal", [".", "Point"], [",", "Comma"])),
    field("Dates", choice("day_first", ["true", "Day first"], ["false", "Month first"])),
    field("Encoding", input("encoding", { placeholder: "UTF-8" })),
  ];
  dialog("How the table is read", h(".fields", fields), { action: "Read again", submit });
}
