import { call } from "../host.js";
import { count, make } from "../view.js";
import {
  address,
  button,
  card,
  faint,
  folded,
  form,
  page,
  switchFor,
  table,
  titled,
  when,
} from "./controls.js";

/**
 * @param {any} task The one to change, if any.
 * @param {[string, string][]} models
 * @param {() => Promise<void>} redraw
 */
function taskForm(task, models, redraw) {
  /** @type {[string, string][]} Without this choice, the form would switch the task to the default model. */
  const removed =
    task?.modelId && !models.some(([id]) => id === task.modelId)
      ? [[task.modelId, `${task.modelId} (removed)`]]
      : [];
  /** @type {import("./controls.js").Field[]} */
  const ofTurn = [
    { name: "prompt", label: "Prompt", type: "lines", value: task?.prompt },
    {
      name: "modelId",
      label: "Model",
      choices: [["", "The default"], ...models, ...removed],
      value: task?.modelId,
    },
  ];
  /** @type {import("./controls.js").Field[]} */
  const fields = [
    { name: "name", label: "Name", value: task?.name },
    {
      name: "crontab",
      label: "When",
      value: task?.crontab,
      hint: "Minute, hour, day, month and weekday. `15 7 * * 1-5` is 07:15 on weekdays.",
    },
    ...(task?.mode === "event" ? [] : ofTurn),
    { name: "notify", label: "Show a notification", type: "checkbox", value: task?.notify },
  ];
  /** @type {(values: object, edited: object) => Promise<unknown>} */
  const save = (values, edited) =>
    task
      ? call("task.update", { id: task.id, patch: edited })
      : call("task.create", { options: { ...values, mode: "internal", skills: "auto" } });
  return form(fields, "Save the task", (values, edited) => save(values, edited).then(redraw));
}

/**
 * @param {string} id
 * @param {string} owner
 */
async function historyTable(id, owner) {
  /** @type {any[]} */
  const runs = await call("tasks.history", { id });
  const rows = runs.map(({ starttime, endtime, status, error, conversation, tokens }) => [
    when(starttime),
    endtime && `${Math.round((endtime - starttime) / 1000)} s`,
    error ? make("span", { className: "problem" }, error) : status,
    count(tokens),
    conversation && make("a", { href: address("conversations", owner, conversation) }, "Conversation"),
  ]);
  return runs.length
    ? table(["Started", "Took", "Outcome", "Tokens", ""], rows)
    : faint("It has not run yet.");
}

/** @type {import("./main.js").Section} */
export async function tasks({ redraw }) {
  const [all, known] = await Promise.all([call("tasks.describe", {}), call("models.describe", {})]);
  const models = known.models.map((/** @type {any} */ { id, name }) => [id, name]);
  /** @param {any} entry */
  const taskCard = ({ task, owner, ownerName }) => {
    const { id, name, crontab, enabled, nextruntime, lastRunError } = task;
    return card(
      titled(
        name,
        button("Run now", () => call("task.runNow", { id }).then(() => "It has started.")),
        button("Remove", () => call("task.remove", { id }).then(redraw), `Remove ${name} with its history?`),
        switchFor(name, enabled, (on) => call("task.update", { id, patch: { enabled: on } }).then(redraw)),
      ),
      faint([ownerName, crontab, nextruntime && `next ${when(nextruntime)}`].filter(Boolean).join(" · ")),
      lastRunError && make("p", { className: "problem" }, lastRunError),
      folded("History", () => historyTable(id, owner)),
      folded("Edit", () => taskForm(task, models, redraw)),
    );
  };
  const note = faint(
    "Tasks fire while a browser with catagent is open. Times that were missed become one run.",
  );
  return page(
    "Tasks",
    note,
    all.map(taskCard),
    card(titled("Add a task"), taskForm(undefined, models, redraw)),
  );
}
