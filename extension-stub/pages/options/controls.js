// The pieces that the options page's sections are made of.

import { call } from "../host.js";
import { fill, make, toggle, worded } from "../view.js";

/**
 * @typedef {import("../view.js").Child} Child
 *
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {"text" | "password" | "number" | "checkbox" | "lines" | "file"} [type]
 * @property {unknown} [value]
 * @property {(string | [string, string])[]} [choices] Values, or values with labels.
 * @property {string} [hint]
 * @property {boolean} [folded] It goes under "More".
 * @property {Record<string, unknown>} [more] Properties of the control.
 */

/** @type {(title: string, ...children: (Child | Child[])[]) => HTMLElement} */
export const page = (title, ...children) =>
  make("div", { className: "page" }, make("h1", {}, title), ...children);

/** @type {(...children: (Child | Child[])[]) => HTMLElement} */
export const card = (...children) => make("section", { className: "card" }, ...children, outcome());

/** @type {(...children: (Child | Child[])[]) => HTMLElement} */
export const row = (...children) => make("div", { className: "row wrap" }, ...children);

/** @type {(...children: (Child | Child[])[]) => HTMLElement} */
export const faint = (...children) => make("p", { className: "faint" }, ...children);

/** @type {(name: string, ...children: (Child | Child[])[]) => HTMLElement} A card's first line. */
export const titled = (name, ...children) => row(make("h2", { className: "grow" }, name), ...children);

/** @type {(text: string) => HTMLElement} */
export const badge = (text) => make("span", { className: "badge" }, text);

/** Where `attempt` says how it went. */
export const outcome = () => make("p", { className: "outcome", role: "status" });

/**
 * Folded content, which is made when it is first opened.
 * @param {string} label
 * @param {() => Promise<Child | Child[]> | Child | Child[]} content
 */
export function folded(label, content) {
  const body = make("div", { className: "stack" });
  const details = make("details", {}, make("summary", {}, label), body);
  details.addEventListener("toggle", () => attempt(details, async () => void fill(body, await content())), {
    once: true,
  });
  return details;
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  /** @type {(tag: "th" | "td", cells: Child[]) => Node} */
  const line = (tag, cells) =>
    make(
      "tr",
      {},
      cells.map((cell) => make(tag, {}, cell)),
    );
  return make(
    "div",
    { className: "table" },
    make(
      "table",
      {},
      line("th", headings),
      rows.map((cells) => line("td", cells)),
    ),
  );
}

/**
 * Does `work`. The text that it gives, or its failure, is shown in the card or form around `origin`.
 * @param {Element} origin
 * @param {() => unknown} work
 */
export async function attempt(origin, work) {
  const place = origin.closest(":has(> .outcome)")?.querySelector(":scope > .outcome");
  /** @type {(text: unknown, bad: boolean) => void} */
  const say = (text, bad) => {
    if (place)
      fill(place, typeof text !== "string" ? [] : bad ? worded(text) : text).classList.toggle("problem", bad);
  };
  const slow = setTimeout(say, 400, "Working…", false);
  try {
    say(await work(), false);
  } catch (/** @type {any} */ error) {
    say(error.message, true);
  }
  clearTimeout(slow);
}

/**
 * @param {string} label
 * @param {() => unknown} work
 * @param {string} [question] Asked first.
 */
export function button(label, work, question) {
  const element = make("button", { type: "button" }, label);
  element.onclick = async () => {
    if (element.ariaBusy || (question && !confirm(question))) return;
    element.ariaBusy = "true"; // Disabling it would lose the keyboard's place.
    await attempt(element, work);
    element.ariaBusy = null;
  };
  return element;
}

/**
 * A switch that goes back if the change fails.
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => Promise<unknown>} change
 */
export function switchFor(label, checked, change) {
  const input = toggle(label, checked, (on) =>
    attempt(input, () =>
      change(on).catch((error) => {
        input.checked = !input.checked;
        throw error;
      }),
    ),
  );
  return input;
}

/**
 * @param {string} label
 * @param {NonNullable<Field["choices"]>} choices
 * @param {unknown} value
 * @param {(value: string) => unknown} [change]
 */
export function select(label, choices, value, change) {
  const options = choices.map((choice) => {
    const [key, text] = typeof choice === "string" ? [choice, choice] : choice;
    return make("option", { value: key, selected: key === value }, text);
  });
  const element = make("select", { "aria-label": label }, options);
  if (change) element.onchange = () => attempt(element, () => change(element.value));
  return element;
}

