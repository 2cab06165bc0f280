// The values of the selected instruction, where arrays are bound.

import assert from "node:assert/strict";
import { DOT, KING, count, pageTest, search } from "./harness.js";

const table = (page) => page.$$eval("#detail .firings tbody tr", (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

pageTest("an instruction shows its values, iteration by iteration", [DOT], async (page) => {
  await page.locator("#schedule [data-id]", { hasText: "MUL" }).first().click();
  const rows = await table(page);
  assert.deepEqual(rows.map(([iteration]) => Number(iteration)), [...Array(16).keys()]);
  for (const [, , first, second, product] of rows) assert.equal(Number(product), first * second + 0);
  assert.ok(rows.some((row) => row[4] !== "0"));
});

pageTest("a word that is not valid shows as absent", [DOT], async (page) => {
  await page.locator("#schedule [data-id]", { hasText: "RETURN" }).first().click();
  assert.equal(await count(page, "#detail .firings .absent"), 15);
});

pageTest("without arrays there are no values", [KING], async (page) => {
  await search(page, "%0");
  assert.equal(await count(page, "#detail .story"), 1);
  assert.equal(await count(page, "#detail .firings"), 0);
});
