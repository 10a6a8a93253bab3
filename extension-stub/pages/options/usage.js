import { call } from "../host.js";
import { costText, formatNumber, make, spentToday, tokenText } from "../view.js";
import { card, cardHeader, faint, form, hashFor, page, readBudget, row, select, table } from "./controls.js";

/** @typedef {FromHost.UsageReport["records"][number]} Used */

const COLOURS = ["#3d7edb", "#e08a2e", "#3aa675", "#c65aa3", "#8a6fd1", "#c9b037", "#4bb3c4", "#8a919b"];

/** @type {(records: Used[], field: "inputTokens" | "outputTokens" | "cost" | "estimatedTokens" | "unpricedTokens") => number} */
const total = (records, field) => records.reduce((sum, record) => sum + record[field], 0);
/** @param {Used[]} records */
const tokens = (records) => total(records, "inputTokens") + total(records, "outputTokens");

async function budgetCard() {
  const { budget, used } = await call("tasks.budget", {});
  /** @param {Record<string, string>} given */
  const save = async (given) => {
    await call("tasks.setBudget", { budget: readBudget(given.budget ?? "") });
    return "Saved.";
  };
  const hint =
    "Leave this empty for no limit. Each script has its own budget, which you can set under Scripts.";
  return card(
    cardHeader("Budget for your tasks and skills"),
    faint(
      `Your scheduled tasks, and skills that call a model for you, have used ${spentToday(used, budget)}.`,
    ),
    form([{ name: "budget", label: "Tokens a day", value: budget, hint }], "Save", save),
  );
}

/** @type {import("./main.js").Section} */
export async function usage({ path: [period = "30", by = "owner"] }) {
  const { records, names } = await call("setup.usage", { days: Number(period) });
  const groups = [...Map.groupBy(records, (record) => (by === "model" ? record.model : record.owner))]
    .sort(([, a], [, b]) => tokens(b) - tokens(a))
    .map(([key, own], index) => ({
      name: (by !== "model" && names[key]) || key,
      own,
      colour: COLOURS[Math.min(index, COLOURS.length - 1)],
    }));
  const days = Array.from({ length: Number(period) }, (_, back) => {
    const date = new Date();
    date.setDate(date.getDate() - back);
    return date.toLocaleDateString("sv"); // The Swedish format is 2027-01-31.
  }).reverse();
  /** @type {(some: Used[], day: string) => number} */
  const on = (some, day) => tokens(some.filter((record) => record.day === day));
  const highest = Math.max(...days.map((day) => on(records, day)));

  /** @type {(element: HTMLElement, style: object) => HTMLElement} */
  const styled = (element, style) => Object.assign(element.style, style) && element;
  /** @param {string} day */
  const bar = (day) => {
    const pieces = groups.map(({ name, own, colour }) =>
      styled(make("div", { title: `${day}, ${name}: ${formatNumber(on(own, day))} tokens` }), {
        height: `${(100 * on(own, day)) / highest}%`,
        background: colour,
      }),
    );
    return make("div", {}, pieces);
  };
  const chart = make(
    "div",
    { className: "chart", role: "img", "aria-label": "Tokens by day. The table below has the totals." },
    days.map(bar),
  );
  const rows = groups.map(({ name, own, colour }) => {
    const estimated = total(own, "estimatedTokens") > 0;
    return [
      row(styled(make("span", { className: "swatch" }), { background: colour }), name),
      tokenText(total(own, "inputTokens"), estimated),
      tokenText(total(own, "outputTokens"), estimated),
      costText(total(own, "cost"), { estimated, unpriced: total(own, "unpricedTokens") > 0 }),
    ];
  });
  const go = (/** @type {string[]} */ ...parts) => location.assign(hashFor("usage", ...parts));
  return page(
    "Usage",
    row(
      select(
        "Period",
        [
          ["7", "Last 7 days"],
          ["30", "Last 30 days"],
          ["90", "Last 90 days"],
        ],
        period,
        (chosen) => go(chosen, by),
      ),
      select(
        "Grouping",
        [
          ["owner", "By script"],
          ["model", "By model"],
        ],
        by,
        (chosen) => go(period, chosen),
      ),
    ),
    records.length
      ? [
          card(
            faint(`${formatNumber(highest)} tokens a day`),
            chart,
            row(make("span", { className: "faint grow" }, days[0]), faint("Today")),
          ),
          card(
            table([by === "model" ? "Model" : "Script", "Tokens in", "Tokens out", "Cost"], rows),
            faint(
              "Costs come from list prices. “About” means that a provider did not report the usage of every request.",
            ),
          ),
        ]
      : faint("Nothing was used in this period."),
    await budgetCard(),
  );
}
