// Loading, empty and error states, passing messages, and dialogs.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { button, icon } from "./icons.js";

const TOAST_MS = 6000;

export const isAbort = (error) => error.name === "AbortError";

export function loading(text = "Loading…") {
  return h("p.loading", { role: "status" }, h("span.spinner"), text);
}

export function emptyState(title, text, action) {
  return h(".empty", h("h2", title), h("p", text), action);
}

/** `kind` is "warning" or "error". */
export function notice(kind, ...content) {
  return h(`.notice.${kind}`, { role: kind === "error" ? "alert" : null }, icon("alert"), h("div", content));
}

export function toast(text) {
  const element = h("p.toast", text);
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), TOAST_MS);
}

/** Wraps a handler so that the user hears of its failure. */
export function reporting(work) {
  return async (...given) => {
    try {
      await work(...given);
    } catch (error) {
      if (isAbort(error)) return;
      toast(sentence(error.message));
      if (error.status === undefined) throw error;
    }
  };
}

/** A form that waits for `submit`, and shows what the server had against it, unless `onProblem` says that it did. */
export function form({ content, action, kind = "primary", submit, onProblem, onCancel }) {
  const fault = h("div");
  const send = h("button", { className: kind }, action);
  async function onsubmit(event) {
    event.preventDefault();
    if (send.ariaBusy) return;
    send.ariaBusy = "true";
    fault.replaceChildren();
    try {
      await submit();
    } catch (error) {
      if (isAbort(error)) return;
      if (onProblem?.(error)) return;
      fault.append(notice("error", error.message));
      fault.scrollIntoView({ block: "nearest" });
    } finally {
      send.ariaBusy = null;
    }
  }
  const cancel = onCancel && button(null, "Close", onCancel);
  return h("form.stack", { onsubmit }, content, fault, h(".actions", cancel, send));
}

/** A form in a modal dialog, which closes once `submit` has worked. */
export function dialog(title, { footer, ...options }) {
  const close = () => element.close();
  const body = form({ ...options, onCancel: close, submit: () => options.submit().then(close) });
  const element = h("dialog", { ariaLabel: title, onclose: () => element.remove() }, h("h2", title), body, footer);
  document.querySelector(".page").append(element);
  element.showModal();
}
