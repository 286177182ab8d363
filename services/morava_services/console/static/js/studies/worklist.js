// The worklist.

import { call, download } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { count, plural } from "../format.js";
import { bindKeys } from "../keys.js";
import { live } from "../live.js";
import { acceptDrops, button, empty, loading, segments, select, table, toast } from "../widgets.js";
import { row } from "./row.js";
import { uploadDialog, uploadImages, uploads } from "./uploads.js";

const SHOWN = {
  unread: "To read",
  marked: "Marked",
  incomplete: "Not fully analysed",
  stuck: "Needs attention",
  all: "All",
};
const NONE = {
  unread: ["Nothing is left to read", "New studies appear here by themselves."],
  marked: ["No study has a mark", "Studies in which the model or a reader marked a mass appear here."],
  incomplete: [
    "Every study was fully analysed",
    "Studies with a view that is missing, refused, failed or not trusted appear here.",
  ],
  stuck: ["Nothing needs attention", "Failed images, conflicts and held-up deliveries appear here."],
};

// Kept while a study is open, and never in the address, where it would put a name in the browser's history.
const query = { search: "", show: "unread", order: "suspicion", limit: 50, offset: 0 };
export const listed = { ids: [], current: null };

export default function worklist({ main, signal, may }) {
  const [tabs, body, pages] = [h(".grow"), h(".scroll.worklist", loading("Loading studies")), h(".row")];
  const narrow = (change) => (Object.assign(query, { offset: 0 }, change), (body.scrollTop = 0), refresh());
  const search = h("input", {
    type: "search",
    value: query.search,
    maxlength: 200,
    autocomplete: "off",
    "aria-label": "Search",
    placeholder: "Name, id, accession or date",
    oninput: () => narrow({ search: search.value, ...(!query.search && query.show === "unread" && { show: "all" }) }),
    // A scanner's Enter comes before the answer, while the first row is still another patient's.
    onkeydown: ({ key }) =>
      ["Enter", "ArrowDown"].includes(key) &&
      refresh().then((fresh) => fresh && body.querySelector("tbody a")?.focus()),
  });
  const orders = [
    ["suspicion", "Most suspicious first"],
    ["newest", "Newest first"],
  ];
  const page = h(
    ".page",
    h(
      ".heading",
      h("h1", "Studies"),
      h("label.search", icon("search"), search, h("kbd", "/")),
      h(".grow"),
      may("reader") &&
        button("Export training set", () => download("GET", "training-set.zip"), {
          symbol: "download",
          hint: "Readers' marks under pseudonyms, for morava mammo train",
        }),
      button("Upload", () => uploadDialog(refresh), { symbol: "upload", kind: "primary" }),
    ),
    h(
      ".row.filters",
      tabs,
      select(orders, {
        value: query.order,
        "aria-label": "Order",
        onchange: (event) => narrow({ order: event.target.value }),
      }),
    ),
    body,
    pages,
    uploads,
  );
  fill(main, page);

  let total = 0;
  const turn = (by) => {
    const offset = query.offset + by * query.limit;
    if (offset >= 0 && offset < total) narrow({ offset });
  };
  const refresh = live({
    signal,
    seconds: 2,
    place: body,
    ask: async (signal) => ({ ...query, ...(await call("POST", "worklist", query, { signal })) }),
    show({ studies, counts }) {
      total = counts[query.show];
      if (query.offset && !studies.length) return narrow({});
      listed.ids = studies.map((study) => study.id);
      const tab = ([name, title]) => [
        name,
        [title, h(`span.count.${name === "stuck" && counts.stuck ? "bad" : ""}`, count(counts[name]))],
      ];
      fill(
        tabs,
        segments(
          "Show",
          Object.fromEntries(Object.entries(SHOWN).map(tab)),
          query.show,
          (show) => narrow({ show }),
          "tabs",
        ),
      );
      const heads = ["Result", "Score", "Patient", "Study", "Views", "Notes", "Reading", "Received"];
      fill(
        body,
        studies.length
          ? table(
              heads,
              studies.map((study) => row(study, refresh)),
            )
          : nothing(counts.all, refresh),
      );
      fill(
        pages,
        studies.length > 0 && [
          h(
            "span.quiet",
            `${count(query.offset + 1)}–${count(query.offset + studies.length)} of ${plural(total, "study", "studies")}`,
          ),
          button("Save as CSV", () => download("POST", "worklist.csv", query), {
            kind: "plain.small",
            hint: "This page, with patients' names",
          }),
          query.show === "stuck" &&
            button("Replay and resend all", () => mendAll().then(refresh), { symbol: "replay", kind: "small" }),
          h(".grow"),
          button("", () => turn(-1), {
            symbol: "left",
            hint: "Previous page",
            disabled: !query.offset,
            "data-key": "previous",
          }),
          button("", () => turn(1), {
            symbol: "right",
            hint: "Next page",
            disabled: query.offset + query.limit >= total,
            "data-key": "next",
          }),
        ],
      );
      if (listed.current) body.querySelector(`[data-key="${CSS.escape(listed.current)}"]`)?.focus();
      listed.current = null;
    },
  });

  function step(by) {
    const links = [...body.querySelectorAll("tbody a")];
    links[Math.max(links.indexOf(document.activeElement) + by, 0)]?.focus();
  }
  acceptDrops(page, "Drop mammograms to analyse them", (files) => uploadImages(files, refresh));
  bindKeys(signal, [
    ["/", "Search", () => search.select()],
    ["j ArrowDown", "Next study; Enter opens it", () => step(1)],
    ["k ArrowUp", "Previous study", () => step(-1)],
    ["ArrowLeft ArrowRight", "Turn the page", (key) => turn(key === "ArrowLeft" ? -1 : 1)],
    ["u", "Upload", () => uploadDialog(refresh)],
  ]);
}

async function mendAll() {
  const { replayed } = await call("POST", "replays", { all_failed: true });
  const { objects } = await call("POST", "resends", { all_parked: true });
  toast(`${plural(replayed, "image")} replayed, and ${plural(objects, "refused object")} queued again`);
}

function nothing(all, refresh) {
  if (query.search)
    return empty(
      "search",
      "No study matches",
      all
        ? "There are matches under All."
        : "Try part of a name, an id, an accession number, or a date such as 2024-03-18.",
    );
  if (all) return empty("check", ...NONE[query.show]);
  const invitation = "Have a PACS send mammograms to Morava, or drop DICOM or picture files on this page.";
  return empty(
    "image",
    "No studies yet",
    invitation,
    button("Choose files", () => uploadDialog(refresh), { symbol: "upload" }),
  );
}
