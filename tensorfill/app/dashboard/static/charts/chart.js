// A Plotly chart that draws only while on screen, follows its size and the theme, and keeps the user's zoom.

import { fill, h } from "../lib/dom.js";
import { button } from "../lib/icons.js";
import { notice } from "../lib/notices.js";
import { palette } from "../lib/theme.js";
import { sleep } from "../lib/waiting.js";
import { baseLayout, isTouch, loadPlotly } from "./plotly.js";
import { hideTooltip, showTooltip, swatch } from "./tooltip.js";

const DOUBLE_CLICK_MS = 300;
const CONFIG = {
  displayModeBar: false,
  showTips: false,
  showAxisRangeEntryBoxes: false,
  doubleClick: false,
  doubleClickDelay: DOUBLE_CLICK_MS,
};
const DRAG_POLL_MS = 50;

let queue = Promise.resolve();

/**
 * `build({colors, width, range})` gives `{traces, layout, legend, view}`, or null while there is nothing to show.
 * Zoom is kept for as long as `view` stays the same, and `range` is the zoomed part of the x axis.
 * `tip(points)` gives what to say of the points under the pointer.
 */
export function chart({ title, hint, tools, size = "medium", signal, build, tip, onClick, onZoom }) {
  const [plot, legend, heading] = [h(".plot", { role: "img", ariaLabel: title }), h("ul.legend"), h("h3", title)];
  const reset = Object.assign(button(null, "Reset zoom", resetZoom, "small"), { hidden: true });
  const caption = h("figcaption", h("div", heading, hint && h("p", hint)), h(".tools", reset, tools));
  const element = h(`figure.chart.${size}`, caption, plot, legend);
  let [isStale, isVisible, isBusy, resets, view] = [true, false, false, 0, undefined];

  const isDragged = () => !isTouch && plot.matches(":active");

  /** Resolves to the milliseconds that it kept the page busy. */
  async function draw() {
    isStale = true;
    if (isBusy) return 0;
    isBusy = true;
    let spent = 0;
    try {
      const Plotly = await loadPlotly();
      while (isStale && isVisible && !signal.aborted) {
        // One chart a task, so that input is handled and the page painted in between.
        const turn = queue.then(() => sleep(0)).then(() => paint(Plotly));
        queue = turn.catch(() => {});
        spent += await turn;
        if (isDragged()) await sleep(DRAG_POLL_MS);
      }
      return spent;
    } catch (error) {
      fill(legend, h("li", notice("error", error.message)));
      throw error;
    } finally {
      isBusy = false;
    }
  }

  async function paint(Plotly) {
    if (isDragged()) return 0; // drawing now would break off the drag
    isStale = false;
    const [began, colors, width, isNew] = [performance.now(), palette(), plot.clientWidth, !plot.on];
    const range = plot.layout?.xaxis.autorange === false ? plot.layout.xaxis.range : null;
    const built = width > 0 && !signal.aborted && build({ colors, width, range });
    if (!built) return 0;
    if (built.view !== view) [view, reset.hidden] = [built.view, true];
    const frame = { width, height: plot.clientHeight, uirevision: `${resets} ${view}` };
    const traces = built.traces.map((trace) => ({ hoverinfo: "none", ...trace }));
    await Plotly.react(plot, traces, { ...baseLayout(colors, built.layout), ...frame }, CONFIG);
    fill(
      legend,
      built.legend?.map((entry) => h("li", swatch(entry), entry.name)),
    );
    if (isNew) listen();
    return performance.now() - began;
  }

  function listen() {
    plot.on("plotly_hover", ({ points, event }) => isStale || showTooltip(tip(points), event));
    plot.on("plotly_unhover", hideTooltip);
    // Plotly reports both halves of a double click as clicks too, so a click waits to see whether it is one.
    let doubledAt = -Infinity;
    plot.on("plotly_click", async ({ points }) => {
      if (isStale) return;
      const began = performance.now();
      await sleep(DOUBLE_CLICK_MS);
      if (doubledAt < began - DOUBLE_CLICK_MS && !signal.aborted) onClick?.(points[0]);
    });
    plot.on("plotly_doubleclick", () => {
      doubledAt = performance.now();
      resetZoom();
    });
    plot.on("plotly_relayout", (change) => {
      if (!Object.keys(change).some((key) => key.includes(".range"))) return;
      reset.hidden = false;
      onZoom?.();
    });
  }

  function resetZoom() {
    resets += 1;
    reset.hidden = true;
    draw();
  }

  const sight = new IntersectionObserver(
    (entries) => {
      isVisible = entries.at(-1).isIntersecting;
      if (isVisible && isStale) draw();
    },
    { rootMargin: "200px" },
  );
  const ruler = new ResizeObserver(() => plot.layout && draw());
  for (const observer of [sight, ruler]) observer.observe(plot);
  addEventListener("themechange", draw, { signal });
  signal.addEventListener("abort", () => {
    for (const observer of [sight, ruler]) observer.disconnect();
    hideTooltip();
    if (plot.on) queue.then(() => window.Plotly.purge(plot));
  });
  return { element, draw, retitle: (text) => (plot.ariaLabel = heading.textContent = text) };
}
