// The filled table, the factors and the model, as files.

import { request, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { button, icon } from "../lib/icons.js";
import { dialog, reporting, toast } from "../lib/notices.js";
import { querySchemas, schemaFields } from "../lib/schema.js";

const KEEP_FILE_MS = 60_000;

export function downloadButton(job) {
  return button(
    "download",
    "Download",
    reporting(() => askToDownload(job)),
    "primary",
  );
}

async function askToDownload({ links }) {
  const { format, level, draw, horizon, ...others } = await querySchemas("/v1/jobs/{job_id}/filled", "get");
  const fields = schemaFields({
    format,
    level: { ...level, default: "no interval" },
    draw: { ...draw, default: "best estimates" },
    horizon: { ...horizon, default: "none" },
    ...others,
  });
  const link = (href, name, text) =>
    h("a.file", { href, download: "", target: "_blank" }, icon("download"), h("span", h("b", name), h("small", text)));
  dialog("Download", {
    content: [h("p.muted", "Your own rows and columns, with the gaps filled."), fields.element],
    footer: h(
      "footer.grid.two",
      link(links.factors, "Factors", "An .npz file that NumPy alone can open."),
      link(links.model, "Model", "For tensorfill.load: answers queries offline."),
    ),
    action: "Download the filled table",
    submit: async () => saveFilled(url(links.filled, fields.read())),
    onProblem: fields.point,
  });
}

/** Fetched and not linked, because a link would hide a refusal, and the count of gaps that were left out. */
async function saveFilled(address) {
  const response = await request(address);
  const disposition = response.headers.get("Content-Disposition");
  const [, encoded] = /filename\*=utf-8''([^;]+)/i.exec(disposition) ?? [];
  const download = encoded ? decodeURIComponent(encoded) : /filename="([^"]+)"/.exec(disposition)[1];
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
  const leftOut = Number(response.headers.get("Tensorfill-Gaps-Left-Out"));
  if (leftOut > 0) toast(`The table has no row for ${counted(leftOut, "gap")}. Set Rows to “all” to add them.`);
}
