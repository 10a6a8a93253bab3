import { call } from "../host.js";
import { button, card, faint, page, table } from "./controls.js";

/**
 * @param {{name: string, allowed: boolean, text: string}[]} answers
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
    "These are the answers that you asked to have remembered. After you revoke one, you are asked again.",
  );
  return page("Permissions", note, card(answersTable(await call("answers.list", {}), redraw)));
}
