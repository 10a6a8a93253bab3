import { call } from "../host.js";
import { button, card, faint, page, table } from "./controls.js";

/**
 * @param {FromHost.ListedPermission[]} answers
 * @param {() => Promise<void>} redraw
 */
export function answersTable(answers, redraw) {
  if (!answers.length) return faint("No answers are remembered.");
  const rows = answers.map((answer) => [
    answer.name,
    `${answer.allowed ? "may" : "may not"} ${answer.text}`,
    button("Revoke", () => call("answers.revoke", answer).then(redraw)),
  ]);
  return table(["Who", "Answer", ""], rows);
}

/** @type {import("./main.js").Section} */
export async function permissions({ redraw }) {
  const note = faint(
    "These are the permissions that you chose to always allow or deny. If you revoke one, you will be asked again.",
  );
  return page("Permissions", note, card(answersTable(await call("answers.list", {}), redraw)));
}
