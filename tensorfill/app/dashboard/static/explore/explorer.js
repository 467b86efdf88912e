// Explore a result: choose a cell, and see its value, and the plane and the fibre through it.

import { checkbox, fill, h, labelled, section, select } from "../lib/dom.js";
import { iconButton } from "../lib/icons.js";
import { isAbort, notice } from "../lib/notices.js";
import { remember } from "../lib/router.js";
import { debounced, patiently, turns } from "../lib/waiting.js";
import { codePanel } from "./code.js";
import { fibreChart } from "./fibre.js";
import { lookup } from "./lookup.js";
import { planeChart } from "./plane.js";
import { questionPanel } from "./questions.js";
import { sceneReader } from "./scene.js";
import { firstView, tellingCell, viewQuery, WIDTHS, withCell, withPlane, withWindow } from "./view.js";
import { windowControl } from "./window.js";

export function explorer(job, axes, start, query, signal) {
  let view = firstView(job.shape, job.report.quantity_axis, start, query);
  const [readScene, nextTurn] = [sceneReader(job, axes), turns(signal)];
  const moveTo = (changes) =>
    change(
      withCell(
        view,
        view.cell.map((index, axis) => changes[axis] ?? index),
      ),
    );
  const context = { job, axes, signal, moveTo };
  const line = fibreChart(context);
  const parts = [lookup(context), planeChart(context), line, questionPanel(context, line.mark), codePanel(context)];
  const controls = planeControls(axes, () => view, change);
  const fault = h("div");
  const [cell, plane, ...others] = parts.map((part) => part.element);
  const card = h(".card.flush.explorer", cell, fault, plane, controls.windows, others);

  // A slider sends many changes a second, and browsers limit how often the address may change.
  const settle = debounced(() => {
    if (signal.aborted) return;
    remember(viewQuery(view));
    load();
  }, 40);

  function change(next) {
    view = next;
    controls.show();
    settle();
  }

  async function load() {
    const turn = nextTurn();
    const read = (wanted) => patiently(() => readScene(wanted, turn), turn);
    card.ariaBusy = "true";
    try {
      let scene = await read(view);
      if (!view.isChosen) scene = await read((view = withCell(view, tellingCell(view, scene.plane.observed))));
      for (const part of parts) part.show(scene);
      fill(fault);
    } catch (error) {
      if (isAbort(error)) return;
      fill(fault, notice("error", `${error.message} What is shown is the last view that could be read.`));
    }
    card.ariaBusy = null;
  }

  controls.show();
  load();
  return section("Explore", controls.tools, card);
}

function planeControls(axes, current, change) {
  const other = { across: "down", down: "across" };
  const windows = h(".windows");
  const choices = axes.map(({ name }, axis) => [axis, name]);
  let movers = {};

  /** Choosing the axis that the other role has swaps the two. */
  function assign(role, axis) {
    const view = current();
    const rest = view[other[role]].axis === axis ? view[role].axis : view[other[role]].axis;
    change(role === "across" ? withPlane(view, axis, rest) : withPlane(view, rest, axis));
  }

  const chooser = (role) => select(choices, { onchange: ({ target }) => assign(role, Number(target.value)) });
  const choosers = { across: chooser("across"), down: chooser("down") };
  const denoise = checkbox("Denoise", current().denoise, (checked) => change({ ...current(), denoise: checked }));
  denoise.title = "Show the low-rank model’s value for observed cells too";
  const swap = iconButton("swap", "Swap the axes", () => assign("across", current().down.axis));

  function show() {
    const view = current();
    if (movers.plane !== `${view.across.axis} ${view.down.axis}`) {
      const mover = (role) =>
        windowControl(axes[view[role].axis], WIDTHS[role], (span) => change(withWindow(current(), role, span)));
      movers = { plane: `${view.across.axis} ${view.down.axis}`, across: mover("across"), down: mover("down") };
      fill(windows, movers.across.element, movers.down.element);
    }
    for (const role of Object.keys(other)) {
      choosers[role].value = view[role].axis;
      movers[role].show(view[role]);
    }
  }

  return {
    tools: [labelled("Across", choosers.across), swap, labelled("Down", choosers.down), denoise],
    windows,
    show,
  };
}
