import { call } from "../host.js";
import { fill, make } from "../view.js";
import { base64Of, button, card, faint, form, page, row, saveFile, titled } from "./controls.js";

/**
 * @param {string[]} lines
 * @param {string} [className]
 */
const items = (lines, className = "") => lines.map((line) => make("li", { className }, line));

/** @param {{title: string, details: string[], warnings: string[]}} entry */
const entryOf = ({ title, details, warnings }) =>
  make("div", {}, make("b", {}, title), make("ul", {}, items(details), items(warnings, "problem")));

/** @type {(title: string, lines: string[]) => HTMLElement | 0} */
const notImported = (title, lines) => lines.length && entryOf({ title, details: lines, warnings: [] });

/** @type {import("./main.js").Section} */
export async function backup() {
  const preview = make("div", { className: "stack" });

  /** @param {Record<string, File>} values */
  const look = async ({ file }) => {
    fill(preview);
    const data = await base64Of(file);
    const { entries, leftOut, notes, digest } = await call("setup.import", { data, confirmed: false });
    const confirm = async () => {
      const done = await call("setup.import", { data, confirmed: true, previewed: digest });
      fill(
        preview,
        make("p", {}, done.summary),
        notImported("Not imported", [...done.failures, ...done.leftOut]),
      );
    };
    fill(
      preview,
      entries.map(entryOf),
      notImported("Left out", leftOut),
      notes.map((/** @type {string} */ note) => faint(note)),
      entries.length ? row(button("Import these", confirm)) : make("p", {}, "There is nothing to import."),
    );
  };
  const save = async () =>
    saveFile(
      `catagent-${new Date().toLocaleDateString("sv")}.zip`,
      Uint8Array.fromBase64(await call("setup.export", {})),
    );
  return page(
    "Backup",
    card(
      titled("Export", button("Save a backup", save)),
      faint(
        "It holds your scripts, skills, conversations, files and settings, and nothing from your keyring.",
      ),
    ),
    card(
      titled("Import"),
      form(
        [
          {
            name: "file",
            label: "A backup of catagent or ScriptCat",
            type: "file",
            more: { accept: ".zip", onchange: () => fill(preview) },
          },
        ],
        "Look inside",
        look,
      ),
      preview,
    ),
  );
}
