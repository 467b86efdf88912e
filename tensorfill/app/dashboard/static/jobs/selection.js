// The jobs that are ticked, on any page of the list. All can be compared, but only those in sight can be deleted.

import { url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, jobName } from "../lib/format.js";
import { button } from "../lib/icons.js";
import { toast } from "../lib/notices.js";
import { go } from "../lib/router.js";
import { askToDelete } from "./actions.js";
import { MOST_COMPARED } from "./compare.js";

export function selection(onDeleted) {
  const chosen = new Map();
  const boxes = new Map();
  const element = h(".tools");
  const all = h("input", {
    type: "checkbox",
    ariaLabel: "Select all on this page",
    onchange: () => set(shown, all.checked),
  });
  let shown = [];

  function set(jobs, isChosen) {
    for (const job of jobs) {
      if (isChosen) chosen.set(job.id, job);
      else chosen.delete(job.id);
    }
    const compare = button(null, "Compare", () => go(url("/compare", { job: [...chosen.keys()] })));
    compare.disabled = chosen.size < 2 || chosen.size > MOST_COMPARED;
    compare.title = `Overlay the curves of 2 to ${MOST_COMPARED} jobs`;
    const remove = () => {
      const inSight = shown.filter((job) => chosen.has(job.id));
      if (inSight.length === 0) return toast("None of the ticked jobs is on this page.");
      askToDelete(inSight, () => deleted(inSight));
    };
    const tools = [compare, button("trash", "Delete", remove), button(null, "Clear", clear, "quiet")];
    fill(element, chosen.size > 0 && [h("span.muted", `${count(chosen.size)} selected`), tools]);
    tick();
  }

  const clear = () => set([...chosen.values()], false);

  function deleted(jobs) {
    set(jobs, false);
    onDeleted();
  }

  function tick() {
    for (const [id, box] of boxes) {
      box.checked = chosen.has(id);
      if (!box.isConnected) boxes.delete(id);
    }
    all.checked = shown.length > 0 && shown.every((job) => chosen.has(job.id));
  }

  function draw(job) {
    const onchange = () => set([job], box.checked);
    const box = h("input", { type: "checkbox", ariaLabel: `Select ${jobName(job)}`, onchange });
    boxes.set(job.id, box);
    return box;
  }

  return {
    element,
    column: { title: all, text: (job) => job.id, draw },
    deleted,
    show(jobs) {
      shown = jobs;
      tick();
    },
  };
}
