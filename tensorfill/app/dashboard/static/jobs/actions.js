// Cancelling, deleting and running again, from the list or from a job's page.

import { get, post, remove, submitter, unlessGone } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, jobName } from "../lib/format.js";
import { dialog, toast } from "../lib/notices.js";
import { go } from "../lib/router.js";
import { parameterSchemas, schemaFields } from "../lib/schema.js";
import { quantityEditor } from "./quantities.js";

const LONGEST_NAME = 200;

export async function cancelJob(job) {
  const { status } = await post(`${job.links.self}/cancel`);
  toast(status === "cancelled" ? `Cancelled “${jobName(job)}”.` : `“${jobName(job)}” had already ended.`);
}

export async function deleteJobs(jobs) {
  for (const job of jobs) await remove(job.links.self).catch(unlessGone);
}

export const jobNames = (jobs) => h("ul.names", ...jobs.map((job) => h("li", jobName(job))));

export function askToDelete(jobs, onDeleted) {
  const isOne = jobs.length === 1;
  dialog(`Delete ${isOne ? `“${jobName(jobs[0])}”` : counted(jobs.length, "job")}?`, {
    content: [
      !isOne && jobNames(jobs),
      h("p", `${isOne ? "Its model and report" : "Their models and reports"} will be gone for good.`),
    ],
    action: "Delete",
    kind: "danger",
    submit: () => deleteJobs(jobs).then(onDeleted),
  });
}

export async function askToRunAgain({ links }) {
  const [job, schemas] = await Promise.all([get(links.self), parameterSchemas()]);
  const [name, fields, submit] = [nameField(job.name), schemaFields(schemas, job.parameters), submitter()];
  const editor = quantityEditor(fields, schemas);
  editor.show(job.report?.quantities ?? []);
  dialog("Run again", {
    content: [name.element, editor.element, fields.element],
    action: "Run",
    async submit() {
      const parameters = { ...fields.read(), features: job.parameters.features };
      go((await submit({ job: job.id, name: name.read(), parameters })).links.dashboard);
    },
    onProblem: fields.point,
  });
}

export function nameField(value) {
  const input = h("input", { value: value?.slice(0, LONGEST_NAME), maxLength: LONGEST_NAME, autocomplete: "off" });
  return { element: h("label.field", h("span", "Name"), input), read: () => input.value.trim() };
}
