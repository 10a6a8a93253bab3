/**
 * Returns the visible content of an element as simplified HTML. Each control is preceded by a marker, which
 * holds the index of its selector in `selectors`.
 * @param {Element} start
 */
// biome-ignore lint/correctness/noUnusedVariables: used by actions.js
function catagentOutline(start) {
  const MAX_CHARACTERS = 16_000_000;
  const SKIPPED = new Set(
    "script style noscript template svg iframe frame object embed canvas head".split(" "),
  );
  const KEPT =
    /^(h[1-6]|p|[uod]l|li|d[td]|table|t[rdh]|thead|tbody|pre|code|blockquote|b|strong|i|em|del|br|hr)$/;
  const CONTROLS = `input, select, textarea, button, summary, [contenteditable]:not([contenteditable=false]), [onclick],
    a:not([href]), a[href="#"], a[href^="javascript:"], [role=button], [role=tab], [role=checkbox], [role=menuitem], [role=option]`;
  const LANDMARKS = "form, main, article, dialog, table[id], section[id]";
  const name = catagentElements.selectorBuilder();
  /** @type {string[]} */
  const selectors = [];
  let html = "";

  /** @type {(text: string) => string} */
  const escaped = (text) =>
    text.replace(/[&<"\ue000]/g, (c) => (c === "\ue000" ? "" : `&#${c.charCodeAt(0)};`));
  /** @param {Element} element */
  const mark = (element) => `\ue000${selectors.push(name(element)) - 1}\ue001`;

  /** @param {any} field */
  const state = (field) => {
    const label = field.getAttribute("aria-label") || field.placeholder || field.name;
    const options = field.options && [...field.options].slice(0, 50).map(({ text }) => text);
    const checks = /^(checkbox|radio)$/.test(field.type);
    const typed = field.value && catagentSecrets.isSecret(field) ? "(hidden)" : field.value;
    const value = checks ? (field.checked ? "checked" : "unchecked") : typed;
    return `[${[field.type, label, value && `= ${value}`, options && `(${options.join(" | ")})`].filter(Boolean).join(" ")}]`;
  };

  /** @param {Node} node */
  function walk(node) {
    if (html.length > MAX_CHARACTERS) return;
    if (node instanceof Text) html += escaped(node.data);
    if (!(node instanceof Element) || SKIPPED.has(node.localName)) return;
    const { display, visibility } = getComputedStyle(node);
    if (display === "none" || visibility === "hidden") return;
    const tag = node.localName;
    if (/^(input|select|textarea)$/.test(tag)) {
      html += ` ${mark(node)}${escaped(state(node))} `;
    } else if (node.hasAttribute("contenteditable") && catagentSecrets.isSecret(node)) {
      html += ` ${mark(node)}(hidden) `;
    } else if (node instanceof HTMLImageElement) {
      if (node.alt)
        html += `<img alt="${escaped(node.alt)}" src="${node.src.startsWith("http") ? escaped(node.src) : ""}">`;
    } else {
      const control = node.matches(CONTROLS);
      const link = !control && node instanceof HTMLAnchorElement;
      const as = link ? "a" : KEPT.test(tag) ? tag : display.startsWith("inline") ? "span" : "div";
      if (node.matches(LANDMARKS)) html += `<p>${mark(node)}</p>`;
      html += link ? `<a href="${escaped(node.href)}">` : `<${as}>`;
      if (control) html += ` ${mark(node)}${node.textContent?.trim() ? "" : escaped(node.ariaLabel ?? "")}`;
      const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
      for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) walk(child);
      if (as !== "br" && as !== "hr") html += `</${as}>`;
    }
  }

  walk(start);
  return { url: location.href, title: document.title, html, selectors, cut: html.length > MAX_CHARACTERS };
}
