// The components that the sections of the options page are built from.

import { call } from "../host.js";
import { fill, make, toggle, withCode } from "../view.js";

/**
 * @typedef {import("../view.js").Child} Child
 *
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {"text" | "password" | "number" | "checkbox" | "lines" | "file"} [type]
 * @property {unknown} [value]
 * @property {(string | [string, string])[]} [choices] Each choice is a value, or a value and its label.
 * @property {string} [hint]
 * @property {boolean} [advanced] The field is hidden under "More".
 * @property {Record<string, unknown>} [more] Extra properties for the input element.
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

/**
 * A card's title, followed by its buttons.
 * @type {(name: string, ...children: (Child | Child[])[]) => HTMLElement}
 */
export const cardHeader = (name, ...children) => row(make("h2", { className: "grow" }, name), ...children);

/** @type {(text: string) => HTMLElement} */
export const badge = (text) => make("span", { className: "badge" }, text);

/** The element in which `runAndReport` shows a result or an error. */
export const outcome = () => make("p", { className: "outcome", role: "status" });

/**
 * A collapsed section whose content is created when it is first opened.
 * @param {string} label
 * @param {() => Promise<Child | Child[]> | Child | Child[]} content
 */
export function collapsible(label, content) {
  const body = make("div", { className: "stack" });
  const details = make("details", {}, make("summary", {}, label), body);
  details.addEventListener(
    "toggle",
    () => runAndReport(details, async () => void fill(body, await content())),
    {
      once: true,
    },
  );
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
 * Runs `work`, and shows the text that it returns, or its error, in the card or form that contains `origin`.
 * @param {Element} origin
 * @param {() => unknown} work
 */
export async function runAndReport(origin, work) {
  const place = origin.closest(":has(> .outcome)")?.querySelector(":scope > .outcome");
  /** @type {(text: unknown, bad: boolean) => void} */
  const say = (text, bad) => {
    if (place) fill(place, typeof text === "string" ? withCode(text) : []).classList.toggle("problem", bad);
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
 * @param {string} [question] If given, the user must confirm it first.
 */
export function button(label, work, question) {
  const element = make("button", { type: "button" }, label);
  element.onclick = async () => {
    if (element.ariaBusy || (question && !confirm(question))) return;
    element.ariaBusy = "true"; // Disabling the button would take the keyboard focus away from it.
    await runAndReport(element, work);
    element.ariaBusy = null;
  };
  return element;
}

/**
 * A switch that flips back if the change fails.
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => Promise<unknown>} change
 */
export function switchFor(label, checked, change) {
  const input = toggle(label, checked, (on) =>
    runAndReport(input, () =>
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
  if (change) element.onchange = () => runAndReport(element, () => change(element.value));
  return element;
}

/**
 * Builds a form. An error that names one of the fields is shown beside that field, and the input is kept.
 * @param {Field[]} fields
 * @param {string} label The label of the submit button.
 * @param {(values: Record<string, any>, edited: Record<string, any>) => unknown} submit
 *   `edited` has only the values that changed since the form was drawn or last submitted. Saving only
 *   those keeps a stale form from undoing changes that were made elsewhere.
 * @param {Record<string, typeof submit>} [others] More buttons, by label.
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
    parts.filter((part) => part.advanced === is).map(({ element }) => element),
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
 * @template {"models.save" | "mcp.save" | "mcp.paste" | "setup.chooseSearch"} M
 * @param {M} method
 * @param {HostParams<M>} params
 * @returns {Promise<HostResult<M>>}
 */
export async function callConfirmed(method, params) {
  try {
    return await call(method, params);
  } catch (/** @type {any} */ error) {
    if (!error.losses) throw error;
    const question = [...error.losses, "Continue?"].join("\n\n").replaceAll("`", "");
    if (!confirm(question)) throw new Error("Nothing was changed.");
    return callConfirmed(method, { ...params, accepted: error.losses });
  }
}

/** @param {Field} field */
function fieldOf({ name, label, type = "text", value, choices, hint, advanced = false, more }) {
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
  const notes = make("div", { id: `${id}-notes` }, hint && faint(withCode(hint)), problem);
  return {
    name,
    advanced,
    element: make(
      "div",
      { className: "field" },
      type === "checkbox" ? row(control, caption) : [caption, control],
      notes,
    ),
    read: () => (type === "checkbox" ? control.checked : type === "file" ? control.files[0] : control.value),
    /** @param {string} message */
    mark(message) {
      fill(problem, message && withCode(message));
      control.ariaInvalid = String(!!message);
      if (!message) return;
      control.closest("details")?.setAttribute("open", "");
      control.focus();
    },
  };
}

/** @param {string} text What the user typed in a budget field. Empty means no limit. */
export function readBudget(text) {
  const digits = text.replace(/[\s_]|,(?=\d{3}\b)/g, "");
  if (/^\d{0,15}$/.test(digits)) return digits ? Number(digits) : null;
  const message = "Enter a whole number of tokens, or leave the field empty for no limit.";
  throw Object.assign(new Error(message), { field: "budget" });
}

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
    throw new Error(
      "The file is over 90 MiB, which is too large for this page. Use the `catagent` command in a terminal.",
    );
  return new Uint8Array(await file.arrayBuffer()).toBase64();
}

/** @param {number} time */
export const formatTime = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {string[]} parts */
export const hashFor = (...parts) => `#${parts.map(encodeURIComponent).join("/")}`;
