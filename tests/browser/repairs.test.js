// What the page tells of new routes, rewrites, tokens and moved operations.

import assert from "node:assert/strict";
import { CLOCK_FACE, SYSTOLIC, count, each, generated, litIds, litTiles, pageTest, says, search, unitData } from "./harness.js";

const CLAMP = "examples/clamp/mapped.mlir";
const TWO_BINS = "tests/fixtures/ordering/two_bins/mapped.mlir";
const FUSED = "tests/fixtures/same/dot.fused/mapped.mlir";

/** The values that the lit arrows and registers name in their tooltips. */
const litValues = (page) => page.$$eval("#array .word.lit title, #array .register.lit", (nodes) =>
  [...new Set(nodes.map((node) => (node.title ? node.title.match(/ holds (.*) in cycle/) : node.textContent.match(/(.*) at cycle/))[1]))]);

/** Clicks each move of the schedule, and passes on its id and the one value that it must light. */
async function eachMove(page, check) {
  const ids = await each(page, "#schedule .move", "id");
  assert.ok(ids.length > 3);
  for (const id of ids) {
    await page.click(`#schedule .move[data-id="${id}"]`);
    const values = await litValues(page);
    assert.equal(values.length, 1, `move ${id} lights ${values}`);
    await check(id, values[0]);
  }
}

for (const target of ["vectorcgra", "zeonica"]) {
  for (const kernel of [CLAMP, CLOCK_FACE, TWO_BINS, FUSED]) {
    pageTest(`each move lights exactly one value, and tells its story: ${kernel} on ${target}`, [kernel, "--target", target], async (page) => {
      await eachMove(page, async (id, value) => {
        const story = await page.textContent("#detail .story");
        assert.ok(story.includes(`carries ${value.startsWith("the token") ? "an ordering token" : value}`), `${value}: ${story}`);
        assert.match(story, new RegExp(`instruction ${id}\\b`));
        const lit = await litTiles(page);
        assert.deepEqual([...story.matchAll(/cycles? \S+ +\((\d+,\d+)\)/g)].filter(([, tile]) => !lit.includes(tile)), [], id);
      });
    });
  }

  const given = [CLAMP, "--target", target, "--program", generated(CLAMP, "--target", target)];
  pageTest(`no move of a given program that is repaired for ${target} gets another value's story`, given, async (page) => {
    assert.ok((await count(page, "#schedule .extra")) > 0);
    await eachMove(page, async (id, value) => {
      const isExtra = await count(page, `#schedule [data-id="${id}"] .extra`);
      const told = await page.textContent(isExtra ? "#detail" : "#detail .story");
      assert.ok(told.includes(`carries ${value}`), `${value}: ${told}`);
      assert.equal(await count(page, "#detail .story"), 1 - isExtra);
    });
  });

  pageTest(`a mac lights its hand-on on ${target}`, [SYSTOLIC, "--target", target], async (page) => {
    await search(page, "%1#1");
    assert.deepEqual((await litIds(page)).filter((id) => ["3", "8"].includes(id)), ["3"]);
    await search(page, "%1");
    assert.deepEqual((await litIds(page)).filter((id) => ["3", "8"].includes(id)), ["3", "8"]);
  });
}

const REPAIRED = [CLOCK_FACE, "--target", "vectorcgra"];
const LOADED = ["the result of LOAD 16 (%7)"];

pageTest("a move into a rewritten operation lights its route to each step that reads it", REPAIRED, async (page) => {
  await search(page, "%8");
  for (const position of [1, 2]) {
    await says(page, "#detail", new RegExp(`^${position} of 2 matches`));
    const [, reader] = (await page.textContent("#detail .story")).match(/to operand \d of \w+ (\d+)/);
    assert.deepEqual(await litValues(page), LOADED);
    assert.ok((await litIds(page)).includes(reader));
    await says(page, "#detail .mlir", /^%8 = /);
    await page.keyboard.press("Enter");
  }
});

pageTest("it does so in a given program too", [...REPAIRED, "--program", generated(...REPAIRED)], async (page) => {
  await search(page, "%8");
  assert.deepEqual(await litValues(page), LOADED);
});

pageTest("each operation's story has its own tile, cycle and operands", REPAIRED, async (page) => {
  const operations = (await unitData(page)).instructions.filter(({ kind }) => kind === "operation");
  assert.ok(operations.some(({ changes }) => /is inserted, as part of REM/.test(changes)));
  for (const { id, tile, cycle, operands } of operations) {
    await page.click(`#schedule [data-id="${id}"]`);
    const opening = await page.textContent("#detail .story > :first-child");
    assert.ok(opening.includes(`runs on tile (${tile}) at cycle ${cycle}`) && opening.endsWith(operands.replace("->", "→")), opening);
  }
});

pageTest("a token is drawn as one, and lights the two operations that it orders", REPAIRED, async (page) => {
  assert.ok(await page.isVisible("#token-key"));
  await search(page, "token");
  await says(page, "#array .chosen.token", /token /);
  await says(page, "#detail", /a word without data.*from STORE 37 to RETURN_VOID 30/);
  assert.deepEqual((await each(page, "#schedule .lit:not(.token)", "id")).sort(), ["30", "37"]);
  assert.deepEqual(await litIds(page), [...await each(page, "#schedule .token", "id"), "30", "37"].sort());
  assert.equal(await count(page, "#detail .firings"), 0);
});

pageTest("a moved operation is marked, and says where it was", [TWO_BINS, "--target", "vectorcgra"], async (page) => {
  const { id, tile, movedFrom } = (await unitData(page)).instructions.find((instruction) => instruction.movedFrom);
  await page.click(`#schedule [data-id="${id}"]`);
  await says(page, `[data-tile="${tile}"] .chosen`, /↷/);
  assert.ok((await page.textContent("#detail .changes")).includes(`moves from tile (${movedFrom}) to (${tile})`));
});
