// How a file was read: its axes, its gaps, the choices that were made, and its first rows.

import { h, select, table, tiles } from "../lib/dom.js";
import { count, counted, number, percent, shape, shareObserved } from "../lib/format.js";
import { button } from "../lib/icons.js";
import { notice } from "../lib/notices.js";

const ROLES = [
  ["axis", "Label"],
  ["value", "Value"],
  ["ignored", "Ignore"],
];
const MOST_COLUMNS = 200; // that a reading describes
const LAYOUTS = {
  wide: "a column for each series",
  long: "a row for each cell",
  array: "a dense array",
  coordinates: "a list of cells",
};

/**
 * `correct(options, roles)` reads the file again, and `onEdit(isEdited)` tells of changes that wait for that.
 * `asked` are the roles that the last correction asked for.
 */
export function readingCard(reading, { correct, onEdit, asked }) {
  const undone = reading.columns.filter(({ role }, at) => (asked[at] ?? role) !== role).map(({ name }) => name);
  const share = shareObserved(reading);
  const figures = tiles([
    ["Shape", shape(reading.shape), reading.axes.map(({ name }) => name).join(" × ")],
    ["Observed", count(reading.observed), `${percent(share)} of all cells`],
    ["Gaps", reading.missing < 1e9 ? count(reading.missing) : number(reading.missing), "to be filled"],
    ["Read as", reading.format, LAYOUTS[reading.layout]],
  ]);
  return h(
    "section.card.flush.reading",
    { ariaLabel: "How the file was read" },
    figures,
    undone.length > 0 && notice("warning", `These columns cannot have the role that you chose: ${undone.join(", ")}.`),
    axisTable(reading.axes),
    reading.notes.length > 0 &&
      h(
        "ul.notes",
        reading.notes.map((note) => h("li", note)),
      ),
    reading.columns.length > 0 && preview(reading, correct, onEdit),
  );
}

function axisTable(axes) {
  const row = ({ name, size, kind, labels: [first], last, step, skipped }) => {
    const spacing = [step && `every ${step}`, skipped > 0 && `${count(skipped)} skipped`].filter(Boolean);
    return [name, count(size), [kind, ...spacing].join(", "), size > 1 ? `${first} … ${last}` : first];
  };
  return table(["Axis", "Length", "Kind", "Labels"], axes.map(row));
}

/** Changes of role wait for a button, since one alone often makes no sense, and each sends the file again. */
function preview({ columns, preview: rows, rows: total, ignored, options }, correct, onEdit) {
  const choosers = columns.map(({ name, role }) =>
    select(ROLES, { value: role, ariaLabel: `Role of ${name}`, onchange }),
  );
  function onchange() {
    apply.hidden = choosers.every((chooser, at) => chooser.value === columns[at].role);
    onEdit(!apply.hidden);
  }
  const chosen = () => choosers.map(({ value }) => value);
  const apply = button(
    null,
    "Read with these roles",
    () => correct(corrections(columns, chosen(), ignored, options.ignore ?? []), chosen()),
    "primary",
  );
  apply.hidden = true;
  const head = columns.map(({ name, role, category }, at) =>
    h(`th.${role}`, h("span", { title: name }, name, category && h("small", " · category")), choosers[at]),
  );
  const cell = (text, at) => h(`td.${columns[at].role}`, text ? text : h("span.gap", "gap"));
  const grid = h(
    "table.preview",
    h("thead", h("tr", head)),
    h(
      "tbody",
      rows.map((row) => h("tr", row.map(cell))),
    ),
  );
  const caption = h(
    "p.muted",
    `The first ${count(rows.length)} of ${counted(total, "row")}. Labels say where a value belongs.`,
  );
  return [h(".toolbar", caption, apply), h(".scroller", { tabIndex: 0 }, grid)];
}

/** The options that give the columns these roles. A very wide table has more columns than are shown. */
function corrections(columns, roles, ignored, leftOut) {
  const named = (role) => columns.filter((_, at) => roles[at] === role).map(({ name }) => name);
  const hasChanged = (role) => columns.some((column, at) => (column.role === role) !== (roles[at] === role));
  const shown = new Set(columns.map(({ name }) => name));
  const isLeftOut = (name) => !ignored.includes(name) || leftOut.includes(name); // by the user, not the reader
  const ignore = [...named("ignored").filter(isLeftOut), ...leftOut.filter((name) => !shown.has(name))];
  const axes = named("axis").length > 0 ? named("axis") : ["none"];
  // Unchanged labels are left to the reader, which may have joined two columns, such as a date and a time.
  return { ignore, value: columns.length < MOST_COLUMNS ? named("value") : [], ...(hasChanged("axis") && { axes }) };
}
