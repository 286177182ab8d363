// Signing in, and one's own account.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { releaseAll } from "./files.js";
import { capital, sentence } from "./format.js";
import { badge, button, callout, dialog, field, form, submitter, toast } from "./widgets.js";

const password = (name, autocomplete, more) =>
  h("input", { type: "password", name, autocomplete, required: true, ...more });

export function signInPage(main, proceed, refusal) {
  const name = h("input", { name: "name", autocomplete: "username", autocapitalize: "none", required: true });
  const signIn = async (values) => (await call("POST", "session", values), proceed());
  document.title = "Sign in · Morava";
  fill(
    main,
    h(
      "section.card.sign-in",
      h("img", { src: "mark.svg", alt: "" }),
      h("h1", "Sign in to Morava"),
      refusal && callout("bad", sentence(refusal.message)),
      form(
        [field("Name", name), field("Password", password("password", "current-password"))],
        signIn,
        submitter("Sign in"),
      ),
      h(
        "p.quiet",
        "No password yet? Open the one-time link that ",
        h("code", "morava up"),
        " printed, or ask an operator for one.",
      ),
    ),
  );
  name.focus();
}

export async function accountDialog() {
  const { account, by_link } = await call("GET", "session");
  const signOut = async () => (await releaseAll(), await call("DELETE", "session"), location.reload());
  const save = async (values) => (await call("PUT", "session/password", values), toast("your password is set"));
  dialog(
    `Signed in as ${account.name}`,
    [
      h(
        ".row",
        account.roles.map((role) => badge("info", capital(role))),
        h(".grow"),
        button("Sign out", signOut),
      ),
      !account.has_password &&
        h("p.quiet", "Your link worked only once. Set a password, or you will need a new link next time."),
      !by_link && field("Current password", password("current", "current-password")),
      field(
        "New password",
        password("password", "new-password", { minlength: 12, autofocus: by_link }),
        "At least 12 characters.",
      ),
    ],
    { action: "Set password", submit: save },
  );
}
