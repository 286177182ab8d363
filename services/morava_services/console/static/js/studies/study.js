// Reading one study.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { personName, plural, studyDate } from "../format.js";
import { bindKeys } from "../keys.js";
import { live } from "../live.js";
import { attempt, badge, button, loading } from "../widgets.js";
import { markCard, marksOf } from "./marks.js";
import { delivery, erase, shortcomings } from "./notes.js";
import { replay, resend, shownViews, verdicts } from "./verdict.js";
import { Viewer } from "./viewer.js";
import { listed } from "./worklist.js";

export default function study({ main, part: id, signal, may }) {
  const [banner, side, hidden] = [h(".banner"), h("aside.findings", { "aria-label": "Findings" }), new Set()];
  let [opened, marks, selected] = [null, [], null];
  const thenRefresh =
    (action) =>
    async (...parts) => (await action(...parts), await refresh());
  const save = (imageId, mark) => call("POST", `images/${imageId}/marks`, mark);
  const remove = thenRefresh((mark) => call("DELETE", `marks/${mark.saved.id}`));
  const actions = {
    select(key) {
      selected = key;
      showMarks();
      side.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
    },
    goTo: (mark) => (actions.select(mark.key), viewer.goTo(mark)),
    toggle: (key) => (hidden.delete(key) || hidden.add(key), showMarks()),
    ...(may("reader") && {
      remove,
      // The same verdict again takes it back.
      judge: (mark, rejected) =>
        mark.saved?.rejected === rejected
          ? remove(mark)
          : thenRefresh(save)(mark.imageId, { finding: mark.finding, rejected }),
      setPathology: (mark, pathology) =>
        attempt(() => thenRefresh(save)(mark.imageId, { id: mark.saved.id, pathology })),
    }),
  };
  async function addMark(imageId, box) {
    selected = `added-${(await save(imageId, box)).mark.id}`;
    viewer.update({ tool: "pan", showsMarks: true });
    await refresh();
  }
  const viewer = new Viewer(signal, {
    select: actions.select,
    replay: thenRefresh(() => replay(id)),
    addMark: may("reader") && ((...parts) => attempt(() => addMark(...parts))),
  });
  const page = h(".study", banner, h(".reading", viewer.toolbar, viewer.element), side);

  const neighbour = (by) => listed.ids.includes(id) && listed.ids[listed.ids.indexOf(id) + by];
  const go = (other) => (location.hash = `#/studies/${other || ""}`);
  const setRead = (read) => call("PUT", `studies/${id}/read`, { read });
  async function finish() {
    if (!opened.entry.read_by) await setRead(true);
    if (!signal.aborted) go(neighbour(1));
  }

  function showMarks() {
    viewer.setMarks(
      marks.filter((mark) => !hidden.has(mark.key)),
      selected,
    );
    const cards = marks.map((mark) =>
      markCard(mark, { selected: mark.key === selected, hidden: hidden.has(mark.key) }, actions),
    );
    const analysed = opened.images.filter(({ image }) => image.analysis);
    fill(
      side,
      h("h2", "Findings"),
      shortcomings(opened.entry, viewer.replay),
      cards.length
        ? h("ul", cards)
        : analysed.length > 0 && h("p", `No masses were marked in ${plural(analysed.length, "analysed view")}.`),
      analysed.length > 0 && h("p.quiet", "The model misses some masses, and does not assess calcifications."),
      h("h2", "Delivery"),
      delivery(
        opened,
        thenRefresh(() => resend(id)),
      ),
      h(".grow"),
      analysed.length > 0 &&
        h(
          "small",
          `Model ${analysed[0].image.analysis.model} ${analysed[0].image.analysis.model_digest.slice(0, 12)}`,
          h("br"),
          `Study ${id}`,
        ),
      may("operator") &&
        h(
          "",
          button("Erase patient", () => erase(opened.entry), {
            symbol: "trash",
            kind: "plain.small",
            "data-key": "erase",
          }),
        ),
    );
  }

  fill(main, loading("Opening the study"));
  listed.current = id;
  const refresh = live({
    signal,
    seconds: 2,
    place: main,
    ask: (signal) => call("GET", `studies/${id}`, undefined, { signal }),
    show(answer) {
      const { entry, images } = (opened = answer);
      if (!page.isConnected) fill(main, page);
      marks = marksOf(images).filter((mark) => images.find((image) => image.id === mark.imageId).view);
      selected = marks.some((mark) => mark.key === selected) ? selected : marks[0]?.key;
      viewer.show(
        images,
        shownViews(entry)
          .filter((view) => !view.status)
          .map((view) => view.view),
      );
      fill(
        banner,
        button("", () => go(), { symbol: "back", kind: "plain", hint: "Back to the worklist (Esc)" }),
        h("h1", personName(entry.patient_name)),
        h(
          "span.quiet.facts",
          [entry.patient_id, studyDate(entry.study_date), entry.accession].filter(Boolean).join("  ·  "),
        ),
        verdicts(entry),
        entry.read_by && badge("", `Read by ${entry.read_by}`, "check"),
        h(".grow"),
        button("", () => go(neighbour(-1)), { symbol: "left", hint: "Previous study (p)", disabled: !neighbour(-1) }),
        button("", () => go(neighbour(1)), { symbol: "right", hint: "Next study (n)", disabled: !neighbour(1) }),
        may("reader") &&
          (entry.read_by
            ? button("Mark unread", () => setRead(false).then(refresh), { "data-key": "finish" })
            : button("Finish reading", finish, { kind: "primary", "data-key": "finish" })),
      );
      showMarks();
    },
  });

  const chosen = () => marks.find((mark) => mark.key === selected);
  const step = (by) => marks.length && actions.select(marks.at((marks.indexOf(chosen()) + by) % marks.length).key);
  const readerKeys = [
    ["c", "Confirm the chosen mark", () => chosen()?.finding != null && actions.judge(chosen(), false)],
    [
      "r",
      "Reject it, or remove one that was added",
      () => chosen() && (chosen().finding === null ? remove(chosen()) : actions.judge(chosen(), true)),
    ],
    ["a", "Add a mark, by dragging round it", () => viewer.update({ tool: viewer.tool === "mark" ? "pan" : "mark" })],
    ["f", "Finish reading, and go on", () => page.isConnected && finish()],
  ];
  bindKeys(signal, [
    ...viewer.keys,
    ["j k", "Choose the next or previous mark", (key) => step(key === "j" ? 1 : -1)],
    ["z", "Magnify the chosen mark", () => chosen() && actions.goTo(chosen())],
    ...(may("reader") ? readerKeys : []),
    ["n p", "Next or previous study", (key) => neighbour(key === "n" ? 1 : -1) && go(neighbour(key === "n" ? 1 : -1))],
    ["Escape", "Back to the worklist", () => (viewer.tool === "mark" ? viewer.update({ tool: "pan" }) : go())],
  ]);
}
