// Look up a cell by its labels, and read its value.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ALL_DIGITS, number, percent } from "../lib/format.js";
import { iconButton } from "../lib/icons.js";
import { reporting } from "../lib/notices.js";
import { debounced, turns } from "../lib/waiting.js";
import { LEVEL } from "./scene.js";
import { placeInWindow } from "./view.js";

const SUGGESTIONS = 50;

export function lookup(context) {
  const pickers = context.axes.map((_, axis) => picker(context, axis));
  const answer = h("output.answer", { ariaLabel: "The cell's value" });

  function show({ view, fibre, labels }) {
    pickers.forEach((one, axis) => one.show(view.cell[axis], labels[axis]));
    const { value, kind, interval } = describeCell(fibre, placeInWindow(view, "across"), view.denoise);
    const { quantities, quantity_axis: quantityAxis } = context.job.report;
    const level = !view.denoise && quantities?.[view.cell[quantityAxis]]?.levels?.[Number(value)];
    const remark = kind !== "Observed" && interval && !level && h("small", `${percent(LEVEL)} interval ${interval}`);
    fill(answer, h("span.figure", level || value), h("span", h(`span.badge.${kind.toLowerCase()}`, kind), remark));
  }
  return {
    element: h(
      ".lookup",
      h(
        ".pickers",
        pickers.map(({ element }) => element),
      ),
      answer,
    ),
    show,
  };
}

/** A cell of a fibre in words. An estimate gets as many digits as it takes to tell its interval's ends apart. */
export function describeCell({ values, observed, lower, upper }, at, denoise) {
  const kind = denoise ? "Denoised" : observed[at] ? "Observed" : "Filled";
  const needed = lower ? 2 + Math.ceil(Math.log10(Math.abs(values[at]) / (upper[at] - lower[at]))) : 6;
  const digits = Math.min(Math.max(needed || 0, 3), ALL_DIGITS);
  const interval = lower && `${number(lower[at], digits)} to ${number(upper[at], digits)}`;
  return { kind, interval, value: number(values[at], kind === "Observed" ? ALL_DIGITS : digits) };
}

function picker({ job, axes, signal, moveTo }, axis) {
  const { name, size, key } = axes[axis];
  const nextTurn = turns(signal);
  const find = (search, limit, until) => get(`${job.links.self}/labels`, { axis: key, search, limit }, until);
  const suggestions = h("datalist", { id: `labels-${axis}` });
  const fault = h("small.fault", { role: "alert" });
  let [index, label] = [0, ""];

  const suggest = reporting(async () => {
    const { labels } = await find(input.value === label ? "" : input.value, SUGGESTIONS, nextTurn());
    fill(
      suggestions,
      labels.map((value) => h("option", { value })),
    );
  });

  const choose = reporting(async () => {
    const text = input.value;
    const { indices, labels } = text ? await find(text, 1, signal) : { indices: [index], labels: [label] };
    if (indices.length === 0) return complain(`No label has “${text}” in it.`);
    show(indices[0], labels[0], true);
    moveTo({ [axis]: index });
  });

  function step(by) {
    index = Math.max(0, Math.min(size - 1, index + by));
    moveTo({ [axis]: index });
  }

  function complain(text) {
    [fault.textContent, input.ariaInvalid] = [text, text ? "true" : null];
  }

  function show(at, text, isChosen) {
    const isTyping = document.activeElement === input && input.value !== label;
    [index, label] = [at, text];
    if (isTyping && !isChosen) return;
    input.value = label;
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
  return { element, show };
}
