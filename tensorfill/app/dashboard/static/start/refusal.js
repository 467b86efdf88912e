// Why a file was not read, with a button for each remedy.

import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { button } from "../lib/icons.js";
import { notice } from "../lib/notices.js";

const REMEDY = /(with )?\b([a-z_]+)=(.+?)(?=(?:, \w+)?,? (?:or|with|to|if) |[:;.] |$)/g;

/** Gives a function from a Problem to its notice. A remedy that fails leaves the others on offer. */
export function refusals(options, read, chooseAgain) {
  let offered = [];
  return (error) => {
    const found = remedies(error.message, options);
    const isOpen = ([[option, value]]) => options.readOne(option) !== value && !found.some(([[own]]) => own === option);
    offered = [...found, ...offered.filter(isOpen)];
    const isAboutBytes = error.isPassing || error.status === 400;
    const fixes = (isAboutBytes ? [] : offered).map((pairs) =>
      button(null, `Use ${pairs.map((pair) => pair.join("=")).join(" and ")}`, () => read(Object.fromEntries(pairs))),
    );
    fixes.push(
      error.isPassing ? button("again", "Try again", () => read()) : button("upload", "Choose it again", chooseAgain),
    );
    const [kind, title] = options.has(error.field)
      ? ["warning", "One thing to settle"]
      : ["error", "The file was not read"];
    const cause = sentence(error.message.replace(`${error.field}: `, ""));
    return notice(kind, h("strong", title), h("p", cause), h(".tools", fixes));
  };
}

/** The server spells a remedy as `option=value`, or as two joined by "with". Each becomes a list of pairs. */
function remedies(message, options) {
  const found = [];
  for (const [, isJoined, option, value] of message.matchAll(REMEDY)) {
    if (!options.has(option)) continue;
    if (!isJoined || found.length === 0) found.push([]);
    found.at(-1).push([option, value]);
  }
  return found;
}
