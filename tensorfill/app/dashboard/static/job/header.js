// A job's name, its facts, and what can be done with it.

import { askToDelete, askToRunAgain, cancelJob } from "../jobs/actions.js";
import { isUnfinished, statusBadge } from "../jobs/status.js";
import { chooseFile, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { button, iconButton } from "../lib/icons.js";
import { reporting } from "../lib/notices.js";
import { go } from "../lib/router.js";
import { downloadButton } from "./downloads.js";

export function jobHeader(job) {
  const facts = [
    format.shape(job.shape),
    `${format.counted(job.observed, "cell")} observed (${format.percent(format.shareObserved(job))})`,
    `method ${job.method}`,
    job.updates && h("a", { href: `/jobs/${job.updates}` }, "adds to an earlier job"),
    format.parameters(job),
    new Date(job.created_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
  ];
  return h(
    "header.heading",
    h(
      "div",
      h(".title", h("h1", format.jobName(job)), statusBadge(job)),
      h(
        "ul.facts",
        facts.filter(Boolean).map((fact) => h("li", fact)),
      ),
    ),
    h(
      ".tools",
      iconButton("trash", "Delete", () => askToDelete([job], () => go("/"))),
      button(
        "again",
        "Run again",
        reporting(() => askToRunAgain(job)),
      ),
      isUnfinished(job) &&
        button(
          "stop",
          "Cancel",
          reporting(() => cancelJob(job)),
        ),
      job.status === "succeeded" && [
        button("plus", "Add data", () => chooseFile((file) => go("/new", { file, name: job.name, onto: job }))),
        downloadButton(job),
      ],
    ),
  );
}
