// Keeping a page up to date.

import { fill } from "./dom.js";
import { sentence } from "./format.js";
import { failed } from "./widgets.js";

/**
 * Asks now and every few `seconds` while the page is in view, and calls `show` with each answer that differs.
 * A failure fills `place` if there is nothing to show, and else says that the page is stale.
 * Gives a function that asks again at once, which drops any answer on its way, and says whether the page is now fresh.
 */
export function live({ signal, seconds, ask, show, place }) {
  const outage = document.querySelector("#outage");
  let timer, asking, shown;
  async function refresh() {
    clearTimeout(timer);
    asking?.abort();
    const own = (asking = new AbortController());
    let fresh = false;
    if (signal.aborted) return;
    try {
      const answer = await ask(own.signal);
      if (own.signal.aborted) return;
      outage.hidden = true;
      if (shown !== (shown = JSON.stringify(answer))) show(answer);
      fresh = true;
    } catch (error) {
      if (own.signal.aborted) return;
      const passing = shown && !(error.status >= 400 && error.status < 500);
      outage.textContent = `${sentence(error.message)} What you see may be out of date. Trying again…`;
      outage.hidden = !passing;
      if (!passing) {
        shown = undefined;
        fill(place, failed(error, refresh));
      }
    }
    timer = setTimeout(() => document.hidden || refresh(), seconds * 1000);
    return fresh;
  }
  document.addEventListener("visibilitychange", () => document.hidden || refresh(), { signal });
  signal.addEventListener("abort", () => {
    asking.abort();
    outage.hidden = true;
  });
  refresh();
  return refresh;
}
