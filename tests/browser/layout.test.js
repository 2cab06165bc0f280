// At both widths: text can be read, the selection is in view, and a click moves nothing.

import assert from "node:assert/strict";
import { KING, LATE_PROGRAM, MATVEC, NARROW, WIDE, pageTest, search, unitData, withEditedProgram } from "./harness.js";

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
      if (style.overflow === "auto") break;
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
      assert.ok(await isInView(page.locator("#array .chosen")), id);
      assert.ok(await isInView(page.locator("#detail h2")), id);
    }
  }, viewport);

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
