// Shading by load.

import assert from "node:assert/strict";
import { MATVEC, count, pageTest, says } from "./harness.js";

const style = (page, selector, property) => page.$eval(selector, (node, property) => node.ownerDocument.defaultView.getComputedStyle(node)[property], property);

pageTest("the menu shades tiles and links by their load, in every slot", [MATVEC], async (page) => {
  const [busiest, lighter, idle] = ["3,2", "4,2", "0,0"].map((tile) => `[data-tile="${tile}"]`);
  const colours = () => Promise.all([busiest, lighter, idle].map((tile) => style(page, tile, "backgroundColor")));
  const plain = await colours();
  assert.equal(new Set(plain).size, 1);
  assert.equal(await count(page, ".link-load, .load"), 0);

  await page.focus("#shading");
  await page.keyboard.press("ArrowDown");
  await says(page, `${busiest} .load`, /^12\/12$/);
  await says(page, '[data-link="3,2 4,2"]', /4 words in 12 slots/);
  assert.ok(await page.isVisible("#shading-key"));
  await page.keyboard.press("ArrowDown");
  await says(page, `${busiest} .load`, /^6 reg$/);
  const shaded = await colours();
  assert.deepEqual([new Set(shaded).size, shaded[2]], [3, plain[2]]);
  const opacities = await page.$$eval(".link-load", (bands) => bands.map((band) => band.ownerDocument.defaultView.getComputedStyle(band).opacity));
  assert.equal(Number(await style(page, '[data-link="3,2 4,2"]', "opacity")), Math.max(...opacities));
  assert.ok(Math.min(...opacities) < Math.max(...opacities));

  await page.click("#next");
  assert.deepEqual(await colours(), shaded);
  await page.selectOption("#shading", "");
  assert.deepEqual([await colours(), await count(page, ".link-load, .load")], [plain, 0]);
});
