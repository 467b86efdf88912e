// The home page: a live, paged list of jobs, or a welcome while there are none.

import { get } from "../lib/api.js";
import { fill, h, select, setTitle } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { icon, iconButton } from "../lib/icons.js";
import { emptyState, isAbort, notice, reporting } from "../lib/notices.js";
import { pager } from "../lib/pager.js";
import { remember } from "../lib/router.js";
import { debounced, patiently, sleep, turns, untilVisible } from "../lib/waiting.js";
import { welcome } from "../start/dropzone.js";
import { askToDelete, askToRunAgain, cancelJob } from "./actions.js";
import { selection } from "./selection.js";
import { isUnfinished, STATUSES } from "./status.js";
import { COLUMNS, jobTable } from "./table.js";

const PAGE_SIZE = 25;
const REFRESH_MS = 1000;

export async function listPage({ root, query, signal }) {
  setTitle("Jobs");
  const nextTurn = turns(signal);
  let page = Math.min(Math.max(1, parseInt(query.get("page")) || 1), 1e6);
  const filter = filters(query, () => turnTo(1));
  const fault = h("div");
  const refresh = () => load().catch((error) => isAbort(error) || fill(fault, notice("error", error.message)));
  const chosen = selection(refresh);
  const table = jobTable({ tick: chosen.column, ...COLUMNS, actions: actionsColumn(refresh, chosen.deleted) });
  const pages = pager((step) => turnTo(page + step));
  const nothing = emptyState("No job matches", "Try another name or status.");
  const greeting = welcome();
  const list = h(
    ".stack",
    h("header.heading", h("h1", "Jobs"), h("a.button.primary", { href: "/new" }, icon("plus"), "New job")),
    h(".card.flush", h(".toolbar", filter.element, chosen.element), table.element, nothing, pages.element),
  );

  function turnTo(number) {
    if (signal.aborted) return;
    page = number;
    remember({ ...filter.read(), page: page > 1 ? page : null });
    refresh();
  }

  async function load() {
    const [turn, { name, status }] = [nextTurn(), filter.read()];
    const asked = { name, status, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
    const answer = await patiently(() => get("/v1/jobs", asked, turn), turn);
    if (answer.jobs.length === 0 && page > 1) return turnTo(Math.ceil(answer.total / PAGE_SIZE) || 1);
    const view = answer.total > 0 || name || status ? list : greeting;
    if (!view.isConnected) root.firstChild.replaceWith(view);
    fill(fault);
    table.show(answer.jobs);
    chosen.show(answer.jobs);
    pages.show(answer);
    nothing.hidden = answer.total > 0;
  }

  root.append(fault);
  while (!signal.aborted) {
    await refresh();
    await sleep(REFRESH_MS);
    await untilVisible();
  }
}

function filters(query, onChange) {
  const name = h("input", {
    type: "search",
    placeholder: "Filter by name or id",
    ariaLabel: "Filter by name",
    maxLength: 200,
    value: query.get("name"),
    oninput: debounced(onChange, 60),
  });
  const choices = [["", "Any status"], ...STATUSES.map((status) => [status, sentence(status)])];
  const value = STATUSES.find((status) => status === query.get("status"));
  const status = select(choices, { ariaLabel: "Filter by status", value, onchange: onChange });
  return {
    element: h(".tools", name, status),
    read: () => ({ name: name.value || null, status: status.value || null }),
  };
}

function actionsColumn(refresh, onDeleted) {
  const draw = (job) => [
    isUnfinished(job) &&
      iconButton(
        "stop",
        "Cancel",
        reporting(() => cancelJob(job).then(refresh)),
      ),
    iconButton(
      "again",
      "Run again",
      reporting(() => askToRunAgain(job)),
    ),
    iconButton("trash", "Delete", () => askToDelete([job], () => onDeleted([job]))),
  ];
  return { title: h("span.unseen", "Actions"), text: isUnfinished, draw };
}
