// Keyboard shortcuts, and the list of them.

import { h } from "./dom.js";
import { attempt, dialog } from "./widgets.js";

const bound = new Set();
const NAMES = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };

/** Each binding is [keys parted by spaces, what they do, action]. The action gets the key. */
export function bindKeys(signal, bindings) {
  bound.add(bindings);
  signal?.addEventListener("abort", () => bound.delete(bindings));
}

export function showKeys() {
  const row = ([keys, purpose]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", NAMES[key] ?? key)),
    ),
    h("dd", purpose),
  ];
  dialog("Keyboard", h("dl.keys", [...bound].reverse().flat().map(row)));
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || document.querySelector("dialog"))
    return;
  const typing = target.matches("textarea, select, input:not([type=range], [type=checkbox])");
  if (typing && key === "Escape") target.blur();
  const taken =
    (key === "Enter" && target.matches("a, button, summary")) || (key.startsWith("Arrow") && target.matches("input"));
  const binding = [...bound].flat().find(([keys]) => keys.split(" ").includes(key));
  if (binding && !typing && !taken) {
    event.preventDefault();
    // A held letter must not sign off one study after another.
    if (!event.repeat || !/^[a-il-z]$/i.test(key)) attempt(() => binding[2](key));
  }
});
