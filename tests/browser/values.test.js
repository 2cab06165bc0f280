// The values of the selected instruction, where arrays are bound.

import assert from "node:assert/strict";
import { DOT, KING, NARROW, SYSTOLIC, WIDE, count, edited, pageTest, search } from "./harness.js";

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

/** The numbers that reach beyond the side of their pane. */
const cutOff = (page) => page.$eval(".firings", (pane) => [...pane.querySelectorAll("td")]
  .filter((cell) => cell.getBoundingClientRect().right > pane.getBoundingClientRect().left + pane.clientWidth + 1)
  .map((cell) => cell.textContent));

const longNumbers = edited("examples/systolic/bindings.yaml", "long.yaml", (text) => text.replace(/(?<=[[,] ?)-?\d+(?=[,\]])/g, "-1234567891"));
for (const viewport of [WIDE, NARROW]) {
  for (const [form, flags] of [["table", []], ["list", ["--bindings", longNumbers]]]) {
    pageTest(`no number of a ${form} of values is cut off at ${viewport.width} px`, [SYSTOLIC, ...flags], async (page) => {
      await search(page, "11");
      assert.equal(await count(page, ".firings.listed"), Number(form === "list"));
      assert.ok(await page.isVisible('.firings [data-column="result"]'));
      assert.deepEqual(await cutOff(page), []);
    }, viewport);
  }
}

pageTest("without arrays there are no values", [KING], async (page) => {
  await search(page, "%0");
  assert.equal(await count(page, "#detail .story"), 1);
  assert.equal(await count(page, "#detail .firings"), 0);
});
