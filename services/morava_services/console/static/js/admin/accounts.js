// Accounts and their roles.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, moment } from "../format.js";
import { live } from "../live.js";
import { badge, button, dialog, field, loading, table } from "../widgets.js";

const ROLES = {
  reader: "Reads studies, judges marks and exports training sets",
  researcher: "Optimisation, vessels and tables; sees no study",
  operator: "Sees studies, erases patients, and keeps accounts and the audit log",
};

const path = (name) => `accounts/${encodeURIComponent(name)}`;

export default function accounts({ main, signal, account: own }) {
  const body = h(".scroll", loading());
  fill(
    main,
    h(
      ".page.narrow",
      h(
        ".heading",
        h("h1", "Accounts"),
        h(".grow"),
        button("New account", () => edit(), { symbol: "plus", kind: "primary" }),
      ),
      body,
    ),
  );

  function edit(account) {
    const choice = ([role, purpose]) =>
      h(
        "label.choice",
        h("input", {
          type: "checkbox",
          name: role,
          checked: account ? account.roles.includes(role) : role === "reader",
        }),
        h("", capital(role), h("small", purpose)),
      );
    async function submit({ name = account.name, ...roles }) {
      if (
        !account &&
        (await call("GET", "accounts")).accounts.some((other) => other.name === name.trim().toLowerCase())
      )
        throw new Error("that name is taken");
      const saved = await call("PUT", path(name), { roles: Object.keys(roles) });
      refresh();
      if (!account) await showLink(saved.account.name);
    }
    const name =
      !account &&
      field(
        "Name",
        h("input", { name: "name", required: true, autocomplete: "off", pattern: "[^\\/]+" }),
        "Letters, digits and . @ - _",
      );
    dialog(account ? `Roles of ${account.name}` : "New account", [name, Object.entries(ROLES).map(choice)], {
      action: account ? "Save" : "Create",
      submit,
    });
  }

  function remove({ name }) {
    const submit = () => call("DELETE", path(name)).then(refresh);
    dialog(`Remove ${name}?`, h("p", "Its sessions end at once. Its marks and its lines in the audit log stay."), {
      action: "Remove",
      kind: "danger",
      submit,
    });
  }

  const row = (account) =>
    h(
      "tr",
      h("td", h("b", account.name), h("small", account.has_password ? "Has a password" : "Signs in by link only")),
      h(
        "td",
        h(
          ".row",
          account.roles.map((role) => badge("info", capital(role))),
        ),
      ),
      h("td.quiet", account.last_sign_in ? moment(account.last_sign_in) : "Never"),
      h(
        "td",
        h(
          ".row.actions",
          button("New link", () => showLink(account.name), { kind: "small" }),
          button("Roles", () => edit(account), { kind: "small" }),
          button("", () => remove(account), {
            symbol: "trash",
            kind: "small",
            hint: `Remove ${account.name}`,
            disabled: account.name === own.name,
          }),
        ),
      ),
    );
  const refresh = live({
    signal,
    seconds: 10,
    place: body,
    ask: (signal) => call("GET", "accounts", undefined, { signal }),
    show: (answer) => fill(body, table(["Name", "Roles", "Last signed in", ""], answer.accounts.map(row))),
  });
}

async function showLink(name) {
  const { token } = await call("POST", `${path(name)}/link`);
  const link = h("input", {
    readonly: true,
    value: new URL(`#/enter/${token}`, location).href,
    onfocus: () => link.select(),
  });
  dialog(
    `A link for ${name}`,
    field(
      "One-time link",
      link,
      "It signs in once, within a day, and lets its holder set a password. Pass it on as you would a password.",
    ),
  );
}
