// The curl or Python that fetches what is on screen. It names cells by index, so it holds no text of a user's.

import { readMe } from "../lib/account.js";
import { url } from "../lib/api.js";
import { h, select } from "../lib/dom.js";
import { button } from "../lib/icons.js";
import { toast } from "../lib/notices.js";
import { queries } from "./scene.js";

const IS_LOCAL = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);

/** How a shell gets the token. Only on the server's own machine can it read the server's file. */
function tokenIn(file) {
  if (!file || !IS_LOCAL) return "$TENSORFILL_TOKEN";
  return `\${TENSORFILL_TOKEN:-$(cat '${file.replaceAll("'", "'\\''")}')}`;
}

const LANGUAGES = {
  curl(job, route, query, me) {
    const address = location.origin + url(job.links[route], query);
    return `curl -H "Authorization: Bearer ${tokenIn(me.token_file)}" \\\n  '${address}'`;
  },
  Python(job, _, { index, level, denoise }) {
    const options = [level && `level=${level}`, denoise && "denoise=True"].filter(Boolean);
    const steps = index
      .split(",")
      .map((part) => (part.includes(":") ? `range(${part.replace(":", ", ")})` : `[${part}]`));
    return [
      "from itertools import product",
      "import tensorfill",
      "",
      `client = tensorfill.Client("${location.origin}")`,
      `cells = list(product(${steps.join(", ")}))`,
      `answer = client.query(${[`"${job.id}"`, "cells", ...options].join(", ")})`,
      "print(answer.values)",
    ].join("\n");
  },
};

export function codePanel({ job }) {
  let view;
  const code = h("code");
  const language = select(
    Object.keys(LANGUAGES).map((name) => [name, name]),
    { ariaLabel: "Language", onchange: write },
  );
  const parts = ["plane", "fibre", "cell"].map((name) => [name, `for the ${name}`]);
  const part = select(parts, { ariaLabel: "What to fetch", onchange: write });

  async function write() {
    const me = await readMe();
    const route = part.value === "cell" ? "entry" : "slice";
    if (view) code.textContent = LANGUAGES[language.value](job, route, queries(job, view)[part.value], me);
  }

  async function copy() {
    getSelection().selectAllChildren(code);
    if (!navigator.clipboard) return toast("The code is selected: copy it with the keyboard."); // plain HTTP
    await navigator.clipboard.writeText(code.textContent);
    toast("Copied.");
  }

  const tools = h(".tools", language, part, button("copy", "Copy", copy));
  const body = h(".stack", tools, h("pre", { tabIndex: 0 }, code));
  return {
    element: h("details.code", h("summary", "Get this with curl or Python"), body),
    show(scene) {
      view = scene.view;
      write();
    },
  };
}
