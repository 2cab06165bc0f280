// Opens pages of `tilerules view` in Chromium: `npm ci && npm test`, after `cargo build`.
// TILERULES and CHROMIUM name the two programs, if they are not in the usual places.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const project = fileURLToPath(new URL("../..", import.meta.url));
const binary = process.env.TILERULES ?? resolve(project, "target/debug/tilerules");
const scratch = mkdtempSync(join(tmpdir(), "tilerules-"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
});
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

export const DOT = "examples/dot/mapped.mlir";
export const MATVEC = "examples/matvec/mapped.mlir";
export const KING = "tests/fixtures/same/dot.king_3x3/mapped.mlir";
export const MERGED = "tests/fixtures/refused/dot.merged/mapped.mlir";
export const SYSTOLIC = "examples/systolic/mapped.mlir";
/** Under a target it gets rewrites, new routes, moved operations and a token. */
export const CLOCK_FACE = "tests/fixtures/ordering/clock_face/mapped.mlir";
export const TWO_KERNELS = "tests/fixtures/corrected/two_kernels.mesh_4x4/mapped.mlir";
export const LATENCY = "tests/fixtures/corrected/dot.latency";
export const LATE_PROGRAM = [`${LATENCY}/mapped.mlir`, "--program", `${LATENCY}/faulty.yaml`];

export const WIDE = { width: 1280, height: 800 };
export const NARROW = { width: 390, height: 800 };

const tilerules = (...args) => execFileSync(binary, args, { cwd: project, stdio: "pipe" });

/** Writes `edit` of a file's text to a scratch file, and returns that file's path. */
export function edited(path, name, edit) {
  const [text, copy] = [readFileSync(resolve(project, path), "utf8"), join(scratch, name)];
  assert.notEqual(edit(text), text, `the edit of ${path} changes nothing`);
  writeFileSync(copy, edit(text));
  return copy;
}

/** Generates a program in a folder of its own, and returns the path of its YAML. */
export function generated(...generateArguments) {
  const folder = mkdtempSync(join(scratch, "out-"));
  tilerules("generate", ...generateArguments, "-o", folder);
  return join(folder, "tmp-generated-instructions.yaml");
}

/** The arguments that show the dot product with an edit of its own program. */
export const withEditedProgram = (name, edit) => [DOT, "--program", edited(generated(DOT), name, edit)];

/** Runs `body` on the page for these arguments. The page must log nothing and request nothing. */
export function pageTest(name, viewArguments, body, viewport = WIDE) {
  test(name, async (context) => {
    const file = join(scratch, "page.html");
    tilerules("view", ...viewArguments, "-o", file);
    const page = await browser.newPage({ viewport });
    context.after(() => page.close());
    const [url, complaints] = [pathToFileURL(file).href, []];
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("request", (request) => request.url() === url || complaints.push(request.url()));
    await page.goto(url);
    await body(page);
    assert.deepEqual(complaints, []);
  });
}

/** One `data-` attribute of each match. */
export const each = (page, selector, key) => page.$$eval(selector, (nodes, key) => nodes.map((node) => node.dataset[key]), key);
export const count = (page, selector) => page.locator(selector).count();
export const litTiles = async (page) => (await each(page, ".tile.lit", "tile")).sort();
export const litIds = async (page) => (await each(page, "#schedule .lit", "id")).sort();
export const says = async (page, selector, pattern) => assert.match(await page.textContent(selector), pattern);
export const unitData = (page) => page.$eval("#data", (node) => JSON.parse(node.textContent).units[0]);

/** Types into an empty search box, key by key, and presses Enter. */
export async function search(page, text) {
  for (const key of ["Escape", "/"]) await page.keyboard.press(key);
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
}
