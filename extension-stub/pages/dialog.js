// Shows one of the host's dialogs, such as a permission request or an install screen.

import { fill, make } from "./view.js";

// The buttons are disabled at first. A web page could time this window to appear just under a click or a key
// press that the user meant for the page.
const ARMED_AFTER_MS = 600;

const id = location.hash.slice(1);

/** @param {string} text Untrusted text. Characters that could reorder or hide it are made visible. */
const plain = (text) => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");

/** @param {FromHost.Section} section */
function render({ heading, items = [], code, warning }) {
  if (code) {
    const details = make("details", {}, make("summary", {}, plain(heading)));
    details.addEventListener("toggle", () => details.append(make("pre", {}, plain(code))), { once: true });
    return details;
  }
  const list =
    items.length &&
    make(
      "ul",
      {},
      items.map((item) => make("li", {}, plain(item))),
    );
  return make(
    "section",
    { className: warning ? "caution" : "" },
    make(list ? "h2" : "div", {}, plain(heading)),
    list,
  );
}

/** @param {NonNullable<FromHost.Dialog["field"]>} field */
function answerForm({ label, options, multiple }) {
  const boxes = options.map((value) =>
    make("input", { type: multiple ? "checkbox" : "radio", name: "option", value }),
  );
  const text = make("textarea", {
    rows: 3,
    "aria-label": "Your answer",
    placeholder: options.length ? "Something else" : "",
  });
  text.oninput = () => {
    for (const box of multiple ? [] : boxes) box.checked = false;
  };
  const rows = boxes.map((box) => make("label", { className: "row" }, box, plain(box.value)));
  const read = () =>
    [...boxes.filter((box) => box.checked).map((box) => box.value), text.value.trim()]
      .filter(Boolean)
      .join(", ");
  return { element: make("fieldset", {}, make("legend", {}, plain(label)), rows, text), read };
}

/** @type {FromHost.Dialog | undefined} */
const dialog = await chrome.runtime.sendMessage({ about: "dialog", id });
if (!dialog) close();
else {
  const form = dialog.field && answerForm(dialog.field);
  const buttons = Object.entries(dialog.choices).map(([choice, label], index) => {
    const onclick = () =>
      chrome.runtime.sendMessage({ about: "dialog", id, choice: form ? `${choice}:${form.read()}` : choice });
    return make("button", { onclick, disabled: true, className: index ? "" : "primary" }, label);
  });
  const brand = make(
    "div",
    { className: "row faint" },
    make("img", { src: "icon.png", alt: "", width: 20 }),
    "catagent",
  );
  const title = make("h1", {}, plain(dialog.title));
  fill(
    document.body,
    make("main", {}, brand, title, form?.element, dialog.sections.map(render)),
    make("footer", {}, buttons),
  );

  let timer = 0;
  const arm = () => {
    for (const button of buttons) button.disabled = true;
    clearTimeout(timer);
    timer = setTimeout(() => {
      for (const button of buttons) button.disabled = false;
    }, ARMED_AFTER_MS);
  };
  arm();
  addEventListener("focus", arm);
  addEventListener("keydown", ({ key }) => key === "Escape" && close());
}
