// The verdict, the findings, and programs from elsewhere.

import assert from "node:assert/strict";
import { CLOCK_FACE, DOT, LATE_PROGRAM, MERGED, TWO_KERNELS, count, each, edited, generated, litIds, litTiles, pageTest, says, search, withEditedProgram } from "./harness.js";

const withoutRoute = (text) => text.replace(/(%24 = "neura.data_mov"\(%23\) \{dfg_id = 22 : i32), mapping_locs = \[.*?\]/, "$1");
const secondBroken = edited(TWO_KERNELS, "two.mlir", withoutRoute);
pageTest("the verdict covers every unit, and the menu marks them", [secondBroken], async (page) => {
  assert.equal(await page.textContent("#title"), "kernel_sum");
  assert.equal(await page.textContent("#verdict"), "1 error in kernel_double");
  assert.deepEqual(await page.locator("#unit option").allTextContents(), ["✓ kernel_sum", "✗ kernel_double (1 error)"]);
  for (const key of ["Tab", "ArrowDown"]) await page.keyboard.press(key);
  assert.equal(await page.textContent("#title"), "kernel_double");
  await says(page, "#findings", /has no route/);
});

for (const [line, menu] of [[28, [/^✗ kernel_sum/, /^✓ kernel_double$/]], [68, [/^✓ kernel_sum$/, /^✗ kernel_double/]]]) {
  const mistyped = (text) => text.split("\n").map((own, index) => (index + 1 === line ? own.replace("dfg_id =", "dfg_id = =") : own)).join("\n");
  pageTest(`a syntax error on line ${line} marks only its own unit`, [edited(TWO_KERNELS, `line${line}.mlir`, mistyped)], async (page) => {
    const options = await page.locator("#unit option").allTextContents();
    menu.forEach((pattern, index) => assert.match(options[index], pattern));
  });
}

pageTest("a program without its MLIR is not said to hold, and no move of it is marked", ["--program", generated(DOT)], async (page) => {
  assert.equal(await page.textContent("#verdict"), "no findings; without the MLIR, only the form is checked");
  const colourOf = (selector) => page.$eval(selector, (node) => getComputedStyle(node).color);
  assert.equal(await colourOf("#verdict"), await colourOf("#title"));
  assert.equal(await count(page, ".extra"), 0);
  await page.click('#schedule [data-id="290001"]');
  assert.deepEqual(await litTiles(page), ["1,1", "1,2", "2,2"]);
  assert.doesNotMatch(await page.textContent("#detail"), /route/);
});

const divisions = ["--target", "vectorcgra", "--program", generated(CLOCK_FACE, "--target", "vectorcgra")];
const highRegister = withEditedProgram("high.yaml", (text) => text.replaceAll('"$8"', '"$99"'));
for (const [source, viewArguments, title] of [["a limit", divisions, /divides unsigned/], ["the verifier", highRegister, /uses register \$99/]]) {
  pageTest(`a finding of ${source} marks and lights every instruction that it covers`, viewArguments, async (page) => {
    await page.locator(".finding", { hasText: title }).click();
    const [, more] = (await page.textContent("#detail")).match(/the same goes for (\d+) more/);
    const marked = await each(page, "#schedule .instruction.warning", "id");
    assert.equal(marked.length, Number(more) + 1);
    const lit = await litIds(page);
    assert.deepEqual(marked.filter((id) => !lit.includes(id)), []);
    await page.click(`#schedule [data-id="${marked.at(-1)}"]`);
    await says(page, "#detail .explained", title);
  });
}

pageTest("a foreign program is named, and its findings are marked in place", LATE_PROGRAM, async (page) => {
  await says(page, "#summary", /from \S+faulty.yaml/);
  assert.ok((await each(page, "#schedule .instruction.error", "id")).includes("21"));
  await page.locator(".finding").first().click();
  await says(page, "#detail h2", /LOAD 21/);
  await says(page, "#detail .explained", /mapped.mlir:18.*help: /);
  await says(page, "#detail .caveat", /story of the MLIR's routes.*faulty.yaml/);
  assert.equal(await count(page, '#array .instruction.error[data-id="21"]'), 1);
});

pageTest("moves without a route are marked, and lead to their stories", [MERGED], async (page) => {
  const marks = page.locator("#schedule .unrouted");
  assert.deepEqual((await marks.allTextContents()).sort(), ["%20 has no route", "CTRL_MOV 44 has no route"]);
  for (const mark of await marks.all()) {
    await mark.click();
    await says(page, "#detail .story", /It has no route/);
    assert.ok((await count(page, ".tile.lit .unrouted")) > 0);
  }
});

const offTheArray = withEditedProgram("off.yaml", (text) => text.replace('operand: "NORTH"', 'operand: "WEST"'));
pageTest("a word sent off the array is drawn", offTheArray, async (page) => {
  await search(page, "400000");
  const arrow = page.locator('.word.lost[data-from="0,1"][data-to="-1,1"]');
  const [head, pane] = [await arrow.locator("polygon").boundingBox(), await page.locator("#viewport").boundingBox()];
  assert.ok(head.x >= pane.x);
  assert.match(await arrow.textContent(), /no link leads WEST from \(0,1\)/);
});

const twice = withEditedProgram("twice.yaml", (text) => text.replace("id: 400000", "id: 33"));
pageTest("two instructions with one id are told apart", twice, async (page) => {
  await page.getByRole("button", { name: /^ADD 33 .* has the same id/ }).click();
  await says(page, "#detail h2", /^ADD 33 on tile \(1,1\)/);
  assert.deepEqual(await page.locator("#schedule .instruction.error").allTextContents(), ["⚠ E → N", "⚠ ADD"]);
  await search(page, "33");
  await says(page, "#detail", /1 of 2.*ADD 33 on tile \(1,1\)/);
  await page.keyboard.press("Enter");
  await says(page, "#detail", /2 of 2.*CTRL_MOV 33 on tile \(0,1\)/);
});

const renumbered = withEditedProgram("renumbered.yaml", (text) => text.replace("id: 400000", "id: 290007"));
pageTest("a foreign move is told of by what it does, whichever route its id suggests", renumbered, async (page) => {
  await page.click('#schedule [data-id="290007"]');
  assert.deepEqual(await litTiles(page), ["0,1", "0,2", "1,1"]);
  await says(page, "#detail .story", /^CTRL_MOV 40 /);
});

const longerIi = withEditedProgram("ii.yaml", (text) => text.replace("compiled_ii: 5", "compiled_ii: 9"));
pageTest("the slots are those of the program's II", longerIi, async (page) => {
  await page.click('#schedule [data-id="400000"]');
  await says(page, "#slot-label", /slot 8 of II 9/);
});
