// What the search finds: opcodes, arguments, and one result of several.

import assert from "node:assert/strict";
import { DOT, SYSTOLIC, edited, generated, litIds, litTiles, pageTest, says, search } from "./harness.js";

/** The heading of each match, as Enter steps through them. */
async function matches(page, text) {
  await search(page, text);
  const total = Number((await page.textContent("#detail")).match(/^1 of (\d+) matches/)?.[1] ?? 1);
  const headings = [];
  for (; headings.length < total; await page.keyboard.press("Enter")) headings.push(await page.textContent("#detail h2"));
  return headings.map((heading) => heading.split(" on tile")[0]).sort();
}

pageTest("an opcode finds its operations, and an id beside it picks one", [DOT], async (page) => {
  assert.deepEqual(await matches(page, "LOAD"), ["LOAD 21", "LOAD 22"]);
  assert.deepEqual(await matches(page, "load 22"), ["LOAD 22"]);
  assert.deepEqual(await matches(page, "DATA_MOV 23 (%35)"), ["DATA_MOV 23 (%35)"]);
  assert.deepEqual(await matches(page, "DATA_MOV 290001"), ["DATA_MOV 290001"]);
  await search(page, "NOT 22");
  await says(page, "#detail", /^Nothing here is called NOT 22/);
});

for (const [name, viewArguments] of [["a kernel", [DOT]], ["a kernel that binds it", [DOT, "--target", "zeonica"]], ["a program alone", ["--program", generated("tests/fixtures/same/dot.mesh_4x4/mapped.mlir")]]]) {
  pageTest(`an argument finds what reads it in ${name}`, viewArguments, async (page) => {
    assert.deepEqual([await matches(page, "%arg0"), await matches(page, "arg1")], [["GEP 15"], ["GEP 14"]]);
  });
}

pageTest("a result's number picks its routes, and a mac lights its hand-on too", [SYSTOLIC], async (page) => {
  await search(page, "%1#0");
  assert.deepEqual(await litTiles(page), ["1,1", "1,2"]);
  await search(page, "%1#1");
  assert.deepEqual(await litTiles(page), ["1,2", "2,2"]);
  await search(page, "%1#2");
  await says(page, "#detail", /^Nothing here is called %1#2/);
  await page.click('#schedule [data-id="1"]');
  assert.deepEqual(await litTiles(page), ["1,1", "1,2", "2,2"]);
  const handOn = await page.getAttribute('[data-tile="1,2"] .move', "data-id");
  assert.deepEqual(await litIds(page), ["1", handOn, "3", "8"].sort());
});

const twoNames = edited(SYSTOLIC, "names.mlir", (text) => text.replace("%1:2", "%sum, %input").replace("%1#0", "%sum").replace("%1#1", "%input"));
pageTest("each of an operation's names picks its own routes", [twoNames], async (page) => {
  await search(page, "%input");
  assert.deepEqual(await litTiles(page), ["1,2", "2,2"]);
  await search(page, "%sum");
  assert.deepEqual(await litTiles(page), ["1,1", "1,2"]);
});
