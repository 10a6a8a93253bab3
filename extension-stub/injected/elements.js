// Finds elements and builds selectors for them, including inside open shadow roots.
// The injected files declare their globals with `var`, because they may be injected twice.

// biome-ignore lint/correctness/noUnusedVariables: used by the other injected files
var catagentElements = {
  /**
   * Returns the first match. `host >>> inner` looks inside a shadow root. A plain selector that matches
   * nothing in the document is also tried in every shadow root.
   * @param {string} selector
   * @param {ParentNode} [root]
   * @returns {Element | null}
   */
  query(selector, root = document) {
    const [first = "", ...rest] = selector.split(" >>> ");
    let found;
    try {
      found = root.querySelector(first);
    } catch {
      throw { errorCode: "invalid_argument", message: `"${selector}" is not a valid CSS selector.` };
    }
    if (found && !rest.length) return found;
    if (found?.shadowRoot) return this.query(rest.join(" >>> "), found.shadowRoot);
    for (const { shadowRoot } of root.querySelectorAll("*")) {
      const inside = shadowRoot && this.query(selector, shadowRoot);
      if (inside) return inside;
    }
    return null;
  },

  /** @param {string} selector */
  require(selector) {
    const found = this.query(selector);
    if (found) return /** @type {HTMLElement} */ (found);
    throw { errorCode: "not_found", message: `Element not found: ${selector}` };
  },

  /**
   * Returns a function that builds a unique selector for an element. It caches its work, so that each
   * parent's children are counted only once.
   */
  selectorBuilder() {
    /** @type {Map<Node, Map<string, number>>} How often each id occurs in each document or shadow root. */
    const ids = new Map();
    /** @type {Map<Element, string>} */
    const steps = new Map();

    /** @param {Element} element */
    const hasOwnId = (element) => {
      const root = /** @type {Document} */ (element.getRootNode());
      if (!ids.has(root)) {
        const counts = new Map();
        for (const each of root.querySelectorAll("[id]")) {
          const id = each.getAttribute("id");
          counts.set(id, (counts.get(id) ?? 0) + 1);
        }
        ids.set(root, counts);
      }
      return ids.get(root)?.get(element.getAttribute("id") || "\0") === 1;
    };
    /** @param {Element} element */
    const step = (element) => {
      if (!steps.has(element)) {
        for (const [tag, alike] of Map.groupBy(
          element.parentNode?.children ?? [],
          ({ localName }) => localName,
        )) {
          for (const [index, each] of alike.entries()) {
            steps.set(each, CSS.escape(tag) + (alike.length > 1 ? `:nth-of-type(${index + 1})` : ""));
          }
        }
      }
      return steps.get(element);
    };
    /** @type {(element: Element) => string} */
    const name = (element) => {
      const [root, parent] = [element.getRootNode(), element.parentElement];
      const outside = root instanceof ShadowRoot ? `${name(root.host)} >>> ` : "";
      if (hasOwnId(element)) return `${outside}#${CSS.escape(String(element.getAttribute("id")))}`;
      if (element === document.body) return "body";
      return parent
        ? `${name(parent)} > ${step(element)}`
        : `${outside}${outside && ":host > "}${step(element)}`;
    };
    return name;
  },

  /** @param {Element} element */
  isRendered(element) {
    return element.checkVisibility({ visibilityProperty: true });
  },

  /**
   * @param {Element} element
   * @param {number} length
   */
  text(element, length) {
    const shown = catagentSecrets.fieldsIn(element).length ? catagentSecrets.copyWithout(element) : element;
    return (shown.textContent ?? "").trim().slice(0, length).toWellFormed();
  },
};
