// The frame round every page: signing in, the areas that an account may enter, and the address.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { bindKeys, showKeys } from "./keys.js";
import { accountDialog, signInPage } from "./session.js";
import { button, empty, failed, isAbort, loading } from "./widgets.js";

const AREAS = [
  {
    path: "studies",
    title: "Studies",
    key: "S",
    roles: ["reader", "operator"],
    page: (id) => (id ? "studies/study" : "studies/worklist"),
  },
  { path: "runs", title: "Optimisation", key: "O", roles: ["researcher"], page: () => "runs/runs" },
  {
    path: "vessels",
    title: "Vessels",
    key: "V",
    roles: ["researcher"],
    page: (part) => (part === "plaque" ? "vessels/plaque" : "vessels/flow"),
  },
  { path: "tables", title: "Tables", key: "T", roles: ["researcher"], page: () => "tables/tables" },
  { path: "accounts", title: "Accounts", key: "A", roles: ["operator"], page: () => "admin/accounts" },
  { path: "audit", title: "Audit log", key: "L", roles: ["operator"], page: () => "admin/audit" },
];

const main = document.querySelector("main");
let session, visit;

const may = (...roles) => roles.some((role) => session.account.roles.includes(role));
const openAreas = () => AREAS.filter((area) => may(...area.roles));

async function route() {
  const [path, part] = location.hash.slice(2).split("/");
  visit?.abort();
  const { signal } = (visit = new AbortController());
  for (const open of document.querySelectorAll("dialog")) open.remove();
  if (path === "enter") return enter(part);
  try {
    session ??= await call("GET", "session", undefined, { signal });
    if (!path) return location.replace(`#/${openAreas()[0].path}`);
    const area = AREAS.find((each) => each.path === path);
    showFrame(area);
    bindKeys(
      signal,
      openAreas().map((each) => [each.key, `Go to ${each.title}`, () => (location.hash = `#/${each.path}`)]),
    );
    if (!area) return fill(main, empty("search", "There is no such page", "Choose an area above."));
    if (!may(...area.roles))
      return fill(
        main,
        empty(
          "user",
          "Not for this account",
          `${area.title} needs the ${area.roles.join(" or ")} role. An operator can grant it.`,
        ),
      );
    fill(main, loading());
    const page = await import(`./${area.page(part)}.js`);
    if (!signal.aborted) await page.default({ main, part, signal, may, account: session.account });
  } catch (error) {
    if (signal.aborted || isAbort(error)) return;
    if (error.status === 401) signInPage(main, route);
    else fill(main, failed(error, route));
  }
}

/** The token leaves the address and the history at once. */
async function enter(link) {
  history.replaceState(null, "", "#/");
  try {
    await call("POST", "session", { link });
    if (session) location.reload();
    else route();
  } catch (error) {
    signInPage(main, () => location.reload(), error);
  }
}

function showFrame(current) {
  document.title = `${current?.title ?? "Not found"} · Morava`;
  fill(
    document.querySelector("nav"),
    openAreas().map((area) =>
      h("a", { href: `#/${area.path}`, "aria-current": area === current && "page", "data-key": area.path }, area.title),
    ),
  );
  fill(
    document.querySelector("#who"),
    button("", showKeys, { symbol: "keyboard", kind: "plain", hint: "Keyboard shortcuts (?)" }),
    button(session.account.name, accountDialog, { symbol: "user", kind: "plain", hint: "Your account" }),
  );
}

bindKeys(null, [["?", "Show this list", showKeys]]);
addEventListener("hashchange", route);
// Loading afresh leaves nothing of the last person's in memory.
addEventListener("signed-out", () => session && location.reload());
// A page that the browser kept and brings back has let go of its files.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
// A file that misses its mark must not take the page's place.
for (const kind of ["dragover", "drop"])
  addEventListener(kind, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
route();
