// The array, the schedule, the search box and the keys.

import assert from "node:assert/strict";
import { DOT, TWO_KERNELS, count, each, edited, litTiles, pageTest, says, search } from "./harness.js";

pageTest("the array is drawn north up, with the whole schedule", [DOT], async (page) => {
  await says(page, "#verdict", /the check holds/);
  assert.equal(await count(page, ".tile"), 16);
  const corner = (tile) => page.locator(`[data-tile="${tile}"]`).boundingBox();
  const [origin, north, east] = [await corner("0,0"), await corner("0,1"), await corner("1,0")];
  assert.ok(north.y < origin.y && east.x > origin.x);
  await says(page, "#summary", new RegExp(` ${await count(page, "#schedule .instruction")} instructions`));
});

pageTest("the keys, the slider, the buttons and the headings step through the slots", [DOT], async (page) => {
  const isShown = async (slot) => {
    assert.equal(await page.textContent("#slot-label"), `slot ${slot} of II 5`);
    const inTable = await each(page, `#schedule td[data-slot="${slot}"] .instruction`, "id");
    assert.deepEqual((await each(page, "#array .instruction", "id")).sort(), inTable.sort());
  };
  await page.keyboard.press("ArrowLeft");
  await isShown(4);
  await page.keyboard.press("ArrowRight");
  await isShown(0);
  await page.click("#slot");
  await isShown(2);
  await page.click("#next");
  await isShown(3);
  assert.ok((await count(page, "#array .word")) > 0 && (await count(page, ".tile .register")) > 0);
  await page.click('#schedule th[data-slot="1"]');
  await isShown(1);
});

pageTest("an id or an SSA name is found as it is typed", [DOT], async (page) => {
  await page.click("#search");
  await page.keyboard.type("%35");
  await says(page, "#detail h2", /DATA_MOV 23 \(%35\)/);
  await page.keyboard.type("9");
  await says(page, "#detail", /Nothing here is called %359/);
  for (const key of ["Home", "Delete", "ArrowRight", "Delete", "Delete", "7"]) await page.keyboard.press(key);
  assert.equal(await page.inputValue("#search"), "37");
  await says(page, "#detail h2", /GRANT_PREDICATE 37/);
});

pageTest("Esc clears the search, and Enter repeats it", [DOT], async (page) => {
  await search(page, "%35");
  await page.click('#schedule [data-id="33"]');
  await page.click("#search");
  await page.keyboard.press("Enter");
  await says(page, "#detail h2", /%35/);
  await page.keyboard.press("Escape");
  assert.equal(await page.inputValue("#search"), "");
  assert.deepEqual(await litTiles(page), []);
});

pageTest("/ selects the old text, so that typing replaces it", [DOT], async (page) => {
  for (const text of ["%35", "LOAD", "37"]) {
    await page.keyboard.press("/");
    await page.keyboard.type(text);
    await page.keyboard.press("Enter");
    assert.equal(await page.inputValue("#search"), text);
  }
});

pageTest("the arrow keys step after Esc, and after a choice from either menu", [TWO_KERNELS], async (page) => {
  const stepsTo = async (slot) => {
    await page.keyboard.press("ArrowRight");
    await says(page, "#slot-label", new RegExp(`^slot ${slot} `));
  };
  for (const key of ["/", "x", "Escape"]) await page.keyboard.press(key);
  await stepsTo(1);
  await page.click("#shading");
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await stepsTo(2);
  assert.equal(await page.inputValue("#shading"), "operations");
  await page.click("#unit");
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await stepsTo(1);
  assert.equal(await page.textContent("#title"), "kernel_double");
});

pageTest("Enter keeps the focus on an instruction, a register or an arrow", [DOT], async (page) => {
  for (const selector of ["#array .instruction", "#array .register", "#array .word", "#schedule .instruction"]) {
    await page.keyboard.press("Escape");
    const isFocused = () => page.evaluate((selector) => document.activeElement.matches(selector), selector);
    for (let presses = 0; presses < 60 && !(await isFocused()); presses++) await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    assert.equal(await count(page, `${selector}.lit:focus`), 1, selector);
  }
});

pageTest("removed tiles are drawn as such", ["tests/fixtures/same/dot.holes_4x4/mapped.mlir"], async (page) => {
  assert.deepEqual(await each(page, ".tile.removed", "tile"), ["1,1", "2,2"]);
});

const markup = "</script><img src=x onerror=console.log(1)>";
const marked = edited(DOT, "<b>k.mlir", (text) => text.replace("dfg_id = 23 ", `note = "${markup}", dfg_id = 23 `));
pageTest("text from the input stays text", [marked], async (page) => {
  await search(page, "%35");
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
