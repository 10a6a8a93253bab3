// Helpers for building the extension's pages. Neither they nor the pages ever parse text as HTML.

/** @typedef {Node | string | false | null | undefined | 0} Child */

/**
 * Creates an element. A key with a dash sets an attribute, and any other key sets a property.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> & Record<string, unknown>} [properties]
 * @param {(Child | Child[])[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (key.includes("-")) element.setAttribute(key, String(value));
    else Reflect.set(element, key, value);
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().flatMap((child) => child || []));
  return element;
}

/**
 * Formats one of catagent's messages. Text between two backticks is shown as code.
 * @param {string} text
 */
export function withCode(text) {
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? make("code", {}, piece) : piece));
}

/**
 * An error message or a warning as a paragraph, or nothing if there is none.
 * @param {string | undefined} message
 */
export function problemText(message) {
  return message ? make("p", { className: "problem" }, withCode(message)) : undefined;
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => unknown} change
 */
export function toggle(label, checked, change) {
  const input = make("input", { type: "checkbox", role: "switch", checked, "aria-label": label });
  input.onchange = () => change(input.checked);
  return input;
}

/**
 * Runs `work` now and then at an interval. If it fails, for example while the host is down, the next run
 * tries again.
 * @param {number} milliseconds
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} work
 */
export async function repeat(milliseconds, signal, work) {
  while (!signal.aborted) {
    await work().catch((error) => error.errorCode || console.error(error));
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}

/** @param {number} number */
export const formatNumber = (number) => number.toLocaleString("en");

/** @type {(tokens: number, budget: number | null) => string} */
export const spentToday = (tokens, budget) =>
  `${formatNumber(tokens)}${budget === null ? "" : ` of ${formatNumber(budget)}`} tokens today`;

/** @param {number} amount */
const dollars = (amount) => `$${amount.toFixed(amount && amount < 0.1 ? 4 : 2)}`;

/**
 * Formats a cost. A model whose price is unknown is never shown as free.
 * @param {number} cost The total for the requests whose price is known.
 * @param {{unpriced?: boolean, estimated?: boolean}} doubts
 */
export function costText(cost, { unpriced, estimated }) {
  if (unpriced) return cost ? `at least ${dollars(cost)}` : "price unknown";
  return `${estimated ? "about " : ""}${dollars(cost)}`;
}

/** @type {(tokens: number, estimated?: boolean) => string} */
export const tokenText = (tokens, estimated) => `${estimated ? "about " : ""}${formatNumber(tokens)}`;
