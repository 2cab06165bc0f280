// Programs that rules have repaired, or that use hardware of their own.

import assert from "node:assert/strict";
import { DOT, count, litTiles, pageTest, says, search } from "./harness.js";

const TINY = [DOT, "--target", "examples/rules/tiny.dl", "--bind", "arg0=0", "--bind", "arg1=16"];

pageTest("a repaired instruction is marked, and names its rule", TINY, async (page) => {
  await says(page, "#summary", /II 6 \(mapped at 5\) · 26 instructions, 7 repaired/);
  assert.equal(await count(page, "#schedule .repaired"), 7);
  await page.click('#schedule .instruction:has(.repaired):has-text("MUL")');
  await says(page, "#detail .changes", /through a register, to mend T1 \(examples\/rules\/tiny.dl:\d+\).*As mapped, MUL/);
  await says(page, "#detail .caveat", /story of the repaired mapping/);
  await page.click("#schedule .move:has(.repaired)");
  await says(page, "#detail .changes", /It is inserted/);
});

pageTest("a program that nothing has changed says nothing of repairs", [DOT], async (page) => {
  await search(page, "13");
  assert.equal(await count(page, ".repaired, .changes, .caveat"), 0);
});

pageTest("an express link is drawn past the tile between", ["examples/rules/express/mapped.mlir", "--rules", "examples/rules/express.dl"], async (page) => {
  await page.click('#schedule [data-id="23"]');
  assert.deepEqual(await litTiles(page), ["1,0", "3,0"]);
  assert.equal(await count(page, '.word.lit:not(.lost)[data-from="1,0"][data-to="3,0"]'), 1);
});

pageTest("a FIFO holds its value, and its moves have their opcodes", ["examples/rules/fifo.mlir", "--rules", "examples/rules/fifo.dl"], async (page) => {
  await page.click('#schedule [data-id="20000"]');
  await says(page, '#schedule [data-id="20000"]', /PUSH W → FIFO/);
  await says(page, ".register.lit", /^FIFO @1–2$/);
});

pageTest("a bus shows on every tile of its row", ["examples/rules/bus.test", "--kernel", "a_value_crosses_its_row_in_one_cycle", "--rules", "examples/rules/bus.dl"], async (page) => {
  await page.click('[data-tile="2,0"] .register');
  assert.equal(await count(page, '[data-tile$=",0"] .register.lit'), 4);
  assert.equal(await count(page, ".tile .register"), 4);
});

pageTest("a queue says how many iterations it holds", ["examples/rules/fifo.test", "--kernel", "holds_the_values_of_two_iterations", "--rules", "examples/rules/fifo.dl"], async (page) => {
  await says(page, '[data-tile="1,0"] .register', /^FIFO ×2$/);
});
