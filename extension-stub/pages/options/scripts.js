import { call, status } from "../host.js";
import { fill, make, spentToday } from "../view.js";
import {
  address,
  button,
  card,
  complaint,
  faint,
  form,
  page,
  row,
  saveFile,
  switchFor,
  table,
  titled,
} from "./controls.js";
import { answersTable } from "./permissions.js";

const TEMPLATE = `// ==UserScript==
// @name   My script
// @match  https://example.com/*
// @grant  CAT.agent.conversation
// ==/UserScript==

`;

/**
 * @param {string} id Empty for a new script.
 * @param {string} code
 * @param {string} [revision] Lets the host refuse a save if the code was changed elsewhere.
 */
function editor(id, code, revision) {
  /** @param {object} values */
  const save = async (values) => {
    const saved = await call("scripts.save", { id, revision, ...values });
    revision = saved?.revision;
    if (saved && !id) location.hash = address("scripts", saved.id);
    return saved && ["Saved.", ...saved.warnings].join(" ");
  };
  return form(
    [{ name: "code", label: "Source", type: "lines", value: code, more: { rows: 22 } }],
    "Save the source",
    save,
  );
}

/** @param {any} script */
function settingsForm({ id, budget, common_files, trusted }) {
  /** @param {Record<string, any>} edited */
  const save = async (edited) => {
    if ("budget" in edited) {
      const tokens = edited.budget.replace(/[\s_]|,(?=\d{3}\b)/g, "");
      if (!/^\d{0,15}$/.test(tokens))
        throw complaint("budget", "Give a whole number of tokens, or nothing for no limit.");
      edited.budget = tokens ? Number(tokens) : null;
    }
    await call("scripts.change", { id, ...edited });
    return "Saved.";
  };
  /** @type {import("./controls.js").Field[]} */
  const fields = [
    { name: "budget", label: "Tokens a day", value: budget, hint: "Leave it empty for no limit." },
    {
      name: "common_files",
      label: "Use the common workspace",
      type: "checkbox",
      value: common_files,
      hint: "Scripts that have this share their files, except attachments.",
    },
    {
      name: "trusted",
      label: "Trust it",
      type: "checkbox",
      value: trusted,
      hint: "It gets every site, tab and tool that it asks for, without a question.",
    },
  ];
  return form(fields, "Save the settings", (_, edited) => save(edited));
}

/**
 * The cards with a script's permissions, values and files.
 * @param {string} id
 * @param {{values: [string, string][], files: string[]}} stored
 * @param {() => Promise<void>} redraw
 */
async function dataCards(id, { values, files }, redraw) {
  const answers = await call("answers.list", {});
  const shown = new Map(values);
  const putValue = (/** @type {Record<string, any>} */ { key, value }) =>
    call("scripts.putValue", { id, key, value, was: shown.get(key) ?? null }).then(redraw);
  const valueForm = form(
    [
      { name: "key", label: "Key" },
      { name: "value", label: "Value, as JSON", type: "lines" },
    ],
    "Set the value",
    putValue,
  );
  /** @param {[string, string]} entry */
  const valueRow = ([key, value]) => {
    const edit = () => {
      valueForm.key.value = key;
      Object.assign(valueForm.value, { value }).focus();
    };
    return [
      key,
      make("code", {}, value.slice(0, 80)),
      row(
        button("Edit", edit),
        button("Delete", () => putValue({ key, value: null }), `Delete ${key}?`),
      ),
    ];
  };
  /** @param {string} path */
  const fileRow = (path) => {
    const download = async () =>
      saveFile(
        path.replace(/.*\//, ""),
        Uint8Array.fromBase64((await call("files.read", { id, path })).data),
      );
    return [
      path,
      row(
        button("Save", download),
        button("Delete", () => call("files.delete", { id, path }).then(redraw), `Delete ${path}?`),
      ),
    ];
  };
  return [
    card(
      titled("Permissions"),
      answersTable(
        answers.filter((/** @type {any} */ { owner }) => owner === id),
        redraw,
      ),
    ),
    card(
      titled("Values"),
      values.length && table(["Key", "Value", ""], values.slice(0, 1000).map(valueRow)),
      valueForm,
    ),
    card(titled("Files"), files.length ? table(["Path", ""], files.map(fileRow)) : faint("It has none.")),
  ];
}

/** @param {any} script */
async function scriptPage(script) {
  const { id, name, source } = script;
  const stored = await call("scripts.read", { id });
  // Only this part is redrawn, so that unsaved text in the editor and the settings stays.
  const data = make("div", { className: "stack" });
  /** @type {() => Promise<void>} */
  const redraw = async () => void fill(data, await dataCards(id, await call("scripts.read", { id }), redraw));
  fill(data, await dataCards(id, stored, redraw));
  /** @param {{heading: string, items: string[]}} section */
  const accessLine = ({ heading, items }) => make("p", {}, make("b", {}, `${heading}: `), items.join("; "));
  return page(
    name,
    card(faint(`From ${source}`), stored.access.map(accessLine)),
    card(settingsForm(script)),
    data,
    card(editor(id, stored.code, stored.revision)),
  );
}

/** @type {import("./main.js").Section} */
export async function scripts({ path: [wanted], redraw }) {
  if (wanted === "new") return page("New script", card(editor("", TEMPLATE)));
  const { language } = navigator;
  /** @type {[any[], Awaited<ReturnType<typeof status>>]} */
  const [all, browser] = await Promise.all([call("scripts.list", { language }), status()]);
  const opened = all.find(({ id }) => id === wanted);
  if (opened) return scriptPage(opened);

  /** @param {any} script */
  const scriptCard = ({ id, name, version, description, enabled, problem, tokens, budget }) => {
    const update = async () => ((await call("scripts.update", { id })) ? redraw() : "It stays as it is.");
    const trouble = browser?.scripts?.find((script) => script.id === id)?.problem ?? problem;
    return card(
      titled(
        name,
        make("a", { href: address("scripts", id) }, "Details"),
        button("Update", update),
        button(
          "Remove",
          () => call("scripts.remove", { id }).then(redraw),
          `Remove ${name}? Its conversations, files and values stay.`,
        ),
        switchFor(name, enabled, (on) => call("scripts.change", { id, enabled: on })),
      ),
      description && make("p", {}, description),
      faint([version && `Version ${version}`, spentToday(tokens, budget)].filter(Boolean).join(" · ")),
      trouble && make("p", { className: "problem" }, trouble),
    );
  };
  const add = (/** @type {object} */ values) => call("scripts.add", { ...values, language }).then(redraw);
  const adding = form([{ name: "url", label: "Address of a .user.js file" }], "Install", add);
  return page(
    "Scripts",
    all.map(scriptCard),
    card(titled("Add a script", make("a", { href: "#scripts/new" }, "Write a new one")), adding),
  );
}