/**
 * A failure that names one of the fields is shown beside it, and what was typed stays.
 * @param {Field[]} fields
 * @param {string} label Of the button.
 * @param {(values: Record<string, any>, edited: Record<string, any>) => unknown} submit
 *   `edited` has only the values that changed since the form was drawn or last submitted. Saving only
 *   those keeps a stale form from undoing changes that were made elsewhere.
 * @param {Record<string, typeof submit>} [others] Further buttons, by label.
 */
export function form(fields, label, submit, others = {}) {
  const parts = fields.map(fieldOf);
  const readAll = () => Object.fromEntries(parts.map(({ name, read }) => [name, read()]));
  let saved = readAll();
  /** @param {typeof submit} work */
  const run = async (work) => {
    for (const { mark } of parts) mark("");
    try {
      const values = readAll();
      const edited = Object.entries(values).filter(([name, value]) => value !== saved[name]);
      const result = await work(values, Object.fromEntries(edited));
      // A saved secret is never shown, so its field counts as edited whenever it is filled in.
      const secrets = fields.filter(({ type }) => type === "password").map(({ name }) => [name, ""]);
      if (work === submit) saved = { ...values, ...Object.fromEntries(secrets) };
      return result;
    } catch (/** @type {any} */ error) {
      const part = parts.find(({ name }) => name === error.field || parts.length === 1);
      if (!part) throw error;
      return part.mark(error.message);
    }
  };
  const main = Object.assign(
    button(label, () => run(submit)),
    { type: "submit", className: "primary" },
  );
  const further = Object.entries(others).map(([text, work]) => button(text, () => run(work)));
  const [plain, more] = [false, true].map((is) =>
    parts.filter((part) => part.folded === is).map(({ element }) => element),
  );
  const rest =
    more?.length &&
    make("details", {}, make("summary", {}, "More"), make("div", { className: "stack" }, more));
  return make(
    "form",
    { noValidate: true, onsubmit: (event) => event.preventDefault() },
    plain,
    rest,
    row(main, further),
    outcome(),
  );
}

/**
 * Calls a method that changes settings. If the host reports that something would be deleted, asks first.
 * @param {string} method
 * @param {object} params
 * @returns {Promise<any>}
 */
export async function callConfirmed(method, params) {
  try {
    return await call(method, params);
  } catch (/** @type {any} */ error) {
    if (!error.losses) throw error;
    if (!confirm([...error.losses, "Continue?"].join("\n\n"))) throw new Error("Nothing was changed.");
    return callConfirmed(method, { ...params, accepted: error.losses });
  }
}

/** @param {Field} field */
function fieldOf({ name, label, type = "text", value, choices, hint, folded = false, more }) {
  const id = crypto.randomUUID();
  /** @type {any} */
  const control = choices
    ? select(label, choices, value)
    : type === "lines"
      ? make("textarea", { className: "code", rows: 4, spellcheck: false })
      : make("input", { type: type === "number" ? "text" : type, autocomplete: "off", spellcheck: false });
  if (type === "checkbox") control.checked = !!value;
  else if (!choices && type !== "file") control.value = value ?? "";
  Object.assign(control, { id, name, ...more }).setAttribute("aria-describedby", `${id}-notes`);
  const problem = make("p", { className: "outcome problem", role: "alert" });
  const caption = make("label", { htmlFor: id }, label);
  const notes = make("div", { id: `${id}-notes` }, hint && faint(worded(hint)), problem);
  return {
    name,
    folded,
    element: make(
      "div",
      { className: "field" },
      type === "checkbox" ? row(control, caption) : [caption, control],
      notes,
    ),
    read: () => (type === "checkbox" ? control.checked : type === "file" ? control.files[0] : control.value),
    /** @param {string} message */
    mark(message) {
      fill(problem, message && worded(message));
      control.ariaInvalid = String(!!message);
      if (!message) return;
      control.closest("details")?.setAttribute("open", "");
      control.focus();
    },
  };
}

/**
 * @param {string} field
 * @param {string} message
 */
export const complaint = (field, message) => Object.assign(new Error(message), { field });

/**
 * @param {string} name
 * @param {BlobPart} content
 */
export function saveFile(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(URL.revokeObjectURL, 60_000, href);
}

/** @param {File | undefined} file */
export async function base64Of(file) {
  if (!file) throw new Error("Choose a file first.");
  if (file.size > 90 * 2 ** 20)
    throw new Error("The file is over 90 MiB. Use the `catagent` command for it.");
  return new Uint8Array(await file.arrayBuffer()).toBase64();
}

/** @param {number} time */
export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {string[]} parts */
export const address = (...parts) => `#${parts.map(encodeURIComponent).join("/")}`;
