// A study's row in the worklist.

import { h, icon } from "../dom.js";
import { capital, moment, personName, plural, studyDate } from "../format.js";
import { button, meter } from "../widgets.js";
import { hang } from "./hanging.js";
import {
  heldUp,
  missingOf,
  namesOf,
  replay,
  resend,
  shownViews,
  statusOf,
  unjudgedOf,
  verdicts,
  warningsOf,
} from "./verdict.js";

export function row(study, refresh) {
  const href = `#/studies/${study.id}`;
  const chip = (view) =>
    h(
      `span.chip.${statusOf(view)}.${view.marks ? "marked" : ""}`,
      { title: `${view.view}: ${view.marks ? plural(view.marks, "mark") : statusOf(view)}` },
      view.view,
    );
  const judged = [
    study.reader_masses > 0 && `${study.reader_masses} confirmed`,
    study.rejected > 0 && `${study.rejected} rejected`,
  ];
  return h(
    "tr",
    { onclick: () => getSelection().isCollapsed && (location.hash = href) },
    h("td", h(".badges", verdicts(study))),
    h(
      "td",
      study.score == null
        ? h("span.quiet", "–")
        : h(".score", h("b", study.score.toFixed(2)), meter(study.score, "warn")),
    ),
    h(
      "td.patient",
      h("a", { href, "data-key": study.id }, personName(study.patient_name)),
      h("small", study.patient_id),
    ),
    h("td.tight", studyDate(study.study_date), h("small", study.accession)),
    h("td", h(".chips", hang(shownViews(study)).map(chip))),
    h("td.notes", notes(study, refresh)),
    h(
      "td.tight",
      study.read_by ? h("span.done", icon("check"), study.read_by) : h("span.quiet", "Unread"),
      h("small", judged.filter(Boolean).join(", ")),
    ),
    h("td.tight.quiet", moment(study.received)),
  );
}

function notes(study, refresh) {
  const mend = (label, action) =>
    button(label, () => action(study.id).then(refresh), {
      symbol: "replay",
      kind: "small",
      "data-key": `${label}-${study.id}`,
    });
  const note = (kind, text, action) => h(`.note.${kind}`, h("span", { title: text }, text), action);
  return [
    unjudgedOf(study).map(([reason, views]) =>
      views[0].status === "failed"
        ? note("bad", `${namesOf(views)} failed: ${reason}`, mend("Replay", replay))
        : note("warn", `${namesOf(views)}: ${reason}`),
    ),
    warningsOf(study).map(([text, views]) => note("warn", `${namesOf(views)}: ${text}`)),
    study.stuck.map((delivery) => note("bad", heldUp(delivery), mend("Resend", resend))),
    missingOf(study) && note("quiet", missingOf(study)),
    study.not_sent && study.not_sent !== "no destination" && note("quiet", `${capital(study.not_sent)}, not sent`),
  ];
}
