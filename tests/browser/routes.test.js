// What a selection lights, in whole kernels and in excerpts.

import assert from "node:assert/strict";
import { DOT, KING, LATENCY, MATVEC, count, each, edited, litIds, litTiles, pageTest, says, search, unitData } from "./harness.js";

pageTest("a click lights the route beside its story and its line", [DOT], async (page) => {
  await page.click('#schedule [data-id="290001"]');
  assert.deepEqual(await litTiles(page), ["1,1", "1,2", "2,2"]);
  assert.deepEqual(await litIds(page), ["27", "290000", "290001", "38"]);
  await says(page, "#detail .story", /sends it from \$1 to SOUTH/);
  await says(page, "#detail .mlir", /^%32 = "neura.data_mov"/);
  await page.click("#close");
  assert.equal(await count(page, ".lit"), 0);
});

pageTest("a producer lights all of its routes", [DOT], async (page) => {
  await search(page, "%27");
  assert.deepEqual(await litIds(page), ["27", "290000", "290001", "32", "38"]);
});

for (const kernel of [MATVEC, KING]) {
  pageTest(`each move lights the tiles of its story, and opens at its first cycle: ${kernel}`, [kernel], async (page) => {
    const { ii, operations } = await unitData(page);
    const moves = operations.filter(({ title }) => /^(DATA|CTRL)_MOV/.test(title));
    assert.ok(moves.length > 10);
    for (const { id, title, story } of moves) {
      const events = [...story.matchAll(/^ +cycles? (\d+)\S* +\((\S+)\)/gm)];
      await search(page, id);
      assert.deepEqual(await litTiles(page), [...new Set(events.map(([, , tile]) => tile))].sort(), title);
      assert.equal(await page.textContent("#slot-label"), `slot ${events[0][1] % ii} of II ${ii}`, title);
    }
  });
}

pageTest("a selection hides no other value's word", [DOT], async (page) => {
  // Its second link, from (1,2) to (1,1), carries another value in slot 0.
  const busy = () => each(page, "#array .word:not(.elsewhen)", "key");
  const unselected = [];
  for (let slot = 0; slot < 5; slot++, await page.keyboard.press("ArrowRight")) unselected.push(await busy());
  await search(page, "%32");
  for (let slot = 0; slot < 5; slot++) {
    await page.click(`#schedule th[data-slot="${slot}"]`);
    assert.deepEqual(await busy(), unselected[slot]);
  }
  await page.keyboard.press("ArrowRight");
  const shared = page.locator('.word[data-from="1,2"][data-to="1,1"] polygon');
  const [now, elsewhen] = [await shared.first().boundingBox(), await shared.last().boundingBox()];
  assert.ok(Math.abs(now.x - elsewhen.x) >= now.width);
  await shared.first().click();
  await says(page, "#detail .story", /PHI_START/);
});

pageTest("an instruction of several cycles is drawn in each of them", [`${LATENCY}/mapped.mlir`], async (page) => {
  const { ii, instructions } = await unitData(page);
  const { cycle, latency } = instructions.find(({ id }) => id === "21");
  assert.equal(latency, 2);
  const slots = await each(page, '#schedule td:has([data-id="21"])', "slot");
  assert.deepEqual(slots.map(Number).sort(), [cycle % ii, (cycle + 1) % ii].sort());
  await search(page, "21");
  await says(page, "#detail h2", new RegExp(`at cycles ${cycle}–${cycle + 1}$`));
  await page.keyboard.press("ArrowRight");
  const second = '#array [data-id="21"]:not(.elsewhen)';
  await says(page, second, /cycle 2 of 2/);
  await page.click(second);
  await says(page, "#slot-label", new RegExp(`slot ${(cycle + 1) % ii} `));
  await page.keyboard.press("ArrowRight");
  assert.equal(await count(page, second), 0);
});

const onlyLines = (...patterns) => (text) => text.split("\n").filter((line) => patterns.some((pattern) => pattern.test(line))).join("\n");

pageTest("an excerpt's move lights its whole route without its ends", [edited(DOT, "move.mlir", onlyLines(/%32 = /))], async (page) => {
  await search(page, "%32");
  assert.deepEqual(await litTiles(page), ["1,1", "1,2", "2,2"]);
  assert.equal(await count(page, "#array .word.lit"), 2);
  await says(page, "#slot-label", /slot 4 /);
  await says(page, '[data-tile="2,2"] .outside', /producer of %27/);
  await says(page, "#summary", / 2 instructions/);
});

pageTest("an excerpt opens on its first instruction", [edited(DOT, "late.mlir", onlyLines(/%27 = /))], async (page) => {
  await says(page, "#slot-label", /slot 4 /);
  assert.deepEqual(await each(page, "#array .instruction", "id"), ["27"]);
});

const hold = edited(MATVEC, "hold.mlir", onlyLines(/%26 = /, /%60 = /));
pageTest("an excerpt's register is held to the end of its route", [hold, "--target", "zeonica"], async (page) => {
  await search(page, "%60");
  await page.keyboard.press("ArrowRight");
  await says(page, ".register.lit:not(.elsewhen)", /^\$16 @4–9$/);
  await says(page, "#findings", /`--target` is not applied/);
});
