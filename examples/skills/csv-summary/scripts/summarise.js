// ==SkillScript==
// @name        summarise_csv
// @description Count, sum, mean and range of each numeric column, and the commonest values of the others
// @param       path string [required] The file's path in the workspace
// @param       by string A column to group the rows by
// @grant       CAT.agent.opfs
// @require     https://cdn.jsdelivr.net/npm/papaparse@5.7.2/papaparse.min.js#sha256=d2009fd09efaec312e3174c4b6c91ea9b6bf7896cab171de79794d535cb1910a
// @timeout     60
// ==/SkillScript==

const MOST_GROUPS = 50;

const { content } = await CAT.agent.opfs.read(args.path);
const { data: rows, meta } = Papa.parse(content, {
  header: true,
  skipEmptyLines: "greedy",
  transformHeader: (name) => name.trim(),
  transform: (cell) => cell.trim(),
});

function describe(cells) {
  const numbers = cells.map(Number);
  if (!cells.length || !numbers.every(Number.isFinite)) {
    const counts = [...Map.groupBy(cells, (cell) => cell)].map(([cell, alike]) => [cell, alike.length]);
    return { count: cells.length, distinct: counts.length, commonest: counts.sort((a, b) => b[1] - a[1]).slice(0, 5) };
  }
  numbers.sort((a, b) => a - b);
  const sum = Number(numbers.reduce((total, number) => total + number).toPrecision(15));
  return { count: numbers.length, sum, mean: sum / numbers.length, min: numbers[0], max: numbers.at(-1) };
}

function summarise(some) {
  const columns = meta.fields.map((name) => [name, describe(some.map((row) => row[name]).filter(Boolean))]);
  return { rows: some.length, columns: Object.fromEntries(columns) };
}

if (!args.by) return summarise(rows);
if (!meta.fields.includes(args.by)) throw new Error(`Column "${args.by}" not found. The columns are: ${meta.fields.join(", ")}.`);
const groups = [...Map.groupBy(rows, (row) => row[args.by])];
if (groups.length > MOST_GROUPS) throw new Error(`"${args.by}" has ${groups.length} values, too many to group by.`);
return Object.fromEntries(groups.map(([name, some]) => [name, summarise(some)]));
