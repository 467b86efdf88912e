// The table of jobs. Rows and cells that have not changed stay in place, so focus survives a refresh.

import { fill, h, meter } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { grade, statusBadge } from "./status.js";

/** A column has a `title`, and `text(job)`. It is drawn again, by `draw(job)` if it has one, when that changes. */
export const COLUMNS = {
  name: {
    title: "Name",
    text: format.jobName,
    draw: (job) => h("a", { href: job.links.dashboard, title: format.jobName(job) }, format.jobName(job)),
  },
  status: { title: "Status", text: (job) => job.status, draw: statusBadge },
  shape: { title: "Shape", text: (job) => format.shape(job.shape) },
  observed: { title: "Observed", text: (job) => format.percent(format.shareObserved(job)) },
  method: { title: "Method", text: (job) => job.method },
  error: { title: "Holdout error", text: (job) => format.number(job.holdout_rmse) },
  relative: {
    title: "Of the mean’s",
    text: (job) => format.percent(job.relative_error),
    draw: ({ relative_error: share }) => [share != null && meter(share, grade(share)), format.percent(share)],
  },
  time: { title: "Time", text: (job) => format.duration(format.runTime(job)) },
  created: { title: "Created", text: (job) => format.ago(job.created_at) },
};

export function jobTable(columns) {
  const entries = Object.entries(columns);
  const head = entries.map(([name, { title }]) => h(`th.${name}`, { scope: "col" }, title));
  const body = h("tbody");
  let rows = new Map();

  function newRow() {
    const cells = entries.map(([name, { title }]) => h(`td.${name}`, { "data-title": title.textContent ?? title }));
    return { element: h("tr", cells), cells, texts: [] };
  }

  function update(row, job) {
    entries.forEach(([, { text, draw = text }], at) => {
      if (row.texts[at] !== text(job)) fill(row.cells[at], draw(job));
      row.texts[at] = text(job);
    });
  }

  function show(jobs) {
    const next = new Map(jobs.map((job) => [job.id, rows.get(job.id) ?? newRow()]));
    for (const [id, row] of rows) if (!next.has(id)) row.element.remove();
    rows = next;
    jobs.forEach((job, at) => {
      const row = rows.get(job.id);
      update(row, job);
      if (body.children[at] !== row.element) body.insertBefore(row.element, body.children[at] ?? null);
    });
  }

  return { element: h(".scroller", h("table.jobs", h("thead", h("tr", head)), body)), show };
}
