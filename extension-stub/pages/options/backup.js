import { call } from "../host.js";
import { fill, make, withCode } from "../view.js";
import { base64Of, button, card, cardHeader, faint, form, page, row, saveFile } from "./controls.js";

/**
 * @param {string[]} lines
 * @param {string} [className]
 */
const items = (lines, className = "") => lines.map((line) => make("li", { className }, withCode(line)));

/** @param {HostResult<"setup.import">["entries"][number]} entry */
const entryOf = ({ title, details = [], warnings = [] }) =>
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
        notImported("Not imported", [...(done.failures ?? []), ...done.leftOut]),
      );
    };
    fill(
      preview,
      entries.map(entryOf),
      notImported("Left out", leftOut),
      notes.map((note) => faint(withCode(note))),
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
      cardHeader("Export", button("Save a backup", save)),
      faint(
        "A backup contains your scripts, skills, conversations, files and settings. API keys and other secrets are not included.",
      ),
    ),
    card(
      cardHeader("Import"),
      form(
        [
          {
            name: "file",
            label: "A backup of catagent or ScriptCat",
            type: "file",
            more: { accept: ".zip", onchange: () => fill(preview) },
          },
        ],
        "Preview the import",
        look,
      ),
      preview,
    ),
  );
}
