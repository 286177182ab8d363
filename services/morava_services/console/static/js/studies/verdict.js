// What is said of a study, the same in the worklist and in the viewer.

import { call } from "../api.js";
import { capital, plural } from "../format.js";
import { badge, toast } from "../widgets.js";

/** Only a study whose every view was analysed without a warning, and in which nobody found a mass, looks clean. */
export function verdicts({ state, marks, reader_masses, views }) {
  const waiting = views.some((view) => view.status === "pending") ? "Analysing" : "Awaiting views";
  const doubted = views.some((view) => view.warning) ? badge("warn.outline", "Result not trusted", "alert") : undefined;
  const lacking =
    {
      open: badge("info", waiting, "clock"),
      partial: badge("warn.outline", "Partly analysed", "alert"),
      "not analysed": badge("warn.outline", "Not analysed", "alert"),
      failed: badge("bad", "Failed", "alert"),
    }[state] ?? doubted;
  if (marks) return [badge("warn", `${plural(marks, "mass", "masses")} marked`), lacking];
  if (reader_masses) return [badge("mass", "Mass added"), lacking];
  return [lacking ?? badge(state === "no masses marked" ? "good" : "info", capital(state), "check")];
}

export const statusOf = (view) => view.status ?? "missing";

export const namesOf = (views) => views.map((view) => view.view).join(", ");

/** Where no view has a name, as in a picture file, it cannot be said which are missing. */
export function shownViews({ views }) {
  const received = views.filter((view) => view.status);
  return received.some((view) => /^[LR] /.test(view.view)) ? views : received;
}

/** What never came, in words; empty if all did. */
export function missingOf(study) {
  const missing = study.views.filter((view) => !view.status);
  if (!missing.length) return "";
  return shownViews(study) === study.views
    ? `${namesOf(missing)} not received`
    : "No image says which of the expected views it is";
}

/** Each reason for which views were refused or failed, with those views. */
export const unjudgedOf = ({ views }) => [
  ...Map.groupBy(
    views.filter((view) => ["refused", "failed"].includes(view.status)),
    (view) => view.reason,
  ),
];

/** Each of the model's warnings, with the views that it is about. */
export const warningsOf = ({ views }) => [
  ...Map.groupBy(
    views.filter((view) => view.warning),
    (view) => view.warning,
  ),
];

export function heldUp({ destination, state, attempts, reason }) {
  const how =
    state === "parked"
      ? `Refused by ${destination}`
      : `Not yet delivered to ${destination}, after ${plural(attempts, "try", "tries")}`;
  return `${how}: ${reason}`;
}

export async function replay(studyId) {
  const { images } = await call("GET", `studies/${studyId}`);
  const job_ids = images.filter(({ image }) => image.status === "failed").map(({ image }) => image.job_id);
  const { replayed } = await call("POST", "replays", { job_ids });
  toast(`analysing ${plural(replayed, "image")} again`);
}

export async function resend(studyId) {
  const { objects } = await call("POST", "resends", { study_ids: [studyId] });
  toast(`${plural(objects, "object")} queued for delivery`);
}
