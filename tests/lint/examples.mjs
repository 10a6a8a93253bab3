// Lints the example scripts and checks them against catagent.d.ts. A script is the body of a function, with
// top-level `await` and `return`, which neither tool accepts. So each one is checked as a wrapped copy.

import { spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

const examples = join(import.meta.dirname, "../../examples");
const folder = mkdtempSync(join(tmpdir(), "catagent-examples-"));
const copies = readdirSync(examples, { recursive: true })
  .filter((name) => name.endsWith(".js"))
  .map((name) => {
    const copy = join(folder, basename(name));
    writeFileSync(copy, `export default async function () {${readFileSync(join(examples, name), "utf8")}\n}`);
    return copy;
  });
copyFileSync(join(examples, "catagent.d.ts"), join(folder, "catagent.d.ts"));
writeFileSync(join(folder, "libraries.d.ts"), "declare const Papa: any;");
const compilerOptions = {
  checkJs: true,
  noEmit: true,
  strict: false,
  strictNullChecks: true,
  target: "esnext",
  types: [],
};
writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));

const checks = [
  ["tsc", "-p", "."],
  ["biome", "lint", "--error-on-warnings", "--skip=performance/useDomNodeTextContent", ...copies],
];
const failed = checks.filter(
  ([tool, ...rest]) => spawnSync(tool, rest, { cwd: folder, stdio: "inherit" }).status !== 0,
);
rmSync(folder, { recursive: true });
process.exit(failed.length);
