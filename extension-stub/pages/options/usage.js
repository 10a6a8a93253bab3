import { call } from "../host.js";
import { count, dollars, make } from "../view.js";
import { address, card, faint, page, row, select, table } from "./controls.js";

/** @typedef {{owner: string, day: string, model: string, inputTokens: number, outputTokens: number, cost: number}} Used */

const COLOURS = ["#3d7edb", "#e08a2e", "#3aa675", "#c65aa3", "#8a6fd1", "#c9b037", "#4bb3c4", "#8a919b"];

/** @type {(records: Used[], field: "inputTokens" | "outputTokens" | "cost") => number} */
const total = (records, field) => records.reduce((sum, record) => sum + record[field], 0);
/** @param {Used[]} records */
const tokens = (records) => total(records, "inputTokens") + total(records, "outputTokens");

/** @type {import("./main.js").Section} */
export async function usage({ path: [period = "30", by = "owner"] }) {
  /** @type {{records: Used[], names: Record<string, string>}} */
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
    return date.toLocaleDateString("sv"); // As 2027-01-31.
  }).reverse();
  /** @type {(some: Used[], day: string) => number} */
  const on = (some, day) => tokens(some.filter((record) => record.day === day));
  const highest = Math.max(...days.map((day) => on(records, day)));

  /** @type {(element: HTMLElement, style: object) => HTMLElement} */
  const styled = (element, style) => Object.assign(element.style, style) && element;
  /** @param {string} day */
  const bar = (day) => {
    const pieces = groups.map(({ name, own, colour }) =>
      styled(make("div", { title: `${day}, ${name}: ${count(on(own, day))} tokens` }), {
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
  const rows = groups.map(({ name, own, colour }) => [
    row(styled(make("span", { className: "swatch" }), { background: colour }), name),
    count(total(own, "inputTokens")),
    count(total(own, "outputTokens")),
    dollars(total(own, "cost")),
  ]);
  const go = (/** @type {string[]} */ ...parts) => location.assign(address("usage", ...parts));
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
            faint(`${count(highest)} tokens a day`),
            chart,
            row(make("span", { className: "faint grow" }, days[0]), faint("Today")),
          ),
          card(
            table([by === "model" ? "Model" : "Script", "Tokens in", "Tokens out", "Cost"], rows),
            faint("Costs are estimates, and leave out models whose price is not known."),
          ),
        ]
      : faint("Nothing was used in this period."),
  );
}
