// Tests the page of `tilerules view` in Chromium: `npm ci && npm test`, after `cargo build`.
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

const DOT = "examples/dot/mapped.mlir";

// Runs `body` on the page for these arguments. The page must log nothing and request nothing.
function pageTest(name, viewArguments, body) {
  test(name, async () => {
    const file = join(scratch, "page.html");
    execFileSync(binary, ["view", ...viewArguments, "-o", file], { cwd: project, stdio: "pipe" });
    const page = await browser.newPage();
    const [url, complaints] = [pathToFileURL(file).href, []];
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("request", (request) => request.url() === url || complaints.push(request.url()));
    await page.goto(url);
    await body(page);
    assert.deepEqual(complaints, []);
    await page.close();
  });
}

const each = (page, selector, key) => page.$$eval(selector, (nodes, key) => nodes.map((it) => it.dataset[key]), key);
const count = (page, selector) => page.locator(selector).count();

pageTest("the array is drawn north up, with the whole schedule", [DOT], async (page) => {
  assert.match(await page.textContent("#verdict"), /the check holds/);
  assert.equal(await count(page, ".tile"), 16);
  const corner = (tile) => page.locator(`[data-tile="${tile}"]`).boundingBox();
  const [origin, north, east] = [await corner("0,0"), await corner("0,1"), await corner("1,0")];
  assert.ok(north.y < origin.y && east.x > origin.x);
  assert.match(await page.textContent("#summary"), new RegExp(` ${await count(page, "#schedule .instruction")} instructions`));
});

pageTest("the arrow keys and the slider step through the slots", [DOT], async (page) => {
  const isShown = async (slot) => {
    assert.equal(await page.textContent("#slot-label"), `slot ${slot} of II 5`);
    const inTable = await each(page, `#schedule td[data-slot="${slot}"] .instruction`, "id");
    assert.deepEqual(await each(page, "#array .instruction", "id"), inTable);
  };
  await page.keyboard.press("ArrowLeft");
  await isShown(4);
  await page.keyboard.press("ArrowRight");
  await isShown(0);
  await page.locator("#slot").fill("3");
  await isShown(3);
  assert.ok((await count(page, ".word")) > 0 && (await count(page, ".tile .register")) > 0);
});

pageTest("a click lights the value's route beside its story and its line", [DOT], async (page) => {
  await page.click('#schedule [data-id="290001"]');
  const lit = await each(page, ".tile.lit", "tile");
  assert.deepEqual(lit.sort(), ["1,1", "1,2", "2,2"]);
  assert.match(await page.textContent("#detail .story"), /sends it from \$1 to SOUTH/);
  assert.match(await page.textContent("#detail .mlir"), /^%32 = "neura.data_mov"/);
  await page.keyboard.press("Escape");
  assert.equal(await count(page, ".lit"), 0);
});

pageTest("an id or an SSA name is found", [DOT], async (page) => {
  for (const [wanted, title] of [["%35", /DATA_MOV 23 \(%35\)/], ["37", /GRANT_PREDICATE 37/], ["%999", /Nothing here/]]) {
    await page.fill("#search", wanted);
    assert.match(await page.textContent("#detail"), title);
  }
});

const latency = "tests/fixtures/corrected/dot.latency";
pageTest("a foreign program's findings are marked in place", [`${latency}/mapped.mlir`, "--program", `${latency}/faulty.yaml`], async (page) => {
  assert.ok((await each(page, "#schedule .instruction.error", "id")).includes("21"));
  await page.locator("#findings summary").first().click();
  assert.match(await page.textContent("#detail h2"), /LOAD 21/);
  assert.equal(await count(page, '#array .instruction.error[data-id="21"]'), 1);
});

pageTest("a broken route still gives a page", ["tests/fixtures/refused/dot.merged/mapped.mlir"], async (page) => {
  await page.locator("#findings summary").first().click();
  assert.match(await page.textContent("#detail .story"), /It has no route/);
});

pageTest("removed tiles are drawn as such", ["tests/fixtures/same/dot.holes_4x4/mapped.mlir"], async (page) => {
  assert.deepEqual(await each(page, ".tile.removed", "tile"), ["1,1", "2,2"]);
});

pageTest("each unit can be chosen", ["tests/fixtures/corrected/two_kernels.mesh_4x4/mapped.mlir"], async (page) => {
  const first = await page.textContent("#title");
  await page.selectOption("#unit", { index: 1 });
  assert.notEqual(await page.textContent("#title"), first);
});

const markup = "</script><img src=x onerror=console.log(1)>";
const marked = join(scratch, "<b>k.mlir");
writeFileSync(marked, readFileSync(resolve(project, DOT), "utf8").replace("dfg_id = 23 ", `note = "${markup}", dfg_id = 23 `));
pageTest("text from the input stays text", [marked], async (page) => {
  await page.fill("#search", "%35");
  assert.ok((await page.textContent("#detail .mlir")).includes(markup));
  assert.equal(await count(page, "img, #detail b"), 0);
});

pageTest("the colours follow the system's theme", [DOT], async (page) => {
  const background = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  };
  assert.notEqual(await background("light"), await background("dark"));
});
