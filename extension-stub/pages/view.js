// Building pages. Nothing here or in them parses text as HTML.

/** @typedef {Node | string | false | null | undefined | 0} Child */

/**
 * An element. Keys with a dash are attributes, and the others properties.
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
 * One of our messages, in which what stands between backticks is code.
 * @param {string} text
 */
export function worded(text) {
  return text.split("`").map((piece, index) => (index % 2 ? make("code", {}, piece) : piece));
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
 * Does `work` now and then again and again. A failure, as while the host is down, is left to the next time.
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
export const count = (number) => number.toLocaleString("en");

/** @type {(tokens: number, budget: number | null) => string} */
export const spentToday = (tokens, budget) =>
  `${count(tokens)}${budget === null ? "" : ` of ${count(budget)}`} tokens today`;

/** @param {number} amount */
const dollars = (amount) => `$${amount.toFixed(amount && amount < 0.1 ? 4 : 2)}`;

/**
 * A cost in words. A model whose price is not known is never shown as free.
 * @param {number} cost Of the requests whose price is known.
 * @param {{unpriced?: boolean, estimated?: boolean}} doubts
 */
export function costText(cost, { unpriced, estimated }) {
  if (unpriced) return cost ? `at least ${dollars(cost)}` : "price unknown";
  return `${estimated ? "about " : ""}${dollars(cost)}`;
}

/** @type {(tokens: number, estimated?: boolean) => string} */
export const tokenText = (tokens, estimated) => `${estimated ? "about " : ""}${count(tokens)}`;
