import { call } from "../host.js";
import { formatNumber, make, problemText } from "../view.js";
import {
  button,
  card,
  cardHeader,
  collapsible,
  faint,
  form,
  formatTime,
  hashFor,
  page,
  switchFor,
  table,
} from "./controls.js";
import { choicesOf } from "./models.js";

/**
 * @param {FromHost.Task | undefined} task The task to edit, or undefined to add one.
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
      hint: "A cron schedule: minute, hour, day, month and weekday. For example, `15 7 * * 1-5` is 07:15 on weekdays.",
    },
    ...(task?.mode === "event" ? [] : ofTurn),
    { name: "notify", label: "Show a notification", type: "checkbox", value: task?.notify },
  ];
  /** @type {(values: object, edited: Record<string, unknown>) => Promise<FromHost.Task>} */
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
  const runs = await call("tasks.history", { id });
  const rows = runs.map(({ starttime, endtime, status, error, conversation, tokens }) => [
    formatTime(starttime),
    endtime && `${Math.round((endtime - starttime) / 1000)} s`,
    problemText(error) || status,
    formatNumber(tokens),
    conversation && make("a", { href: hashFor("conversations", owner, conversation) }, "Conversation"),
  ]);
  return runs.length
    ? table(["Started", "Took", "Outcome", "Tokens", ""], rows)
    : faint("It has not run yet.");
}

/** @type {import("./main.js").Section} */
export async function tasks({ redraw }) {
  const [all, known] = await Promise.all([call("tasks.describe", {}), call("models.describe", {})]);
  const models = choicesOf(known.models);
  /** @param {FromHost.ListedTask} entry */
  const taskCard = ({ task, owner, ownerName }) => {
    const { id, name, crontab, enabled, nextruntime, lastRunError } = task;
    return card(
      cardHeader(
        name,
        button("Run now", () => call("task.runNow", { id }).then(() => "It has started.")),
        button("Remove", () => call("task.remove", { id }).then(redraw), `Remove ${name} with its history?`),
        switchFor(name, enabled, (on) => call("task.update", { id, patch: { enabled: on } }).then(redraw)),
      ),
      faint(
        [ownerName, crontab, nextruntime && `next ${formatTime(nextruntime)}`].filter(Boolean).join(" · "),
      ),
      problemText(lastRunError),
      collapsible("History", () => historyTable(id, owner)),
      collapsible("Edit", () => taskForm(task, models, redraw)),
    );
  };
  const note = faint(
    "Tasks only run while a browser with catagent is open. A task that missed one or more runs is run once when the browser starts again.",
  );
  return page(
    "Tasks",
    note,
    all.map(taskCard),
    card(cardHeader("Add a task"), taskForm(undefined, models, redraw)),
  );
}
