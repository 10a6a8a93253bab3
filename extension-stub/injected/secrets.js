// Detects the fields whose content must never be read from a page: passwords, payment cards and one-time
// codes.

// biome-ignore lint/correctness/noUnusedVariables: used by the other injected files
var catagentSecrets = {
  FIELDS: `input:not([type=checkbox], [type=radio], [type=submit], [type=button], [type=reset], [type=image]),
    textarea, select, [contenteditable]:not([contenteditable=false])`,
  AUTOCOMPLETE: /\b(cc-(number|csc|exp)|one-time-code|(current|new)-password)\b/i,
  // Many forms have no autocomplete attribute, and a "show password" button changes the field's type.
  NAMES: new RegExp(
    `\\b(${[
      "pass ?(word|wd|code|phrase)|pwd|pin(?! ?code)",
      "(card|cc) ?(number|num|no)|(credit|debit) ?card ?(number)?$|cv[vcn]|csc|card ?(code|verification)",
      "[th]?otp|2 ?fa|mfa|two ?factor|one ?time ?(code|pass\\w*)",
      "(security|verification|auth|authentication|authenticator|sms|recovery|backup) ?code",
    ].join("|")})\\b|密码|卡号|安全码|验证码`,
    "i",
  ),

  /** @param {any} field Any element. */
  isSecret(field) {
    if (!field.matches(this.FIELDS)) return false;
    if (field.type === "password" || this.AUTOCOMPLETE.test(field.getAttribute("autocomplete"))) return true;
    if (field.localName === "select") return false;
    if (/disc|circle|square/.test(getComputedStyle(field).getPropertyValue("-webkit-text-security")))
      return true;
    // A code is often typed into a row of one-character boxes, and only the first box has a label.
    const row = field.maxLength === 1 && field.parentElement?.parentElement;
    const first = row ? row.querySelector("input[maxlength='1'], [autocomplete=one-time-code]") : field;
    if (first !== field && this.isSecret(first)) return true;
    const names = [
      ...["name", "id", "aria-label", "placeholder"].map((name) => field.getAttribute(name)),
      ...[...(field.labels ?? []), ...(field.ariaLabelledByElements ?? [])].map((label) => label.textContent),
    ];
    /** @param {string} name Such as "cardNumber" or "card_number". */
    const words = (name) => name.replace(/(?<=[a-z])(?=[A-Z\d])|[-_\s]+/g, " ").trim();
    return names.some((name) => name && this.NAMES.test(words(name))) || this.isCardNumber(field.value ?? "");
  },

  /** @param {string} value */
  isCardNumber(value) {
    const digits = value.replace(/[ -]/g, "");
    if (!/^(3[47]\d{13}|[2-6]\d{15})$/.test(digits)) return false;
    // The Luhn checksum.
    const terms = [...digits].reverse().map((digit, index) => Number(digit) * (1 + (index % 2)));
    return terms.reduce((sum, term) => sum + (term > 9 ? term - 9 : term), 0) % 10 === 0;
  },

  /**
   * Returns the element itself and the fields inside it, in document order.
   * @param {Element} element
   */
  candidates(element) {
    return [element, ...element.querySelectorAll(this.FIELDS)];
  },

  /** @param {Element} element */
  fieldsIn(element) {
    return this.candidates(element).filter((field) => this.isSecret(field));
  },

  /**
   * Returns a copy in which the secret fields are empty. This is needed because frameworks such as React
   * write the typed value into the HTML.
   * @param {Element} element
   */
  copyWithout(element) {
    // In a document without a window, the copy loads no images and runs no custom element code.
    const copy = document.implementation.createHTMLDocument().importNode(element, true);
    const originals = this.candidates(element);
    for (const [index, field] of this.candidates(copy).entries()) {
      if (!this.isSecret(originals[index])) continue;
      field.removeAttribute("value");
      if (field.localName !== "select") field.replaceChildren();
      for (const option of field.querySelectorAll("[selected]")) option.removeAttribute("selected");
    }
    return copy;
  },

  /**
   * Covers the secret fields for a screenshot. It uses an animation, because that does not change the DOM.
   * @param {boolean} hidden
   * @param {Document | ShadowRoot} root
   */
  conceal(hidden, root = document) {
    const id = "catagent-conceal";
    for (const animation of root.getAnimations()) if (animation.id === id) animation.cancel();
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) this.conceal(hidden, element.shadowRoot);
      if (hidden && this.isSecret(element)) {
        // The animation ends by itself, in case the extension is stopped during the screenshot.
        element.animate(
          { filter: ["contrast(0)", "contrast(0)"], background: ["gray", "gray"] },
          { id, duration: 60_000 },
        );
      }
    }
  },
};
