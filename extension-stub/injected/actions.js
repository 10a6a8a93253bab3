// The actions that run inside a page. background/injection.js calls them.

(() => {
  if (Object.hasOwn(globalThis, "catagentAct")) return;

  const elements = catagentElements;
  const UNREADABLE = ["script", "style", "noscript", "svg", "link[rel=stylesheet]"];
  const TYPED =
    "textarea, input:is(:not([type]), [type=text], [type=search], [type=email], [type=url], [type=tel], [type=password], [type=number])";
  const MAX_ADDED = 10_000;
  /** @type {Map<string, {observer: MutationObserver, added: Set<Element>}>} */
  const monitors = new Map();
  /** @type {Element | undefined} */
  let typedInto;

  /** @type {(element: Element, ...types: string[]) => void} */
  const fire = (element, ...types) => {
    for (const type of types) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  };

  /** @param {string} selector */
  function field(selector) {
    const element = elements.require(selector);
    const editable = element.matches("select, textarea, input:not([type=file])") || element.isContentEditable;
    if (!editable || element.matches(":disabled, [readonly]")) {
      throw {
        message: `The element ${selector} cannot be filled: it is not a field, or it is disabled or read-only.`,
      };
    }
    element.focus();
    return element;
  }

  /** @param {HTMLElement} element */
  function selectAll(element) {
    if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select();
    else getSelection()?.selectAllChildren(element);
  }

  /** @param {HTMLElement} element */
  function centre(element) {
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const { x, y, width, height } = element.getClientRects()[0] ?? new DOMRect();
    return { x: x + width / 2, y: y + height / 2 };
  }

  /** @param {Element} element */
  const rootOf = (element) => /** @type {Document} */ (element.getRootNode());

  /** @type {Record<string, (given: any) => unknown>} */
  const actions = {
    read({ selector, maxLength, removeTags }) {
      const page = { title: document.title, url: location.href };
      const element = selector ? elements.query(selector) : document.documentElement;
      if (!element)
        return {
          ...page,
          html: `<error>Element not found: ${selector}</error>`,
          truncated: false,
          totalLength: 0,
        };
      const copy = catagentSecrets.copyWithout(element);
      for (const unwanted of copy.querySelectorAll([...UNREADABLE, ...removeTags].join())) unwanted.remove();
      const html = copy.outerHTML;
      return {
        ...page,
        html: html.slice(0, maxLength),
        truncated: html.length > maxLength,
        totalLength: html.length,
      };
    },

    outline: (selector) =>
      catagentOutline(selector ? elements.require(selector) : (document.body ?? document.documentElement)),

    describe(selector) {
      const element = elements.query(selector);
      if (!element) return null;
      const [role, type] = ["role", "type"].map((name) => element.getAttribute(name) ?? undefined);
      const about = {
        tag: element.localName,
        text: elements.text(element, 100),
        visible: elements.isRendered(element),
      };
      return { selector: elements.selectorBuilder()(element), ...about, role, type };
    },

    scroll({ direction, selector }) {
      const box = selector
        ? elements.require(selector)
        : (document.scrollingElement ?? document.documentElement);
      const { clientHeight, scrollHeight, scrollTop } = box;
      const tops = {
        up: scrollTop - 0.8 * clientHeight,
        down: scrollTop + 0.8 * clientHeight,
        top: 0,
        bottom: scrollHeight,
      };
      box.scrollTo({ top: Reflect.get(tops, direction), behavior: "instant" });
      return {
        scrollTop: box.scrollTop,
        scrollHeight,
        clientHeight,
        atBottom: box.scrollTop + clientHeight >= scrollHeight - 10,
      };
    },

    click({ selector }) {
      const element = elements.require(selector);
      const { x: clientX, y: clientY } = centre(element);
      const { port1, port2 } = new MessageChannel();
      // Click after this function has returned. If the click opens an alert, that would block our answer.
      port1.onmessage = () => {
        const init = {
          bubbles: true,
          cancelable: true,
          composed: true,
          view: window,
          clientX,
          clientY,
          detail: 1,
        };
        for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
          if (type === "pointerup") element.focus?.();
          element.dispatchEvent(new PointerEvent(type, { ...init, pointerType: "mouse", isPrimary: true }));
        }
      };
      port2.postMessage(null);
    },

    fill({ selector, value: given }) {
      const element = field(selector);
      const value = String(given);
      if (element instanceof HTMLSelectElement) {
        const options = [...element.options];
        const chosen =
          options.find((option) => option.value === value) ??
          options.find(({ text }) => text === value.trim());
        if (!chosen) throw { errorCode: "not_found", message: `Option "${value}" not found in ${selector}.` };
        element.selectedIndex = chosen.index;
      } else if (element instanceof HTMLInputElement && /^(checkbox|radio)$/.test(element.type)) {
        // Frameworks listen for clicks on checkboxes and radio buttons, so click instead of setting
        // `checked`.
        if (element.checked === /^(|false|0|off|no|unchecked)$/i.test(value.trim())) element.click();
        return;
      } else if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
        // In the isolated world this bypasses React's value setter, which would make React ignore the change.
        element.value = value;
        if (value.trim() && !element.value)
          throw { message: `The field ${selector} does not take "${value}".` };
      } else {
        selectAll(element);
        // This acts like typing, which is what rich text editors react to.
        if (document.execCommand(value ? "insertText" : "delete", false, value))
          return fire(element, "change");
        element.textContent = value;
      }
      fire(element, "input", "change");
    },

    aimPointer({ selector }) {
      const element = elements.require(selector);
      const point = centre(element);
      const hit = rootOf(element).elementFromPoint(point.x, point.y);
      return element.contains(hit) && !hit?.matches("iframe, frame, object, embed") && point;
    },

    aimKeys({ selector }) {
      const element = field(selector);
      if (!element.matches(TYPED) && !element.isContentEditable) return false;
      selectAll(element);
      typedInto = element;
      return !!rootOf(element).activeElement?.contains(element);
    },

    changed: () => typedInto && fire(typedInto, "change"),

    area({ selector, fullPage }) {
      const { scrollWidth, scrollHeight } = document.documentElement;
      const whole = {
        x: -scrollX,
        y: -scrollY,
        width: Math.max(scrollWidth, innerWidth),
        height: Math.max(scrollHeight, innerHeight),
      };
      const element = selector && elements.require(selector);
      element?.scrollIntoView?.({ block: "nearest", inline: "nearest", behavior: "instant" });
      const seen = { x: 0, y: 0, width: innerWidth, height: innerHeight };
      const { x, y, width, height } = element ? element.getBoundingClientRect() : fullPage ? whole : seen;
      const beyond = x < 0 || y < 0 || x + width > innerWidth || y + height > innerHeight;
      return { x: x + scrollX, y: y + scrollY, width, height, beyond, pixelRatio: devicePixelRatio };
    },

    startMonitor(holder) {
      monitors.get(holder)?.observer.disconnect();
      const added = new Set();
      const observer = new MutationObserver((changes) => {
        for (const node of changes.flatMap(({ addedNodes }) => [...addedNodes])) {
          if (node instanceof Element && added.size < MAX_ADDED) added.add(node);
        }
      });
      observer.observe(document, { childList: true, subtree: true });
      monitors.set(holder, { observer, added });
    },

    peekMonitor: (holder) => monitors.get(holder)?.added.size ?? 0,

    stopMonitor(holder) {
      const monitor = monitors.get(holder);
      monitors.delete(holder);
      monitor?.observer.disconnect();
      const shown = [...(monitor?.added ?? [])].filter(
        (element) => elements.isRendered(element) && elements.text(element, 1),
      );
      return shown.slice(0, 50).map((element) => ({
        tag: element.localName,
        ...Object.fromEntries(
          ["id", "class", "role"].map((name) => [name, element.getAttribute(name) || undefined]),
        ),
        text: elements.text(element, 300),
      }));
    },
  };

  /** @type {(name: string, args: [unknown]) => string} */
  const catagentAct = (name, [given]) => {
    try {
      return JSON.stringify({ value: actions[name]?.(given) });
    } catch (/** @type {any} */ { message, errorCode }) {
      return JSON.stringify({ message, errorCode });
    }
  };
  Object.assign(globalThis, { catagentAct });
})();
