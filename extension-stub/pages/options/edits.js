// A form that sent all its fields would undo what was changed elsewhere since the page was opened.

/** @typedef {Record<string, any>} Values */

/**
 * Wraps a form's submit function, so that it gets only the fields edited since the last save.
 * @param {import("./controls.js").Field[]} fields
 * @param {(edited: Values) => unknown} submit
 */
export function onlyEdited(fields, submit) {
  /** @type {(field: import("./controls.js").Field) => unknown} */
  const shown = ({ type, value }) =>
    type === "checkbox" ? !!value : String(value ?? "").replace(/\r\n?/g, "\n");
  const saved = new Map(fields.map((field) => [field.name, shown(field)]));
  return async (/** @type {Values} */ values) => {
    const edited = Object.entries(values).filter(([name, value]) => value !== saved.get(name));
    const result = await submit(Object.fromEntries(edited));
    // A password field is emptied after a save, so whatever it holds next is an edit.
    for (const { name, type } of fields) if (type !== "password") saved.set(name, values[name]);
    return result;
  };
}
