// A new job: send the file, show how it was read, take corrections, and run.

import { loadPlotly } from "../charts/plotly.js";
import { nameField } from "../jobs/actions.js";
import { quantityEditor } from "../jobs/quantities.js";
import { remove, submitter, upload, url } from "../lib/api.js";
import { chooseFile, fill, h, setTitle } from "../lib/dom.js";
import { bytes, jobName } from "../lib/format.js";
import { form, isAbort, loading } from "../lib/notices.js";
import { go } from "../lib/router.js";
import { parameterSchemas, querySchemas, schemaFields } from "../lib/schema.js";
import { patiently, turns } from "../lib/waiting.js";
import { welcome } from "./dropzone.js";
import { readingCard } from "./reading.js";
import { refusals } from "./refusal.js";
import { earlierUploads } from "./uploads.js";

let discarding = Promise.resolve();

/** `onto` is a finished job that the file adds to. */
export async function startPage({ root, signal, given: { file, name = file?.name, runAtOnce, onto } = {} }) {
  setTitle("New job");
  if (!file) {
    fill(root, welcome());
    return discarding.then(() => root.append(earlierUploads(signal)));
  }
  loadPlotly(); // while the file is on its way
  const { filename: _, like: __, ...schemas } = await patiently(() => querySchemas("/v1/datasets", "post"), signal);
  const [options, nextTurn, result, title] = [schemaFields(schemas), turns(signal), h(".stack"), h("div")];
  const chooseAgain = () =>
    chooseFile((chosen) => {
      file = chosen;
      read();
    });
  const [explain, submitJob] = [refusals(options, read, chooseAgain), submitter()];
  let draft = null; // the upload on show, until a job takes it: its id, its options, and whether roles were edited

  function discard() {
    if (draft) discarding = remove(`/v1/datasets/${draft.id}`).catch(() => {}); // nobody is waiting to hear
    draft = null;
  }

  /** `roles` are those that the user asked for, if the corrections come from the preview. */
  async function read(corrections = {}, roles = []) {
    const [turn, progress] = [nextTurn(), uploadProgress(file)];
    options.write(corrections);
    const given = options.read();
    discard();
    run.element.hidden = true;
    fill(title, h("h1", file.name), h("p.muted", bytes(file.size), onto && ` · to be added to “${jobName(onto)}”`));
    fill(result, progress.element);
    try {
      const address = url("/v1/datasets", { filename: file.name, like: onto?.id, ...given });
      const dataset = await upload(address, file, progress.show, turn);
      draft = { id: dataset.id, options: JSON.stringify(given), isEdited: false };
      const onEdit = (isEdited) => (draft.isEdited = isEdited);
      fill(result, readingCard(dataset, { correct: read, onEdit, asked: roles }));
      run.show(dataset);
      advanced.open = false;
    } catch (error) {
      if (isAbort(error)) return;
      fill(result, explain(error));
      advanced.open ||= options.has(error.field);
      result.scrollIntoView({ block: "nearest" });
    }
  }

  async function submit(body) {
    if (draft.isEdited || draft.options !== JSON.stringify(options.read())) {
      throw new Error("You changed how the file is to be read. Read it again first, to see the result.");
    }
    const source = { dataset: draft.id };
    const job = await submitJob({ ...body, ...(onto ? { job: onto.id, append: source } : source) });
    draft = null;
    go(job.links.dashboard);
  }

  const run = runForm(await parameterSchemas(), name, submit, onto);
  const again = { content: options.element, action: "Read again", kind: "", onProblem: options.point };
  const corrections = form({ ...again, submit: () => read() });
  const advanced = h("details.card.flush", h("summary", "Read it differently"), corrections);
  const another = h("a.button", { href: onto?.links.dashboard ?? "/new" }, onto ? "Back" : "Choose another file");
  fill(root, h("header.heading", title, another), h(".stack", run.element, result, advanced));
  signal.addEventListener("abort", discard);
  addEventListener("pagehide", discard, { signal });
  await read();
  if (runAtOnce && draft) run.element.querySelector("form").requestSubmit();
}

function uploadProgress(file) {
  const bar = h("progress", { max: 1, value: 0, ariaLabel: "Sent" });
  const element = h(".card.placeholder", loading(`Sending ${bytes(file.size)}…`), bar);
  function show(share) {
    bar.value = share;
    if (share === 1) fill(element, loading("Reading the file…"));
  }
  return { element, show };
}

/** An update keeps the parameters of the job that it goes on from. */
function runForm(schemas, suggestedName, submit, isUpdate) {
  const [name, parameters] = [nameField(suggestedName), schemaFields(schemas)];
  const editor = quantityEditor(parameters, schemas);
  const summary = h("summary", "Parameters", h("span.muted", "all optional"));
  const body = form({
    content: [name.element, !isUpdate && [editor.element, h("details.bare", summary, parameters.element)]],
    action: isUpdate ? "Add, and fit again" : "Fill the gaps",
    submit: () => submit({ name: name.read(), parameters: isUpdate ? null : parameters.read() }),
    onProblem: parameters.point,
  });
  const element = h(".card.run", body);
  function show({ columns }) {
    editor.show(columns.filter(({ role }) => role === "value"));
    element.hidden = false;
  }
  return { element, show };
}
