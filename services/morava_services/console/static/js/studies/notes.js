// Beside a study's marks: what was not analysed, where its report went, and its erasure.

import { call } from "../api.js";
import { h } from "../dom.js";
import { capital, personName, plural, sentence } from "../format.js";
import { button, callout, dialog, toast } from "../widgets.js";
import { heldUp, missingOf, namesOf, unjudgedOf, warningsOf } from "./verdict.js";

const NOT_SENT = {
  uploaded: "Uploads are not sent to any PACS.",
  prior: "Not sent, because it is a prior.",
  "shadow mode": "Not sent: Morava is in shadow mode.",
  "no destination": "No destination is set.",
};

export function shortcomings(entry, replayFailed) {
  const names = (views) => h("b", namesOf(views));
  return [
    unjudgedOf(entry).map(([reason, views]) =>
      views[0].status === "failed"
        ? callout(
            "bad",
            names(views),
            ` failed: ${reason}.`,
            h("", button("Replay", replayFailed, { symbol: "replay", kind: "small" })),
          )
        : callout("warn", names(views), ` not analysed: ${reason}.`),
    ),
    missingOf(entry) && callout("warn", `${missingOf(entry)}.`),
    warningsOf(entry).map(([text, views]) => callout("warn", names(views), `: ${sentence(text)}`)),
  ];
}

export function delivery({ entry, deliveries }, send) {
  const isStuck = (each) =>
    entry.stuck.some((stuck) => stuck.destination === each.destination && stuck.state === each.state);
  const line = (each) =>
    isStuck(each)
      ? callout("bad", `${heldUp(each)}.`)
      : h("p", `${capital(each.state)}: ${plural(each.objects, "object")} to ${each.destination}`);
  const label = entry.not_sent === "prior" ? "Send anyway" : "Resend";
  const canSend = entry.state !== "open" && (deliveries.length > 0 || entry.not_sent === "prior");
  return [
    entry.state === "open"
      ? h("p.quiet", "The report is not yet written.")
      : entry.not_sent && h("p.quiet", NOT_SENT[entry.not_sent]),
    deliveries.map(line),
    canSend && h("", button(label, send, { symbol: "replay", kind: "small", "data-key": "resend" })),
  ];
}

export function erase(entry) {
  async function submit() {
    const { studies } = await call("DELETE", `studies/${entry.id}/patient`);
    toast(`${plural(studies, "study", "studies")} erased`);
    location.hash = "#/studies";
  }
  const warning = h(
    "p",
    "This removes every study, image, mark and undelivered result of ",
    h("b", personName(entry.patient_name)),
    ` (${entry.patient_id || "no id"}) from Morava. It cannot be undone. What a PACS has received stays there.`,
  );
  dialog("Erase this patient?", warning, { action: "Erase", kind: "danger", submit });
}
