// Forms made from the API's own schema, so that a new option needs no change here. The server checks the values.

import { get, Problem } from "./api.js";
import { h, select } from "./dom.js";
import { sentence, words } from "./format.js";

let specification;

async function openapi() {
  return (specification ??= await get("/openapi.json"));
}

/** Arrays of features are too large to type. A table's own columns give them. */
export async function parameterSchemas() {
  const { features: _, ...others } = (await openapi()).components.schemas.Parameters.properties;
  return others;
}

export async function querySchemas(path, method) {
  const options = (await openapi()).paths[path][method].parameters.filter((option) => option.in === "query");
  return Object.fromEntries(options.map(({ name, schema, description }) => [name, { description, ...schema }]));
}

/** `read()` gives only what the user set. `point(problem)` leads them to the field at fault, if it is one of these. */
export function schemaFields(schemas, given = {}) {
  const fields = new Map(Object.entries(schemas).map(([name, schema]) => [name, field(name, schema)]));
  const write = (values) => Object.entries(values).forEach(([name, value]) => fields.get(name)?.write(value));
  write(given);
  return {
    element: h(
      ".fields",
      [...fields.values()].map(({ element }) => element),
    ),
    has: (name) => fields.has(name),
    write,
    readOne: (name) => fields.get(name).read(),
    read() {
      for (const { complain } of fields.values()) complain("");
      const pairs = [...fields].map(([name, { read }]) => [name, read()]);
      return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
    },
    point(problem) {
      const { element, control, complain } = fields.get(problem.field?.replace(/^parameters\./, "")) ?? {};
      if (!control) return false;
      complain(sentence(problem.message.replace(`${problem.field}: `, "")));
      control.closest("details")?.setAttribute("open", "");
      control.focus({ preventScroll: true });
      element.scrollIntoView({ block: "center" });
      return true;
    },
  };
}

function field(name, schema) {
  const kinds = (schema.anyOf ?? [schema]).filter((kind) => kind.type !== "null");
  const choices = (kinds.length === 1 ? kinds[0].enum : null) ?? (kinds[0].type === "boolean" ? [true, false] : null);
  const input = choices ? choiceInput(choices, schema.default) : textInput(name, kinds, schema.default);
  Object.assign(input.control, { name, ariaLabel: words(name), ariaDescription: schema.description });
  const fault = h("small.fault", { role: "alert" });
  const element = h("label.field", h("span", words(name)), input.control, fault, h("small", schema.description));
  const complain = (text) => ([fault.textContent, input.control.ariaInvalid] = [text, text ? "true" : null]);
  return { ...input, element, complain };
}

function choiceInput(choices, usual) {
  const text = (choice) => ({ true: "yes", false: "no" })[choice] ?? choice;
  const others = choices.filter((choice) => choice !== usual).map((choice) => [choice, text(choice)]);
  const control = select([["", usual == null ? "automatic" : text(usual)], ...others]);
  return {
    control,
    read: () => choices.find((choice) => String(choice) === control.value),
    write: (value) => (control.value = value == null || value === usual ? "" : value),
  };
}

function textInput(name, kinds, usual) {
  const placeholder = String(usual ?? "") || "automatic";
  const control = h("input", { placeholder, autocomplete: "off", spellcheck: false });
  const isText = kinds.some((kind) => (kind.items ?? kind).type === "string");
  const takes = (type) => kinds.some((kind) => kind.type === type);
  const only = (type) => kinds.every((kind) => kind.type === type);
  let written; // kept as it came until it is edited, since a name in a list may hold a comma
  control.oninput = () => (written = undefined);
  return {
    control,
    read() {
      const text = control.value.trim();
      if (!text) return undefined;
      const isObject = takes("object") && text.startsWith("{");
      if (written !== undefined || (isText && !isObject)) return written ?? text;
      const isList = !isObject && (only("array") || (text.includes(",") && takes("array")));
      try {
        if (/^[[{]/.test(text)) return JSON.parse(text);
        return isList ? text.split(",").map(parseNumber) : parseNumber(text);
      } catch {
        const wanted = only("object") || isObject ? "JSON" : isList ? "numbers with commas between them" : "a number";
        throw new Problem({ status: 422, field: name, detail: `${name}: must be ${wanted}` });
      }
    },
    write(value) {
      written = value;
      const show = (item) => (typeof item === "string" ? item : JSON.stringify(item));
      control.value = [value ?? []].flat().map(show).join(", ");
    },
  };
}

/** Nothing, or null, stands for an open end. */
function parseNumber(text) {
  if (["", "null"].includes(text.trim())) return null;
  if (!Number.isFinite(Number(text))) throw new SyntaxError();
  return Number(text);
}
