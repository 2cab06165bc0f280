// At both widths: text can be read, the selection is in view, and a click moves nothing.

import assert from "node:assert/strict";
import { CLOCK_FACE, KING, LATE_PROGRAM, MATVEC, NARROW, WIDE, count, pageTest, search, unitData, withEditedProgram } from "./harness.js";

/** Runs in the page. Lists text that is small, or that spills out of a box that cannot scroll. */
function unreadableText() {
  const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (walker.nextNode()) {
    const { data, parentElement } = walker.currentNode;
    // Word by word, since a space may hang past the end of a line.
    const words = [...data.matchAll(/\S+/g)].map(({ 0: word, index }) => {
      range.setStart(walker.currentNode, index);
      range.setEnd(walker.currentNode, index + word.length);
      return range.getBoundingClientRect();
    });
    if (!words[0]?.width) continue;
    // A transform or a zoom would show in the height, though not in the font's size.
    if (parseFloat(getComputedStyle(parentElement).fontSize) < 11 || words[0].height < 11) faults.push(`small: ${data}`);
    for (let node = parentElement; node !== document.body; node = node.parentElement) {
      const [style, box] = [getComputedStyle(node), node.getBoundingClientRect()];
      if (style.overflow === "auto" && !node.matches(".tile")) break;
      if (["inline", "contents"].includes(style.display) && node.tagName !== "svg") continue;
      const spills = (word) => Math.max(box.left - word.left, word.right - box.right, box.top - word.top, word.bottom - box.bottom) > 1;
      if (words.some(spills)) faults.push(`clipped: ${data}`);
    }
  }
  return faults;
}

/** Whether the start of an element is on the screen, with nothing over it. */
const isInView = (locator) => locator.evaluate((node) => {
  const { left, top } = node.getBoundingClientRect();
  return node.contains(document.elementFromPoint(left + 6, top + 6));
});

const manyOperands = '                    - operand: "$1"\n                      color: "RED"\n'.repeat(30);
const longText = withEditedProgram(`${"long".repeat(40)}.yaml`, (text) =>
  text.replace('"ADD"', `"${"LONG".repeat(20)}"`).replace("dst_operands:\n", (line) => line + manyOperands));

for (const viewport of [WIDE, NARROW]) {
  for (const [name, viewArguments] of [["a 6x6 array", [MATVEC]], ["a king mesh", [KING]], ["long names and lists", longText]]) {
    pageTest(`no text is small or clipped in ${name} at ${viewport.width} px`, viewArguments, async (page) => {
      const { ii, instructions } = await unitData(page);
      for (let slot = 0; slot < ii; slot++) {
        await search(page, instructions[(slot * 7) % instructions.length].id);
        await page.click("#next");
        assert.deepEqual(await page.evaluate(unreadableText), []);
      }
    }, viewport);
  }

  pageTest(`a search brings its result into view at ${viewport.width} px`, [MATVEC], async (page) => {
    const operations = (await unitData(page)).instructions.filter(({ kind }) => kind === "operation");
    for (const { id } of new Map(operations.map((operation) => [String(operation.tile), operation])).values()) {
      await search(page, id);
      for (const selector of ["#array .chosen", "#detail h2", "#slot", "#search"]) assert.ok(await isInView(page.locator(selector)), `${selector} for ${id}`);
    }
  }, viewport);

  pageTest(`the sheet and the findings leave a typed search in view at ${viewport.width} px`, LATE_PROGRAM, async (page) => {
    await page.click("#search");
    await page.keyboard.type("LOAD");
    for (let match = 0; match < 3; match++, await page.keyboard.press("Enter")) {
      for (const selector of ["#array .chosen", "#slot", "#search"]) assert.ok(await isInView(page.locator(selector)), selector);
    }
  }, viewport);

  for (const [name, viewArguments] of [["a matrix product", ["tests/fixtures/runs/gemm.edge_4x4/mapped.mlir"]], ["a repaired kernel", [CLOCK_FACE, "--target", "vectorcgra"]]]) {
    pageTest(`no click on the board of ${name} moves or overfills a tile at ${viewport.width} px`, viewArguments, async (page) => {
      const tiles = () => page.$$eval(".tile", (nodes) => nodes.map((node) => [node.getBoundingClientRect().toJSON(), node.scrollHeight > node.clientHeight]));
      for (let click = 0; click < 18; click++) {
        // Registers, instructions and dashed parts in turn, with the last selection still there.
        const targets = page.locator(`#array ${[".register", ".instruction", ".instruction.lit"][click % 3]}`);
        const target = targets.nth((click * 5) % await targets.count());
        await target.evaluate((node) => node.scrollIntoView({ block: "center", inline: "center" }));
        const [before, { x, y }] = [await tiles(), await target.boundingBox()];
        await page.mouse.click(x + 6, y + 6);
        assert.ok((await count(page, ".tile.lit")) > 0);
        assert.deepEqual(await tiles(), before.map(([box]) => [box, false]));
        assert.ok(await isInView(page.locator("#array :focus")));
      }
    }, viewport);
  }

  for (const [selector, viewArguments] of [[".finding", LATE_PROGRAM], ["#schedule .instruction", [KING]], ["#array .instruction", [MATVEC]]]) {
    pageTest(`a click on ${selector} leaves it in place, with the story in view at ${viewport.width} px`, viewArguments, async (page) => {
      const targets = page.locator(selector);
      for (const target of [targets.first(), targets.last()]) {
        await page.keyboard.press("Escape");
        await target.scrollIntoViewIfNeeded();
        const before = await target.boundingBox();
        await page.mouse.click(before.x + 6, before.y + 6);
        const picked = page.locator(`${selector}:focus`);
        assert.deepEqual(await picked.boundingBox(), before);
        assert.ok(await isInView(picked));
        assert.ok(await isInView(page.locator("#detail h2")));
      }
    }, viewport);
  }
}
