// Builds elements. Strings only ever become text nodes, so users' text cannot turn into markup.

/** h("a.button.primary", {href, onclick}, "text", child). False and null are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  fill(element, rest); // first, because a <select> needs its options before its value
  for (const [name, value] of Object.entries(properties)) {
    if (value == null) continue;
    if (name === "style") Object.assign(element.style, value);
    else if (name.includes("-") || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** A <select> of [value, text] pairs. */
export function select(choices, properties) {
  return h(
    "select",
    properties,
    choices.map(([value, text]) => h("option", { value }, text)),
  );
}

export function labelled(text, control) {
  return h("label.inline", h("span", text), control);
}

export function checkbox(text, checked, onChange) {
  const onchange = (event) => onChange(event.target.checked);
  return h("label.inline", h("input", { type: "checkbox", checked, onchange }), h("span", text));
}

export function section(title, tools, ...children) {
  return h("section", { ariaLabel: title }, h("header.heading", h("h2", title), h(".tools", tools)), children);
}

/** Figures in a row: [name, value, remark] each. */
export function tiles(figures) {
  const tile = ([name, value, remark]) => h("div", h("dt", name), h("dd.figure", value), h("dd.remark", remark));
  return h("dl.tiles", figures.filter(Boolean).map(tile));
}

/** Each row's first cell is its heading. */
export function table(titles, rows) {
  const row = ([first, ...rest]) => h("tr", h("th", { scope: "row" }, first), ...rest.map((cell) => h("td", cell)));
  const head = titles && h("thead", h("tr", ...titles.map((title) => h("th", title))));
  return h(".scroller", { tabIndex: 0 }, h("table", head, h("tbody", rows.map(row))));
}

/** Asks for a file. Nothing happens if the user chooses none. */
export function chooseFile(onChosen) {
  const input = h("input", { type: "file", onchange: () => input.files[0] && onChosen(input.files[0]) });
  input.click();
}

export function meter(share, kind = "") {
  const width = `${100 * Math.min(1, share)}%`;
  return h("span", { className: `meter ${kind}`, ariaHidden: "true" }, h("span", { style: { width } }));
}

export function setTitle(text) {
  document.title = `${text} · Tensorfill`;
}
