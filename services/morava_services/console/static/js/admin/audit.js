// The audit log.

import { call, download } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { moment } from "../format.js";
import { bindKeys } from "../keys.js";
import { live } from "../live.js";
import { badge, button, empty, loading, table } from "../widgets.js";

const PAGE = 100;
const WEIGHTS = {
  erase: "bad",
  "wrong-password": "bad",
  "remove-account": "bad",
  export: "warn",
  replay: "info",
  resend: "info",
};

export default function audit({ main, signal }) {
  const [body, pages, starts] = [h(".scroll.dense", loading()), h(".row.actions"), [0]];
  const search = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Account, action or study id",
    oninput: () => (starts.splice(1), refresh()),
  });
  const query = () => new URLSearchParams({ search: search.value, before: starts.at(-1) });
  const save = button("Save as CSV", () => download("GET", `audit.csv?${query()}`), {
    symbol: "download",
    hint: "Up to 10,000 events, from this page back",
  });
  fill(
    main,
    h(
      ".page.narrow",
      h(".heading", h("h1", "Audit log"), h("label.search", icon("search"), search, h("kbd", "/")), h(".grow"), save),
      body,
      pages,
    ),
  );

  const subject = (text) =>
    /^[0-9a-f]{16}$/.test(text) ? h("a", { href: `#/studies/${text}` }, h("code", text)) : text;
  const row = (event) =>
    h(
      "tr",
      h("td.tight.quiet", moment(event.time, true)),
      h("td", event.actor || h("span.quiet", "Command line or gateway")),
      h("td", badge(WEIGHTS[event.action] ?? "", event.action)),
      h("td", subject(event.subject)),
    );
  const refresh = live({
    signal,
    seconds: 5,
    place: body,
    ask: (signal) => call("GET", `audit?${query()}`, undefined, { signal }),
    show({ events }) {
      fill(
        body,
        events.length
          ? table(["Time", "Account", "Action", "Subject"], events.map(row))
          : empty("search", "No event matches", "Type the start of an account, an action or a study's id."),
      );
      fill(
        pages,
        button("", () => (starts.pop(), refresh()), { symbol: "left", hint: "Newer", disabled: starts.length < 2 }),
        button("", () => (starts.push(events.at(-1).number), refresh()), {
          symbol: "right",
          hint: "Older",
          disabled: events.length < PAGE,
        }),
      );
    },
  });
  bindKeys(signal, [["/", "Search", () => search.select()]]);
}
