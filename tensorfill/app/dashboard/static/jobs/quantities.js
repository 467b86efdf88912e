// A table for each quantity's kind and bounds. It writes into the form's own fields, `kinds` and `bounds`.

import { fill, h, select, table } from "../lib/dom.js";

const MOST_ROWS = 200;

/** `show` takes `{name, kind, bounds}` for each quantity. The last two are what an earlier run chose, if known. */
export function quantityEditor(fields, schemas) {
  const kinds = schemas.kinds.anyOf.find((option) => option.enum).enum;
  const body = h(".stack");
  const summary = h("summary", "Kinds and bounds", h("span.muted", "chosen from the data, unless you say"));
  const element = h("details.bare.quantities", { ontoggle: draw }, summary, body);
  let quantities = [];

  /** The field by quantity, also where it has one value for all. */
  function byName(field) {
    try {
      const given = fields.readOne(field);
      if (given?.constructor === Object) return new Map(Object.entries(given));
      return new Map(given === undefined ? [] : quantities.map(({ name }) => [name, given]));
    } catch {
      return new Map(); // what was typed there makes no sense, and the form will say so
    }
  }

  function set(field, name, value) {
    const all = byName(field);
    if (value) all.set(name, value);
    else all.delete(name);
    const isAlone = quantities.length === 1; // then it needs no name
    fields.write({ [field]: all.size === 0 ? null : isAlone ? value : Object.fromEntries(all) });
  }

  function row({ name, kind, bounds: usual = [] }) {
    const choices = [["", kind ? `automatic (${kind})` : "automatic"], ...kinds.map((one) => [one, one])];
    const onchange = () => set("kinds", name, chooser.value);
    const chooser = select(choices, { ariaLabel: `Kind of ${name}`, value: byName("kinds").get(name), onchange });
    const ends = ["Lowest", "Highest"].map((end, at) =>
      h("input", {
        type: "number",
        step: "any",
        ariaLabel: `${end} ${name}`,
        placeholder: usual[at] ?? "open",
        value: byName("bounds").get(name)?.[at],
        oninput: setBounds,
      }),
    );
    function setBounds() {
      const given = ends.map(({ value }, at) => (value === "" ? (usual[at] ?? null) : Number(value)));
      set("bounds", name, ends.some(({ value }) => value !== "") && given);
    }
    return [name, chooser, ...ends];
  }

  function draw() {
    const titles = ["Quantity", "Kind", "Lowest", "Highest"];
    fill(body, element.open && table(titles, quantities.slice(0, MOST_ROWS).map(row)));
  }

  function show(next) {
    [quantities, element.hidden] = [next, next.length === 0];
    draw();
  }
  return { element, show };
}
