// Shared by the benchmarks that have no targets. They run against features.mjs.

const report = (result) => fetch("/result", { method: "POST", body: JSON.stringify(result) });
const middle = (numbers) => numbers.sort((a, b) => a - b)[numbers.length >> 1];

/** Reports the median of `times` runs. */
async function time(name, times, work) {
  const spent = [];
  for (let i = 0; i < times; i++) {
    const start = performance.now();
    await work(i);
    spent.push(performance.now() - start);
  }
  await report({ name, ms: middle(spent) });
}

/** Runs the parts that ?run= names, or all, once the new browser has settled. */
async function runParts(parts) {
  const asked = new URLSearchParams(location.search).get("run");
  await new Promise((resolve) => setTimeout(resolve, 5000));
  for (const name of asked ? asked.split(",") : Object.keys(parts)) {
    await parts[name]().catch((error) => report({ name: `${name} failed: ${error.message}`, ms: 0 }));
  }
  await report({ name: "end" });
}

Object.assign(globalThis, { report, middle, time, runParts });
