// Files that the server already has. They outlive their jobs, so here they can be run again or removed.

import { deleteJobs, jobNames } from "../jobs/actions.js";
import { get, remove, submitter } from "../lib/api.js";
import { fill, h, table } from "../lib/dom.js";
import { ago, count, counted, percent, shape, shareObserved } from "../lib/format.js";
import { button, iconButton } from "../lib/icons.js";
import { dialog, reporting } from "../lib/notices.js";
import { pager } from "../lib/pager.js";
import { go } from "../lib/router.js";

const PAGE_SIZE = 20;
const MOST_JOBS = 1000;

export function earlierUploads(signal) {
  const [extent, list] = [h("span.muted"), h("div")];
  let offset = 0;

  const load = reporting(async (step = 0) => {
    offset = Math.max(0, offset + step * PAGE_SIZE);
    const answer = await get("/v1/datasets", { offset, limit: PAGE_SIZE }, signal);
    if (answer.datasets.length === 0 && offset > 0) return load(-1);
    const rows = answer.datasets.map((dataset) => row(dataset, () => load()));
    fill(extent, count(answer.total));
    fill(list, table(null, rows));
    pages.show(answer);
    element.hidden = answer.total === 0;
  });

  const pages = pager(load);
  const summary = h("summary", "Earlier uploads", extent);
  const element = h("details.card.flush.uploads", { hidden: true }, summary, list, pages.element);
  load();
  return element;
}

function row(dataset, onDeleted) {
  const [name, submit] = [dataset.name ?? `Data set ${dataset.id.slice(0, 8)}`, submitter()];
  const run = reporting(async () => go((await submit({ dataset: dataset.id, name })).links.dashboard));
  const discard = reporting(() => askToDelete(dataset, name, onDeleted));
  const facts = [shape(dataset.shape), `${percent(shareObserved(dataset))} observed`, ago(dataset.created_at)];
  const actions = h(".actions", button(null, "Run", run, "small"), iconButton("trash", "Delete", discard));
  return [h("span", { title: name }, name), ...facts, actions];
}

/** A job needs its file to give it back filled, so the two go together. */
async function askToDelete(dataset, name, onDeleted) {
  const { jobs } = await get("/v1/jobs", { dataset: dataset.id, limit: MOST_JOBS });
  const isUsed = jobs.length > 0;
  dialog(`Delete “${name}”?`, {
    content: [
      h("p", `The server’s copy of the file will be gone for good${isUsed ? ", and so will the jobs that use it:" : "."}`),
      isUsed && jobNames(jobs),
    ],
    action: isUsed ? `Delete it and ${counted(jobs.length, "job")}` : "Delete",
    kind: "danger",
    async submit() {
      await deleteJobs(jobs);
      await remove(`/v1/datasets/${dataset.id}`);
      onDeleted();
    },
  });
}
