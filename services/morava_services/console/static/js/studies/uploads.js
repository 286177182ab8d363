// Uploading images, one at a time, with what became of each.

import { MAX_UPLOAD_MIB, upload } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { plural, sentence } from "../format.js";
import { button, dialog, field } from "../widgets.js";

const RESULTS = {
  stored: "Received",
  resend: "Already here",
  corrected: "Took the place of an earlier upload",
  conflict: "Not analysed: its UID is known with other pixels",
};

const [title, list] = [h("h2"), h("ul")];
let [queue, waiting, refused] = [Promise.resolve(), 0, 0];

function dismiss() {
  uploads.hidden = true;
  if (waiting) return;
  refused = 0;
  fill(list);
}

/** The tray outlives the page, so that a reader may open a study while the rest go up. */
export const uploads = h(
  "aside.card.uploads",
  { hidden: true, "aria-label": "Uploads" },
  h(".row", title, button("", dismiss, { symbol: "close", kind: "plain.small", hint: "Dismiss" })),
  list,
);

function retitle() {
  const done = `${plural(list.children.length - refused, "file")} uploaded${refused ? `, ${refused} refused` : ""}`;
  title.textContent = waiting ? `Uploading: ${plural(waiting, "file")} to go` : done;
}

export function uploadImages(files, changed, spacing) {
  for (const file of files) {
    const line = h("li");
    const say = (kind, symbol, text) =>
      fill(line, h(`span.${kind}`, symbol), h("", h("b", file.name), h("small", text)));
    say("quiet", icon("clock"), "Waiting");
    list.append(line);
    waiting++;
    queue = queue.then(async () => {
      say("quiet", h(".spinner"), "Uploading");
      try {
        const headers = { "File-Name": encodeURIComponent(file.name.toWellFormed()) };
        const { study_id, result } = await upload(`uploads${spacing ? `?row_mm=${Number(spacing)}` : ""}`, file, {
          headers,
        });
        const [kind, symbol] = result === "conflict" ? ["warn", "alert"] : ["good", "check"];
        say(kind, icon(symbol), [`${RESULTS[result]} · `, h("a", { href: `#/studies/${study_id}` }, "Open")]);
        changed();
      } catch (error) {
        say("bad", icon("alert"), sentence(error.message));
        refused++;
        list.prepend(line);
        uploads.hidden = false;
      }
      waiting--;
      retitle();
    });
  }
  uploads.hidden = !files.length;
  retitle();
}

export function uploadDialog(changed) {
  const files = h("input", { type: "file", multiple: true, required: true });
  dialog(
    "Upload mammograms",
    [
      h(
        "p.quiet",
        "DICOM files join their studies, and each PNG, PGM, TIFF or JPEG file becomes a study of its own. Results of uploads are not sent to any PACS.",
      ),
      field("Files", files, `Up to ${MAX_UPLOAD_MIB} MiB each. You can also drop files or a folder on the worklist.`),
      field(
        "Pixel spacing of pictures, mm",
        h("input", { name: "spacing", type: "number", min: 0.01, max: 10, step: "any", placeholder: "Estimated" }),
        "Without it, marks in a picture have no size.",
      ),
    ],
    { action: "Upload", submit: ({ spacing }) => uploadImages([...files.files], changed, spacing) },
  );
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
