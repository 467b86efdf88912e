// Look up a cell by its labels, and read its value.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { iconButton } from "../lib/icons.js";
import { reporting } from "../lib/notices.js";
import { debounced, patiently, turns } from "../lib/waiting.js";
import { describeCell } from "./cells.js";
import { LEVEL } from "./scene.js";
import { placeInWindow } from "./view.js";

const SUGGESTIONS = 50;

export function lookup(context) {
  const pickers = context.axes.map((_, axis) => picker(context, axis, showAnswer));
  const answer = h("output.answer", { ariaLabel: "The cell's value" });
  let scene;

  /** A value shows only beside its own labels. */
  function showAnswer() {
    if (!scene || pickers.some((one, axis) => !one.shows(scene.labels[axis]))) return fill(answer);
    const { value, kind, interval } = describeCell(context.job, scene, placeInWindow(scene.view, "across"));
    const remark = interval && h("small", `${percent(LEVEL)} interval ${interval}`);
    fill(answer, h("span.figure", value), h("span", h(`span.badge.${kind.toLowerCase()}`, kind), remark));
  }

  function show(next) {
    scene = next;
    pickers.forEach((one, axis) => one.show(scene.view.cell[axis], scene.labels[axis]));
    showAnswer();
  }
  return { element: h(".lookup", h(".pickers", ...pickers.map(({ element }) => element)), answer), show };
}

function picker({ job, axes, signal, moveTo }, axis, onText) {
  const { name, size, key } = axes[axis];
  const [nextSuggestion, nextChoice] = [turns(signal), turns(signal)];
  const find = (search, limit, until) =>
    patiently(() => get(`${job.links.self}/labels`, { axis: key, search, limit }, until), until);
  const suggestions = h("datalist", { id: `labels-${axis}` });
  const fault = h("small.fault", { role: "alert" });
  let [index, label] = [0, ""];

  const suggest = reporting(async () => {
    const { labels } = await find(shows(label) ? "" : input.value.trim(), SUGGESTIONS, nextSuggestion());
    fill(
      suggestions,
      labels.map((value) => h("option", { value })),
    );
  });

  const choose = reporting(async () => {
    const [text, turn] = [input.value.trim(), nextChoice()];
    const { exact, labels } = text ? await find(text, 1, turn) : { exact: index, labels: [label] };
    if (exact == null) return complain(`There is no “${text}”.${labels[0] ? ` Did you mean “${labels[0]}”?` : ""}`);
    show(exact, labels[0], true);
    onText();
    moveTo({ [axis]: index });
  });

  /** An input drops line breaks. */
  const shows = (text) => input.value === text.replace(/[\r\n]/g, "");

  function step(by) {
    index = Math.max(0, Math.min(size - 1, index + by));
    moveTo({ [axis]: index });
  }

  function complain(text) {
    [fault.textContent, input.ariaInvalid] = [text, text ? "true" : null];
  }

  function show(at, text, isChosen) {
    const isTyping = document.activeElement === input && !shows(label);
    [index, label] = [at, text];
    if (isTyping && !isChosen) return;
    input.value = input.title = label;
    complain("");
  }

  const input = h("input", {
    id: `label-${axis}`,
    list: suggestions.id,
    maxLength: 200,
    autocomplete: "off",
    spellcheck: false,
    onfocus() {
      input.select();
      suggest();
    },
    oninput: debounced(suggest),
    onchange: choose,
  });
  input.addEventListener("input", onText);
  const steps = [
    iconButton("left", `Previous ${name}`, () => step(-1)),
    iconButton("right", `Next ${name}`, () => step(1)),
  ];
  const element = h(
    ".field.picker",
    h("label", { htmlFor: input.id }, name),
    h(".joined", input, steps),
    suggestions,
    fault,
  );
  return { element, show, shows };
}
