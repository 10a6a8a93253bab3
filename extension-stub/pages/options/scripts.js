import { call, status } from "../host.js";
import { fill, make, problemText, spentToday } from "../view.js";
import {
  button,
  card,
  cardHeader,
  faint,
  form,
  hashFor,
  page,
  readBudget,
  row,
  saveFile,
  switchFor,
  table,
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
  /** @param {Record<string, string>} values */
  const save = async ({ code = "" }) => {
    const saved = await call("scripts.save", { id, revision, code });
    revision = saved?.revision;
    if (saved && !id) location.hash = hashFor("scripts", saved.id);
    return saved && ["Saved.", ...saved.warnings].join(" ");
  };
  return form(
    [{ name: "code", label: "Source", type: "lines", value: code, more: { rows: 22 } }],
    "Save the source",
    save,
  );
}

/** @param {FromHost.ListedScript} script */
function settingsForm({ id, budget, common_files, trusted }) {
  /** @param {Record<string, any>} edited */
  const save = async (edited) => {
    if ("budget" in edited) edited.budget = readBudget(edited.budget);
    await call("scripts.change", { id, ...edited });
    return "Saved.";
  };
  /** @type {import("./controls.js").Field[]} */
  const fields = [
    { name: "budget", label: "Tokens a day", value: budget, hint: "Leave this empty for no limit." },
    {
      name: "common_files",
      label: "Use the common workspace",
      type: "checkbox",
      value: common_files,
      hint: "All scripts with this setting share the same files. Attachments stay separate.",
    },
    {
      name: "trusted",
      label: "Trust it",
      type: "checkbox",
      value: trusted,
      hint: "The script may use any site, tab or tool without asking you first.",
    },
  ];
  return form(fields, "Save the settings", (_, edited) => save(edited));
}

/**
 * The cards with a script's permissions, values and files.
 * @param {string} id
 * @param {FromHost.ScriptDetails} stored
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
      cardHeader("Permissions"),
      answersTable(
        answers.filter(({ owner }) => owner === id),
        redraw,
      ),
    ),
    card(
      cardHeader("Values"),
      values.length && table(["Key", "Value", ""], values.slice(0, 1000).map(valueRow)),
      valueForm,
    ),
    card(
      cardHeader("Files"),
      files.length ? table(["Path", ""], files.map(fileRow)) : faint("This script has no files."),
    ),
  ];
}

/** @param {FromHost.ListedScript} script */
async function scriptPage(script) {
  const { id, name, source } = script;
  const stored = await call("scripts.read", { id });
  // Only this part is redrawn, so that unsaved text in the editor and the settings stays.
  const data = make("div", { className: "stack" });
  /** @type {() => Promise<void>} */
  const redraw = async () => void fill(data, await dataCards(id, await call("scripts.read", { id }), redraw));
  fill(data, await dataCards(id, stored, redraw));
  /** @param {FromHost.Section} section */
  const accessLine = ({ heading, items = [] }) =>
    make("p", {}, make("b", {}, `${heading}: `), items.join("; "));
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
  const [all, browser] = await Promise.all([call("scripts.list", { language }), status()]);
  const opened = all.find(({ id }) => id === wanted);
  if (opened) return scriptPage(opened);

  /** @param {FromHost.ListedScript} script */
  const scriptCard = ({ id, name, version, description, enabled, problem, tokens, budget }) => {
    const update = async () =>
      (await call("scripts.update", { id })) ? redraw() : "No update was installed.";
    const trouble = browser?.scripts?.find((script) => script.id === id)?.problem ?? problem;
    return card(
      cardHeader(
        name,
        make("a", { href: hashFor("scripts", id) }, "Details"),
        button("Update", update),
        button(
          "Remove",
          () => call("scripts.remove", { id }).then(redraw),
          `Remove ${name}? Its conversations, files and values will be kept.`,
        ),
        switchFor(name, enabled, (on) => call("scripts.change", { id, enabled: on })),
      ),
      description && make("p", {}, description),
      faint([version && `Version ${version}`, spentToday(tokens, budget)].filter(Boolean).join(" · ")),
      problemText(trouble),
    );
  };
  /** @param {Record<string, string>} values */
  const add = ({ url = "" }) => call("scripts.add", { url, language }).then(redraw);
  const adding = form([{ name: "url", label: "Address of a .user.js file" }], "Install", add);
  return page(
    "Scripts",
    all.map(scriptCard),
    card(cardHeader("Add a script", make("a", { href: "#scripts/new" }, "Write a new one")), adding),
  );
}
