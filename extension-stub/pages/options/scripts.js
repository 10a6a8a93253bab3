import { call, status } from "../host.js";
import { make, spentToday } from "../view.js";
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
 */
function editor(id, code) {
  /** @param {object} values */
  const save = async (values) => {
    const saved = await call("scripts.save", { id, ...values });
    if (saved && !id) location.hash = address("scripts", saved.id);
    return saved && ["Saved.", ...saved.warnings].join(" ");
  };
  return form(
    [{ name: "code", label: "Source", type: "lines", value: code, more: { rows: 22 } }],
    "Save the source",
    save,
  );
}

/**
 * @param {any} script
 * @param {() => Promise<void>} redraw
 */
async function scriptPage({ id, name, source, budget, common_files, trusted }, redraw) {
  const [{ code, access, values, files }, answers] = await Promise.all([
    call("scripts.read", { id }),
    call("answers.list", {}),
  ]);

  /** @param {Record<string, any>} given */
  const saveSettings = async (given) => {
    const tokens = given.budget.replace(/[\s_]|,(?=\d{3}\b)/g, "");
    if (!/^\d{0,15}$/.test(tokens))
      throw complaint("budget", "Give a whole number of tokens, or nothing for no limit.");
    await call("scripts.change", { id, ...given, budget: tokens ? Number(tokens) : null });
    return "Saved.";
  };
  const settings = form(
    [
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
    ],
    "Save the settings",
    saveSettings,
  );

  const putValue = (/** @type {object} */ entry) => call("scripts.putValue", { id, ...entry }).then(redraw);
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
  /** @param {{heading: string, items: string[]}} section */
  const accessLine = ({ heading, items }) => make("p", {}, make("b", {}, `${heading}: `), items.join("; "));

  return page(
    name,
    card(faint(`From ${source}`), access.map(accessLine)),
    card(settings),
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
    card(editor(id, code)),
  );
}

/** @type {import("./main.js").Section} */
export async function scripts({ path: [wanted], redraw }) {
  if (wanted === "new") return page("New script", card(editor("", TEMPLATE)));
  const { language } = navigator;
  /** @type {[any[], Awaited<ReturnType<typeof status>>]} */
  const [all, browser] = await Promise.all([call("scripts.list", { language }), status()]);
  const opened = all.find(({ id }) => id === wanted);
  if (opened) return scriptPage(opened, redraw);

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
